#include <fmt/core.h>

#include <algorithm>
#include <cctype>

#include "api/keys.h"
#include "api/labels.h"
#include "api/resources.h"
#include "lifecycle/webhooks/rules.h"

namespace berth::lifecycle::validation {
namespace {

bool has_condition(Json workload, std::string_view type) {
  return find_item(workload["status"]["conditions"], "type", type)["status"].text() == "True";
}

bool is_reserving(Json workload) { return has_condition(workload, "QuotaReserved"); }

void check_slices(const Field& request) {
  const Field size = request["podSetSliceSize"];
  if (request["podSetSliceRequiredTopology"]) {
    if (size.integer() <= 0) size.refuse("must be more than zero when podSetSliceRequiredTopology is set");
  } else if (size) {
    size.refuse("needs podSetSliceRequiredTopology");
  }
}

void check_pod_sets(const Field& pod_sets) {
  int with_min_count = 0;
  for (const Field& pod_set : pod_sets.items()) {
    check_pod_template(pod_set["template"]);
    check_slices(pod_set["topologyRequest"]);
    if (pod_set["minCount"] && ++with_min_count > 1) pod_set["minCount"].refuse("may be set on one pod set only");
  }
}

// The pod set that an entry of the status names. Absent if there is none.
Json check_pod_set_name(const Field& entry, Json pod_sets) {
  const Json pod_set = find_item(pod_sets, "name", entry["name"].text());
  if (!pod_set) entry["name"].refuse_value("must be the name of one of spec.podSets");
  return pod_set;
}

void check_object_name(const Field& name) {
  if (!api::is_dns_subdomain(name.text())) name.refuse_value("must be a lowercase DNS name");
}

void check_condition(const Field& condition) {
  check_qualified_name(condition["type"]);
  const std::string_view reason = condition["reason"].text();
  const auto is_allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == ',' || c == ':'; };
  if (!std::ranges::all_of(reason, is_allowed)) condition["reason"].refuse_value("must be one CamelCase word");
}

void check_assignment(const Field& assignment, Json pod_sets) {
  check_pod_set_name(assignment, pod_sets);
  for (const Field& flavor : assignment["flavors"].members()) check_object_name(flavor);
  const std::int64_t count = assignment["count"].integer();
  for (const Field& usage : assignment["resourceUsage"].members()) {
    check_not_negative(usage);
    if (count > 0 && api::to_amount(usage.key(), usage.quantity()) % count != 0) {
      usage.refuse_value(fmt::format("must divide evenly among {} pods", count));
    }
  }
}

void check_pod_set_update(const Field& update, Json pod_sets) {
  check_pod_set_name(update, pod_sets);
  check_labels(update["labels"]);
  check_annotations(update["annotations"]);
  check_labels(update["nodeSelector"]);
  check_tolerations(update["tolerations"]);
}

void check_reclaimable(const Field& reclaimable, Json pod_sets) {
  const Json count = check_pod_set_name(reclaimable, pod_sets)["count"];
  if (count && reclaimable["count"].integer() > count.integer()) {
    reclaimable["count"].refuse_value(fmt::format("must not exceed the pod set's count of {}", count.integer()));
  }
}

void check_status(const Field& status, Json pod_sets) {
  for (const Field& condition : status["conditions"].items()) check_condition(condition);
  const Field admission = status["admission"];
  if (admission) check_object_name(admission["clusterQueue"]);
  for (const Field& assignment : admission["podSetAssignments"].items()) check_assignment(assignment, pod_sets);
  for (const Field& check : status["admissionChecks"].items()) {
    for (const Field& update : check["podSetUpdates"].items()) check_pod_set_update(update, pod_sets);
  }
  for (const Field& request : status["resourceRequests"].items()) {
    for (const Field& amount : request["resources"].members()) check_not_negative(amount);
  }
}

void check_unchanged(const Field& object, Json old, std::initializer_list<std::string_view> keys,
                     std::string_view problem) {
  for (const std::string_view key : keys) {
    if (!same_meaning(object[key].json(), old[key])) object[key].refuse(problem);
  }
}

// Calls `check` on each item and the old one in its place, if the list is as long as before.
template <typename Check>
void check_items_against(const Field& list, Json old_list, std::string_view problem, Check check) {
  const std::vector<Field> items = list.items();
  if (items.size() != old_list.size()) {
    list.refuse(problem);
    return;
  }
  auto item = items.begin();
  for (const Json old : old_list.items()) check(*item++, old);
}

void check_pod_sets_frozen(const Field& pod_sets, Json old_pod_sets) {
  constexpr std::string_view problem = "is immutable while quota is reserved";
  check_items_against(pod_sets, old_pod_sets, problem, [&](const Field& pod_set, Json old) {
    check_unchanged(pod_set, old, {"name", "template", "minCount", "topologyRequest"}, problem);
    if (pod_set["count"].integer() > old["count"].integer()) {
      pod_set["count"].refuse("may not rise while quota is reserved");
    }
  });
}

void check_priority_class_frozen(const Field& reference, Json old) {
  const bool keeps_name = reference["name"].text() == old["name"].text();
  const std::string_view kind = old["kind"].text();
  if (reference["kind"].text() != kind || (!keeps_name && kind != "WorkloadPriorityClass"))
    reference.refuse("is immutable while quota is reserved, but for the name of a WorkloadPriorityClass");
}

void check_spec_frozen(const Field& workload, Json old) {
  const Field spec = workload["spec"];
  if (is_reserving(old)) {
    check_pod_sets_frozen(spec["podSets"], old["spec"]["podSets"]);
    check_priority_class_frozen(spec["priorityClassRef"], old["spec"]["priorityClassRef"]);
  }
  if (is_reserving(old) && is_reserving(workload.json()))
    check_unchanged(spec, old["spec"], {"queueName"}, "is immutable while quota is reserved");
  if (has_condition(old, "Admitted") && has_condition(workload.json(), "Admitted"))
    check_unchanged(spec, old["spec"], {"maximumExecutionTimeSeconds"}, "is immutable while the Workload is admitted");
}

// The two topology fields of an assignment are filled in later, so they may change.
void check_admission_frozen(const Field& admission, Json old_admission) {
  constexpr std::string_view problem = "is immutable: the admission may only be set or cleared";
  check_unchanged(admission, old_admission, {"clusterQueue"}, problem);
  check_items_against(admission["podSetAssignments"], old_admission["podSetAssignments"], problem,
                      [&](const Field& assignment, Json old) {
                        check_unchanged(assignment, old, {"name", "count", "flavors", "resourceUsage"}, problem);
                      });
}

bool is_of_a_stateful_set(Json workload) {
  return static_cast<bool>(find_item(workload["metadata"]["ownerReferences"], "kind", "StatefulSet"));
}

void check_reclaimable_never_falls(const Field& reclaimable, Json old_reclaimable, Json pod_sets) {
  for (const Json old : old_reclaimable.items()) {
    const std::string_view name = old["name"].text();
    // The number of reclaimable pods may fall as far as the pod set's count has.
    const std::int64_t least = std::min(old["count"].integer(), find_item(pod_sets, "name", name)["count"].integer());
    if (find_item(reclaimable.json(), "name", name)["count"].integer() < least) {
      reclaimable.refuse(fmt::format("the count for {} may not fall below {} while quota is reserved", name, least));
    }
  }
}

void check_ready_updates_frozen(const Field& checks, Json old_checks) {
  for (const Field& check : checks.items()) {
    const Json old = find_item(old_checks, "name", check["name"].text());
    if (check["state"].text() == "Ready" && old["state"].text() == "Ready") {
      check_unchanged(check, old, {"podSetUpdates"}, "is immutable while the check is Ready");
    }
  }
}

}  // namespace

void check_workload(const Field& workload) {
  const Field pod_sets = workload["spec"]["podSets"];
  const Field status = workload["status"];
  check_own_annotations("Workload", workload);
  check_pod_sets(pod_sets);
  check_status(status, pod_sets.json());
  // A slice's count may fall below the reclaimable pods that Kueue stored, which Berth ignores.
  if (!workload.json()["metadata"]["annotations"][api::annotation::elastic_job.str()]) {
    for (const Field& reclaimable : status["reclaimablePods"].items()) check_reclaimable(reclaimable, pod_sets.json());
  }
  if (!is_reserving(workload.json())) return;
  const Field assignments = status["admission"]["podSetAssignments"];
  if (!status["admission"]) {
    status["admission"].refuse("is required while the condition QuotaReserved is True");
  } else if (assignments.items().size() != pod_sets.items().size()) {
    assignments.refuse("must have one entry for each of spec.podSets");
  }
}

void check_workload_update(const Field& workload, Json old) {
  const Field pod_sets = workload["spec"]["podSets"];
  const Field status = workload["status"];
  const Json old_status = old["status"];
  check_spec_frozen(workload, old);
  // A StatefulSet's reclaimable pods fall when it regrows.
  if (is_reserving(old) && is_reserving(workload.json()) && !is_of_a_stateful_set(old)) {
    check_reclaimable_never_falls(status["reclaimablePods"], old_status["reclaimablePods"], pod_sets.json());
  }
  if (status["admission"] && old_status["admission"]) {
    check_admission_frozen(status["admission"], old_status["admission"]);
  }
  check_ready_updates_frozen(status["admissionChecks"], old_status["admissionChecks"]);
}

}  // namespace berth::lifecycle::validation
