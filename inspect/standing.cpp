#include "inspect/standing.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "api/kinds/job_kind.h"
#include "api/kueue/pod_parent.h"

namespace berth::inspect {

namespace condition = api::condition;

std::string ObjectName::spelled() const { return fmt::format("{}/{}", api::lower_case(kind), key.name.str()); }

ObjectName object_name_of(const api::Workload& workload) {
  const api::ObjectKey& key = workload.meta.key;
  if (const auto& owner = workload.meta.controller) return {owner->kind.string(), {key.ns, owner->name}};
  const auto* parent = workload.group ? api::parent_type::of_annotation(workload.group->parent_type.str()) : nullptr;
  if (parent == &api::parent_type::stateful_set)
    return {std::string(parent->kind.name), {key.ns, workload.group->parent_name}};
  return {std::string(api::Workload::kind.name), key};
}

bool is_chosen_resource(const Name& resource, std::span<const std::string> words) {
  return words.empty() || std::ranges::any_of(words, [&](const std::string& word) {
           return resource.str() == word || resource.str().ends_with("/" + word);
         });
}

bool is_waiting(const api::Workload& workload) {
  return !workload.status.is_finished() && !workload.meta.deleted && workload.status.reservation() == nullptr &&
         !is_out_of_time(workload);
}

Time waiting_since(const api::Workload& workload) {
  const api::Condition* evicted = workload.status.conditions.if_true(condition::evicted);
  return evicted != nullptr ? evicted->since : workload.meta.created;
}

Name cluster_queue_of(const api::Workload& workload, const cache::QueueCatalog& catalog) {
  if (workload.status.admission) return workload.status.admission->cluster_queue;
  const api::LocalQueue* local = catalog.local_queues.find(cache::local_queue_of(workload));
  return local != nullptr ? local->spec.cluster_queue : Name();
}

PendingByQueue pending_by_queue(const cache::QueueState& queues, const Name& only) {
  std::vector<std::pair<cache::QueuePosition, const cache::WorkloadInfo*>> turns;
  queues.pending().for_each_group([&](const cache::PendingGroup& group) {
    if (!only.empty() && group.first().accounting.cluster_queue != only) return;
    for (const auto& [order, entry] : group.members) turns.emplace_back(queues.pending().position_of(*entry), entry);
  });
  std::ranges::sort(turns);
  PendingByQueue pending;
  for (const auto& [position, entry] : turns) pending[entry->accounting.cluster_queue].push_back(entry->workload);
  return pending;
}

Standing stored_standing(const api::Workload& workload) {
  const auto standing = [](const Name& reason, const Name& message, const Name& remark = {}) {
    return Standing{reason, {cache::quoted(message), {cache::quoted(remark)}}};
  };
  const api::WorkloadStatus& status = workload.status;
  const api::Condition* stated = status.conditions.if_false(condition::quota_reserved);
  if (is_out_of_time(workload)) {
    return standing(api::reason::time_limit_exceeded,
                    "It has run out of time: it reached its time limit, and was stopped",
                    "Set its Workload's spec.active to true to queue it again");
  }
  if (!workload.active) {
    const api::Condition* evicted = status.conditions.if_true(condition::evicted);
    const Name why = status.is_evicted_by_deactivation() ? evicted->message : "The workload is deactivated";
    return standing(api::reason::deactivated, why, "Set its spec.active to true to queue it again");
  }
  if (const api::Condition* lacking = status.conditions.if_true(condition::waiting_for_replacement_pods))
    return standing(lacking->reason, lacking->message, "It is queued once its missing pods are replaced");
  if (stated == nullptr) return standing(api::reason::pending, "Berth has not looked at it yet");
  return standing(stated->reason, stated->message,
                  status.requeue_at ? "It is queued again at " + format_time(*status.requeue_at) : "");
}

Standing standing_of(const cache::WorkloadInfo& entry, const cache::QueueState& queues) {
  if (entry.assumed && entry.preemption)
    return {api::reason::pending,
            {cache::quoted("It would be admitted, and then preempted at once for other work that waits")}};
  if (entry.assumed) return {"CanStart", {cache::quoted("Nothing is in its way: it is about to be admitted")}};
  if (!entry.pending_reason) return stored_standing(*entry.workload);
  Standing standing{entry.pending_reason->condition_reason(), *entry.pending_reason};
  const cache::ActiveCondition* queue = queues.active_condition(entry.accounting.cluster_queue);
  if (queue != nullptr && !queue->active) standing.why.remarks.push_back(cache::quoted(queue->message));
  return standing;
}

std::string describe_order(const api::ClusterQueue& queue, const cache::QueueRules& rules) {
  const api::ClusterQueue::Spec& spec = queue.spec;
  const std::string_view order =
      spec.terms.short_first ? api::short_first_order : (spec.strict_fifo ? "StrictFIFO" : "BestEffortFIFO");
  return fmt::format("{}{}{}", order, spec.backfill && !spec.terms.short_first ? " with backfill" : "",
                     spec.by_usage && rules.past_usage ? ", by past usage" : "");
}

}  // namespace berth::inspect
