#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kueue/gated_pod.h"
#include "api/kueue/topology.h"
#include "lifecycle/webhooks/gated_webhooks.h"
#include "lifecycle/webhooks/metadata_keys.h"
#include "lifecycle/webhooks/queueing.h"
#include "lifecycle/webhooks/topology_rules.h"

namespace berth::lifecycle {
namespace {

namespace parent_type = api::parent_type;
using api::ParentTemplate;
using api::ParentType;
using nlohmann::json;

bool is_marked(const ParentType& type, Json object) {
  return suspending_parent(main_template(type, object)) == type.framework;
}

// A LeaderWorkerSet's StatefulSets are queued as part of it, and so is whatever an admitted job makes.
bool is_part_of_another(const ParentType& type, Json object, const WebhookContext& context) {
  const Json pod = main_template(type, object);
  const bool of_a_group =
      &type == &parent_type::stateful_set && suspending_parent(pod) == parent_type::leader_worker_set.framework;
  return of_a_group ||
         (!is_marked(type, object) && api::decode_meta(object).controller && context.names_a_reserving_workload);
}

json& template_in(json& object, const ParentTemplate& found) {
  std::string pointer = fmt::format("/{}", found.path);
  std::ranges::replace(pointer, '.', '/');
  return object[json::json_pointer(pointer)];
}

// A StatefulSet's pods get no queue label: changing it would start a rolling update, which gated pods would block.
void mark_template(json& metadata, const ParentType& type, const json& labels) {
  metadata["annotations"][api::annotation::suspending_parent.str()] = type.framework;
  if (&type == &parent_type::stateful_set) return;
  for (const Name& key : {api::label::queue_name, api::label::priority_class}) {
    if (labels.contains(key.str())) metadata["labels"][key.str()] = labels[key.str()];
  }
  if (&type == &parent_type::deployment) {
    metadata["labels"][api::label::managed.str()] = "true";
  } else {
    metadata["annotations"][api::annotation::serving.str()] = "true";
  }
}

// The `schedulerName` to give the templates, or empty to leave them alone. A change of scheduler replaces all the pods,
// so an update changes it only if the user edits `berth.dev/claim`.
std::string_view scheduler_for(const ParentType& type, const AdmissionRequest& request,
                               std::span<const ParentTemplate> templates, const config::SchedulerOptions& scheduler) {
  std::vector<Json> specs;
  for (const ParentTemplate& each : templates) specs.push_back(each.json["spec"]);
  const bool may_set = may_set_scheduler_name(request.object, specs, scheduler);
  if (!is_marked(type, request.old_object)) return may_set ? scheduler.name.str() : "";
  const auto names_berth = [&](Json object) {
    return main_template(type, object)["spec"]["schedulerName"].text() == scheduler.name.str();
  };
  const bool asked = metadata_key::claim.in(request.object).text() != metadata_key::claim.in(request.old_object).text();
  if (may_set) return asked || names_berth(request.old_object) ? scheduler.name.str() : "";
  return names_berth(request.object) && asked ? "default-scheduler" : "";
}

class ParentCheck : MetadataCheck {
 public:
  ParentCheck(const ParentType& type, const AdmissionRequest& request)
      : MetadataCheck(request.object, request.old_object),
        type_(type),
        parent_(request.object),
        was_(request.old_object) {}

  std::vector<std::string> run() && {
    check_syntax();
    refuse_elasticity();
    if (was_) check_labels();
    const api::PodParent parent = api::PodParent::decode(type_, parent_);
    if (!parent.problem.empty()) return {parent.problem.string()};
    const std::vector<ParentTemplate> templates = api::templates_of(type_, parent_);
    check_topology(templates);
    const bool has_pod_sets = &type_ != &parent_type::deployment && is_marked(type_, was_);
    if (has_pod_sets && api::PodParent::decode(type_, was_).problem.empty()) check_pod_sets(templates);
    return std::move(problems);
  }

 private:
  void check_labels() {
    using namespace metadata_key;
    refuse_removal(queue_name);
    refuse_removal(priority_class);
    if (was_["status"]["readyReplicas"].int32() <= 0) return;
    constexpr std::string_view while_ready = " while any replica is ready";
    if (queue_name.in(parent_)) refuse_changes({queue_name}, while_ready);
    refuse_addition(priority_class, while_ready);
  }

  void check_topology(std::span<const ParentTemplate> templates) {
    std::vector<AnnotatedPodSet> pod_sets;
    for (const ParentTemplate& each : templates) {
      if (each.count == 0) continue;
      pod_sets.push_back({fmt::format("{}.metadata", each.path), each.json["metadata"]["annotations"],
                          &type_ == &parent_type::deployment ? 1 : each.count});
    }
    for (std::string& problem : topology_problems(pod_sets)) problems.push_back(std::move(problem));
  }

  // An update replaces pods one by one under the same Workload, so the new templates must still match that Workload.
  void check_pod_sets(std::span<const ParentTemplate> now) {
    const std::vector<ParentTemplate> before = api::templates_of(type_, was_);
    if (&type_ == &parent_type::stateful_set) {
      check_scaling(before.front().count, now.front().count);
      if (before.front().count == 0 && was_["status"]["replicas"].int32() == 0) return;
    } else if (before.size() != now.size()) {
      problems.emplace_back("spec.leaderWorkerTemplate.leaderTemplate: cannot be added or removed");
      return;
    } else if (before.back().count != now.back().count) {
      problems.emplace_back("spec.leaderWorkerTemplate.size: field is immutable");
    }
    for (std::size_t i = 0; i < now.size(); ++i) check_shape(before[i], now[i]);
  }

  void check_scaling(std::int32_t from, std::int32_t to) {
    if (from != to && from > 0 && to > 0) {
      problems.emplace_back("spec.replicas: field is immutable, but to or from 0: a StatefulSet is admitted whole");
    }
    if (from == 0 && to > 0 && was_["status"]["replicas"].int32() > 0) {
      problems.emplace_back("spec.replicas: scaling down is still in progress");
    }
  }

  void check_shape(const ParentTemplate& before, const ParentTemplate& now) {
    const std::vector<api::ShapePart> old_shape = api::shape_of(before.json["spec"]);
    const std::vector<api::ShapePart> new_shape = api::shape_of(now.json["spec"]);
    const auto [old_part, new_part] = std::ranges::mismatch(old_shape, new_shape);
    if (old_part == old_shape.end() && new_part == new_shape.end()) return;
    const std::string_view field = old_shape.size() == new_shape.size() ? new_part->field : "resources";
    problems.push_back(fmt::format("{}.spec.{}: field is immutable{}, since the admission rests on it", now.path, field,
                                   field.ends_with("ontainers") ? " in its requests and ports" : ""));
  }

  const ParentType& type_;
  Json parent_;
  Json was_;
};

}  // namespace

Json main_template(const ParentType& type, Json object) {
  const Json spec = object["spec"];
  return &type == &parent_type::leader_worker_set ? spec["leaderWorkerTemplate"]["workerTemplate"] : spec["template"];
}

void mark_parent(json& object, const ParentType& type, const AdmissionRequest& request, const WebhookContext& context,
                 const config::Configuration& config) {
  if (is_part_of_another(type, request.object, context)) return;
  // An update does not queue a parent that ran without a queue, since that would replace all its pods.
  const bool labelled = !metadata_key::queue_name.in(request.object).text().empty();
  if (request.old_object && !labelled && !is_marked(type, request.old_object)) return;
  if (!enter_queue(object, request, context, config)) return;

  const std::vector<ParentTemplate> templates = api::templates_of(type, request.object);
  const std::string_view scheduler = scheduler_for(type, request, templates, config.scheduler);
  const json labels = object["metadata"].value("labels", json::object());
  for (const ParentTemplate& each : templates) {
    json& pod = template_in(object, each);
    mark_template(pod["metadata"], type, labels);
    // After a return to Kueue, the first update would add this annotation if it were missing, and so replace every pod.
    json& notes = pod["metadata"]["annotations"];
    if (!request.old_object && each.pod_set == api::pod_set_name::worker && !notes.contains(api::topology_key::group))
      notes[api::topology_key::index_offset] = "1";
    if (!scheduler.empty()) pod["spec"]["schedulerName"] = scheduler;
  }
}

std::vector<std::string> parent_problems(const ParentType& type, const AdmissionRequest& request,
                                         const WebhookContext& context) {
  return is_part_of_another(type, request.object, context) ? std::vector<std::string>()
                                                           : ParentCheck(type, request).run();
}

}  // namespace berth::lifecycle
