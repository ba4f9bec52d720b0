#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kueue/gated_pod.h"
#include "api/kueue/job.h"
#include "api/kueue/pod_keys.h"
#include "api/kueue/topology.h"
#include "controller/gated/webhook_parts.h"
#include "controller/jobs/claim.h"
#include "controller/jobs/marks.h"
#include "controller/jobs/topology_rules.h"

namespace berth::controller::gated {
namespace {

namespace annotation = api::annotation;
namespace label = api::label;
using api::GatedPod;
using nlohmann::json;

const Mark managed{"labels", label::managed};
const Mark group_label{"labels", label::group_name};
const Mark group_annotation{"annotations", label::group_name};
const Mark group_size{"annotations", annotation::group_size};
const Mark role{"annotations", annotation::role};
const Mark retriable{"annotations", annotation::retriable};
const Mark parent{"annotations", annotation::suspending_parent};

void add_once(json& list, json item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(std::move(item));
}

void add_gates(json& object, Json pod, bool claimed) {
  json& metadata = object["metadata"];
  if (!managed.in(pod) || managed.in(pod).text() == "true") metadata["labels"][label::managed.str()] = "true";
  if (role.in(pod).text().empty()) metadata["annotations"][annotation::role.str()] = api::role_hash(pod["spec"]);
  const Json index_label = pod["metadata"]["annotations"][annotation::group_pod_index_label.str()];
  if (const Json index = pod["metadata"]["labels"][index_label.text()]; index_label && index) {
    metadata["labels"][label::group_pod_index.str()] = index.text();
  }
  add_once(object["spec"]["schedulingGates"], {{"name", api::admission_gate.str()}});
  // Another scheduler's pod can be led to its place in a topology only while it is gated.
  if (!claimed) add_once(object["spec"]["schedulingGates"], {{"name", api::topology_gate.str()}});
}

class PodCheck : MarkCheck {
 public:
  explicit PodCheck(const Review& review)
      : MarkCheck(review.object, review.old_object), pod_(review.object), was_(review.old_object) {}

  std::vector<std::string> run() && {
    if (managed.in(pod_) || managed.in(was_)) {
      check_syntax();
      check_group();
      // A parent's were checked there, against the right number of pods.
      if (!was_ && !parent.in(pod_)) check_topology();
      require(managed, [](auto text) { return text == "true"; }, R"("true")");
    }
    if (was_) check_update();
    return std::move(problems);
  }

 private:
  const Mark& group() const { return group_annotation.in(pod_).text().empty() ? group_label : group_annotation; }

  void check_group() {
    const std::string_view name = api::group_name_of(pod_);
    require(group(), api::is_dns_subdomain, "an object's name: lower-case letters, digits, '-' and '.'");
    require(group_size, [](auto text) { return api::parse_positive(text).has_value(); }, "a whole number above 0");
    require(role, api::is_dns_label, "a pod set's name: lower-case letters, digits and '-'");
    if (name.empty() && group_size.in(pod_)) {
      refuse(group_label, fmt::format("is required with the annotation {}", annotation::group_size.str()));
    }
    if (!name.empty() && !group_size.in(pod_)) {
      refuse(group_size, fmt::format("is required with {}", label::group_name.str()));
    }
    const Mark& prebuilt = mark::prebuilt_annotation.in(pod_) ? mark::prebuilt_annotation : mark::prebuilt_label;
    if (!name.empty() && !prebuilt.in(pod_).text().empty() && prebuilt.in(pod_).text() != name) {
      refuse(prebuilt, "prebuilt workload and pod group should be equal");
    }
  }

  void check_topology() {
    const std::int32_t size = api::parse_positive(group_size.in(pod_).text()).value_or(1);
    const std::array pod_sets{AnnotatedPodSet{"metadata", pod_["metadata"]["annotations"], size}};

    for (std::string& problem : topology_problems(pod_sets, false)) problems.push_back(std::move(problem));
  }

  void check_update() {
    if (!managed.in(was_)) {
      for (const Mark& each : {mark::queue_name, managed}) {
        if (changed(each) && each.in(pod_)) refuse(each, "a pod can be queued only when it is created");
      }
      return;
    }
    for (const Mark& each : {managed, role, parent}) {
      if (changed(each)) refuse(each, "field is immutable");
    }
    const bool gated = GatedPod::decode(was_).gated;
    if (api::group_name_of(pod_) != api::group_name_of(was_) && (!gated || !api::group_name_of(was_).empty())) {
      refuse(group(), "field is immutable");
    }
    if (retriable.in(was_).text() == "false" && changed(retriable) && !api::group_name_of(pod_).empty()) {
      refuse(retriable, "unretriable pod group can't be converted to retriable");
    }
    if (changed(mark::priority_class) && !mark::priority_class.in(pod_))
      refuse(mark::priority_class, "cannot be removed");
    if (gated) return;
    for (const Mark& each : {mark::queue_name, mark::time_limit, mark::prebuilt_label, mark::prebuilt_annotation}) {
      if (changed(each)) refuse(each, "field is immutable once the pod has started");
    }
    if (changed(mark::priority_class) && !mark::priority_class.in(was_)) {
      refuse(mark::priority_class, "cannot be added once the pod has started");
    }
  }

  Json pod_;
  Json was_;
};

}  // namespace

void gate_pod(json& object, const Review& review, const Surroundings& around, const config::Configuration& config) {
  const Json pod = review.object;
  // A parent has claimed its pods or not, and replaces them without any need of a finalizer.
  if (api::parent_type::of_framework(suspending_parent(pod)) != nullptr) {
    return add_gates(object, pod, pod["spec"]["schedulerName"].text() == config.scheduler.name.str());
  }
  const bool labelled = !mark::queue_name.in(pod).text().empty();
  const api::ObjectMeta meta = api::decode_meta(pod);
  // The Headcount holds such a pod to the Workload that it names.
  if (meta.controller && pod["metadata"]["annotations"][annotation::workload.str()]) return;
  if (!labelled && is_part_of_a_node(meta)) return;
  if (!enter_queue(object, review, around, config)) return;
  if (!pod["spec"]["nodeName"].text().empty()) {
    throw DecodeError(fmt::format("spec.nodeName: {} cannot name its node; select it with spec.nodeSelector",
                                  labelled ? "a queued pod" : "this namespace queues every pod, and a queued pod"));
  }
  if (may_claim(pod, std::array{pod["spec"]}, config.scheduler))
    object["spec"]["schedulerName"] = config.scheduler.name.str();
  add_gates(object, pod, object["spec"].value("schedulerName", "") == config.scheduler.name.str());
  add_once(object["metadata"]["finalizers"], api::pod_finalizer.str());
}

std::vector<std::string> pod_problems(const Review& review) { return PodCheck(review).run(); }

}  // namespace berth::controller::gated
