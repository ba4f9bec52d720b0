#include "inspect/overview.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "inspect/stuck_jobs.h"
#include "inspect/survey.h"
#include "scheduler/admission/expected_starts.h"

namespace berth::inspect {
namespace {

using Branch = Overview::Branch;
using ListAccess = ClusterSnapshot::ListAccess;

class Forest {
 public:
  Forest(const ClusterSnapshot& cluster, const cache::QueueState& queues, const cache::QuotaTree& quota)
      : cluster_(cluster), queues_(queues), catalog_(queues.catalog()), quota_(quota) {}

  std::vector<Branch> trees() const {
    std::vector<Branch> trees;
    for (const cache::QuotaNode* root : roots()) trees.push_back(branch(*root));
    return trees;
  }

 private:
  std::vector<const cache::QuotaNode*> roots() const {
    std::map<std::pair<bool, Name>, const cache::QuotaNode*> roots;
    const auto add = [&](const cache::QuotaNode& root) { roots[{!root.is_cohort, root.name}] = &root; };
    for (const auto& [key, queue] : catalog_.cluster_queues) add(quota_.queue(key.name)->root());
    for (const auto& [key, cohort] : catalog_.cohorts) add(quota_.cohort(key.name)->root());
    std::vector<const cache::QuotaNode*> sorted;
    for (const auto& [order, root] : roots) sorted.push_back(root);
    return sorted;
  }

  Branch branch(const cache::QuotaNode& node) const {
    Branch made{.name = node.name, .is_cohort = node.is_cohort, .weight = node.weight};
    if (node.parent != nullptr) {
      made.parent = node.parent->name;
      made.share = cache::share_of(node);
    }
    if (node.cyclic) made.problem = "there is a cycle among its parents";
    std::map<api::FlavorResource, Overview::Quota> quotas;
    for (const auto& [key, account] : node.accounts) {
      quotas[key] = {key,
                     account.nominal,
                     node.is_cohort ? 0 : account.usage,
                     account.borrowed(),
                     account.borrowing_limit,
                     account.lending_limit};
    }
    for (const cache::QuotaNode* below : node.children) {
      const Branch& child = made.children.emplace_back(branch(*below));
      made.reserving += child.reserving;
      made.pending += child.pending;
      for (const Overview::Quota& part : child.quotas) {
        Overview::Quota& sum = quotas.try_emplace(part.key, part.key).first->second;
        sum.nominal += part.nominal;
        sum.used += part.used;
      }
    }
    for (const auto& [key, quota] : quotas) made.quotas.push_back(quota);
    if (!node.is_cohort) describe(*catalog_.cluster_queues.named(node.name), made);
    return made;
  }

  void describe(const api::ClusterQueue& queue, Branch& made) const {
    made.order = describe_order(queue, queues_.rules());
    if (cluster_.access == ListAccess::Namespace) {
      made.reserving = queue.status.reserving;
      made.pending = queue.status.pending;
      if (const auto* inactive = queue.status.conditions.if_false(api::condition::active))
        made.problem = inactive->message.string();
      return;
    }
    made.reserving = queues_.quota().cluster_queue_counts(made.name).reserving;
    made.pending = queues_.quota().cluster_queue_counts(made.name).pending;
    if (const cache::ActiveCondition* condition = queues_.active_condition(made.name); !condition->active)
      made.problem = condition->message.string();
  }

  const ClusterSnapshot& cluster_;
  const cache::QueueState& queues_;
  const cache::QueueCatalog& catalog_;
  const cache::QuotaTree& quota_;
};

Overview::Work work_of(const api::Workload& workload, const cache::QueueState& queues, Time since) {
  return {.job = object_name_of(workload),
          .workload = workload.meta.key.name,
          .local_queue = workload.queue,
          .cluster_queue = cluster_queue_of(workload, queues.catalog()),
          .priority = workload.priority,
          .since = since};
}

Overview::Holder holder_of(const cache::WorkloadInfo& entry, const cache::QueueState& queues, Time now) {
  namespace condition = api::condition;
  const api::Conditions& conditions = entry.workload->status.conditions;
  const api::Condition* admitted = conditions.if_true(condition::admitted);
  const Time since = (admitted != nullptr ? admitted : conditions.find(condition::quota_reserved))->since;
  Overview::Holder holder{work_of(*entry.workload, queues, since)};
  holder.state = admitted != nullptr ? condition::admitted : condition::quota_reserved;
  if (entry.workload->status.is_evicted()) holder.state = condition::evicted;
  holder.holds = entry.accounting.usage;
  holder.ends = entry.accounting.ends;
  const std::optional<Duration> run = scheduler::expected_run_of(entry, queues);
  if (holder.state == condition::admitted && run && since + *run > now &&
      since + *run < holder.ends.value_or(Time::max()))
    holder.expected_end = since + *run;
  return holder;
}

api::Resources asks_of(const cache::WorkloadInfo& entry, const cache::QueueState& queues) {
  const api::Workload& workload = *entry.workload;
  const cache::Demand demand =
      entry.demand ? *entry.demand : cache::demand_of(workload, queues.catalog(), queues.rules());
  api::Resources asks;
  for (std::size_t set = 0; set < workload.pod_sets.size(); ++set) {
    for (const auto& [resource, amount] : demand.per_pod[set])
      asks[resource] =
          api::saturate(asks.get(resource) + (api::Total{amount} * entry.asks_for(workload.pod_sets[set])));
  }
  return asks;
}

Overview::Waiter waiter_of(const api::Workload& workload, Survey& survey) {
  const cache::QueueState& queues = survey.settled().queues;
  const cache::WorkloadInfo& entry = *queues.find(workload.meta.key);
  Overview::Waiter waiter{work_of(workload, queues, waiting_since(workload))};
  waiter.place = survey.position_of(workload.meta.key);
  waiter.asks = asks_of(entry, queues);
  if (const api::ClusterQueue* queue = queues.catalog().cluster_queues.named(waiter.cluster_queue))
    waiter.expected_run = queues.run_times().expected(entry, cache::time_left_in(*queue, workload));
  if (!survey.cluster().can_judge(workload)) {
    waiter.standing = stored_standing(workload);
    return waiter;
  }
  waiter.standing = standing_of(entry, queues);
  std::ranges::move(entry.remarks_on_start(), std::back_inserter(waiter.standing.why.remarks));
  const auto promise = std::ranges::find(entry.start_estimate, cache::Cause::Kind::StartsBy, &cache::Cause::kind);
  if (promise != entry.start_estimate.end()) waiter.starts_by = parse_time(promise->detail.str());
  waiter.expected_start = entry.expected_start;
  return waiter;
}

}  // namespace

Overview overview_as_stored(const ClusterSnapshot& cluster, scheduler::Snapshot& snapshot) {
  const cache::QueueState& queues = snapshot.queues;
  cache::QuotaTree stated;
  Overview overview{.now = cluster.now,
                    .ns = cluster.workloads_only_in,
                    .trees = Forest(cluster, queues, cluster.quota_of(snapshot, stated)).trees(),
                    .knows_waiters = cluster.may_list_workloads,
                    .caveats = cluster.caveats};
  if (cluster.access == ListAccess::Nodes && !cluster.lacks(api::ResourceSlice::kind) &&
      !cluster.lacks(api::ResourceClaim::kind))
    overview.devices = snapshot.nodes.cluster().devices().usage_by_class();

  for (const auto& [key, queue] : queues.catalog().local_queues) overview.local_queues.push_back(queue);
  std::ranges::sort(overview.local_queues, {}, [](const auto& queue) { return queue->meta.key; });
  for (const auto& workload : cluster.workloads) {
    const cache::WorkloadInfo& entry = *queues.find(workload->meta.key);
    if (entry.accounting.holds_quota()) overview.holders.push_back(holder_of(entry, queues, cluster.now));
    if (is_out_of_time(*workload)) overview.out_of_time.push_back(work_of(*workload, queues, waiting_since(*workload)));
  }
  std::ranges::sort(overview.holders, {}, [](const Overview::Holder& each) {
    return std::tuple(each.cluster_queue.str(), each.ends.value_or(Time::max()), each.since, each.job.key.ns.str(),
                      each.workload.str());
  });
  std::ranges::sort(overview.out_of_time, {}, [](const Overview::Work& each) { return each.job.key; });
  for (const auto& [key, reservation] : queues.catalog().reservations) {
    if (!reservation->status.nodes.empty()) overview.reservations.push_back(reservation);
  }
  std::ranges::sort(overview.reservations, {},
                    [](const auto& each) { return std::tie(each->spec.start, each->meta.key); });
  return overview;
}

std::vector<Overview::Waiter> waiters_in(Survey& survey) {
  std::vector<Overview::Waiter> waiters = stuck_jobs_in(survey.cluster(), survey.settled().queues.catalog());
  for (const auto& workload : survey.cluster().workloads) {
    if (is_waiting(*workload)) waiters.push_back(waiter_of(*workload, survey));
  }
  std::ranges::sort(waiters, {}, [](const Overview::Waiter& each) {
    return std::tuple(each.cluster_queue.empty(), each.cluster_queue.str(), !each.place, each.place,
                      -std::int64_t{each.priority}, each.since, each.job.key.ns.str(), each.job.key.name.str(),
                      each.workload.str());
  });
  return waiters;
}

}  // namespace berth::inspect
