#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kinds/job.h"
#include "api/kueue/gated_pod.h"
#include "api/kueue/topology.h"
#include "lifecycle/webhooks/gated_webhooks.h"
#include "lifecycle/webhooks/metadata_keys.h"
#include "lifecycle/webhooks/queueing.h"
#include "lifecycle/webhooks/topology_rules.h"

namespace berth::lifecycle {
namespace {

namespace annotation = api::annotation;
namespace label = api::label;
using api::GatedPod;
using nlohmann::json;

const MetadataKey managed_label{"labels", label::managed};
const MetadataKey group_label{"labels", label::group_name};
const MetadataKey group_annotation{"annotations", label::group_name};
const MetadataKey size_annotation{"annotations", annotation::group_size};
const MetadataKey role_annotation{"annotations", annotation::role};
const MetadataKey retriable_annotation{"annotations", annotation::retriable};
const MetadataKey parent_annotation{"annotations", annotation::suspending_parent};

void add_once(json& list, json item) {
  if (std::find(list.begin(), list.end(), item) == list.end()) list.push_back(std::move(item));
}

void add_gates(json& object, Json pod, bool names_berth) {
  json& metadata = object["metadata"];
  if (!managed_label.in(pod) || managed_label.in(pod).text() == "true")
    metadata["labels"][label::managed.str()] = "true";
  if (role_annotation.in(pod).text().empty())
    metadata["annotations"][annotation::role.str()] = api::role_hash(pod["spec"]);
  const Json index_label = pod["metadata"]["annotations"][annotation::group_pod_index_label.str()];
  if (const Json index = pod["metadata"]["labels"][index_label.text()]; index_label && index) {
    metadata["labels"][label::group_pod_index.str()] = index.text();
  }
  add_once(object["spec"]["schedulingGates"], {{"name", api::admission_gate.str()}});
  // Another scheduler's pod can be given the node selector of its topology domain only while it is gated.
  if (!names_berth) add_once(object["spec"]["schedulingGates"], {{"name", api::topology_gate.str()}});
}

class PodCheck : MetadataCheck {
 public:
  explicit PodCheck(const AdmissionRequest& request)
      : MetadataCheck(request.object, request.old_object), pod_(request.object), was_(request.old_object) {}

  std::vector<std::string> run() && {
    if (managed_label.in(pod_) || managed_label.in(was_)) {
      check_syntax();
      refuse_elasticity();
      check_group();
      // The topology annotations of a parent's pod were checked on the parent, against the right number of pods.
      if (!was_ && !parent_annotation.in(pod_)) check_topology();
      require(managed_label, [](auto text) { return text == "true"; }, R"("true")");
    }
    if (was_) check_update();
    return std::move(problems);
  }

 private:
  const MetadataKey& group() const { return group_annotation.in(pod_).text().empty() ? group_label : group_annotation; }

  void check_group() {
    const std::string_view name = api::group_name_of(pod_);
    require(group(), api::is_dns_subdomain, "an object's name: lower-case letters, digits, '-' and '.'");
    require(size_annotation, [](auto text) { return api::parse_positive(text).has_value(); }, "a whole number above 0");
    require(role_annotation, api::is_dns_label, "a pod set's name: lower-case letters, digits and '-'");
    if (name.empty() && size_annotation.in(pod_)) {
      refuse(group_label, fmt::format("is required with the annotation {}", annotation::group_size.str()));
    }
    if (!name.empty() && !size_annotation.in(pod_)) {
      refuse(size_annotation, fmt::format("is required with {}", label::group_name.str()));
    }
    const MetadataKey& prebuilt =
        metadata_key::prebuilt_annotation.in(pod_) ? metadata_key::prebuilt_annotation : metadata_key::prebuilt_label;
    if (!name.empty() && !prebuilt.in(pod_).text().empty() && prebuilt.in(pod_).text() != name) {
      refuse(prebuilt, "prebuilt workload and pod group should be equal");
    }
  }

  void check_topology() {
    const std::int32_t size = api::parse_positive(size_annotation.in(pod_).text()).value_or(1);
    const std::array pod_sets{AnnotatedPodSet{"metadata", pod_["metadata"]["annotations"], size}};

    for (std::string& problem : topology_problems(pod_sets, false)) problems.push_back(std::move(problem));
  }

  void check_update() {
    if (!managed_label.in(was_)) {
      for (const MetadataKey& each : {metadata_key::queue_name, managed_label}) {
        if (changed(each) && each.in(pod_)) refuse(each, "a pod can be queued only when it is created");
      }
      return;
    }
    refuse_changes({managed_label, role_annotation, parent_annotation});
    const bool gated = GatedPod::decode(was_).gated;
    if (api::group_name_of(pod_) != api::group_name_of(was_) && (!gated || !api::group_name_of(was_).empty())) {
      refuse(group(), "field is immutable");
    }
    if (retriable_annotation.in(was_).text() == "false" && changed(retriable_annotation) &&
        !api::group_name_of(pod_).empty()) {
      refuse(retriable_annotation, "unretriable pod group can't be converted to retriable");
    }
    using namespace metadata_key;
    refuse_removal(priority_class);
    if (gated) return;
    constexpr std::string_view once_started = " once the pod has started";
    refuse_changes({queue_name, time_limit, prebuilt_label, prebuilt_annotation}, once_started);
    refuse_addition(priority_class, once_started);
  }

  Json pod_;
  Json was_;
};

}  // namespace

void gate_pod(json& object, const AdmissionRequest& request, const WebhookContext& context,
              const config::Configuration& config) {
  const Json pod = request.object;
  // A parent's template has the scheduler name already, and the parent replaces its pods, so they need no finalizer.
  if (api::parent_type::of_framework(suspending_parent(pod)) != nullptr) {
    return add_gates(object, pod, pod["spec"]["schedulerName"].text() == config.scheduler.name.str());
  }
  const bool labelled = !metadata_key::queue_name.in(pod).text().empty();
  const api::ObjectMeta meta = api::decode_meta(pod);
  // An admitted job's pod needs no gate: the Headcount checks it against the Workload that it names.
  if (meta.controller && pod["metadata"]["annotations"][annotation::workload.str()]) return;
  if (!labelled && api::is_part_of_a_node(meta.controller)) return;
  if (!enter_queue(object, request, context, config)) return;
  if (!pod["spec"]["nodeName"].text().empty()) {
    throw DecodeError(fmt::format("spec.nodeName: {} cannot name its node; select it with spec.nodeSelector",
                                  labelled ? "a queued pod" : "this namespace queues every pod, and a queued pod"));
  }
  if (may_set_scheduler_name(pod, std::array{pod["spec"]}, config.scheduler))
    object["spec"]["schedulerName"] = config.scheduler.name.str();
  add_gates(object, pod, object["spec"].value("schedulerName", "") == config.scheduler.name.str());
  add_once(object["metadata"]["finalizers"], api::pod_finalizer.str());
}

std::vector<std::string> pod_problems(const AdmissionRequest& request) { return PodCheck(request).run(); }

}  // namespace berth::lifecycle
