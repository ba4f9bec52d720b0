#include "inspect/overview.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <tuple>

#include "scheduler/dry_run.h"

namespace berth::inspect {
namespace {

using Branch = Overview::Branch;
using ListAccess = ClusterSnapshot::ListAccess;

class Forest {
 public:
  Forest(const ClusterSnapshot& cluster, const cache::QueueState& queues, const cache::QuotaTree& quota)
      : cluster_(cluster), queues_(queues), catalog_(queues.catalog()), quota_(quota) {}

  std::vector<Branch> trees(std::span<const std::string> names) const {
    std::vector<Branch> trees;
    for (const cache::QuotaNode* root : names.empty() ? roots() : named(names)) trees.push_back(branch(*root));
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

  std::vector<const cache::QuotaNode*> named(std::span<const std::string> names) const {
    std::vector<const cache::QuotaNode*> nodes;
    for (const std::string& name : names) {
      const std::size_t before = nodes.size();
      if (const cache::QuotaNode* cohort = quota_.cohort(name)) nodes.push_back(cohort);
      if (catalog_.cluster_queues.named(name) != nullptr) nodes.push_back(quota_.queue(name));
      if (nodes.size() == before && !cluster_.lacks(api::ClusterQueue::kind))
        throw std::runtime_error(fmt::format("there is no ClusterQueue or cohort named \"{}\"", name));
    }
    return nodes;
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

void add_queue_names(const std::vector<Branch>& branches, std::set<Name>& names) {
  for (const Branch& branch : branches) {
    if (!branch.is_cohort) names.insert(branch.name);
    add_queue_names(branch.children, names);
  }
}

// Queue positions are read before the DryRun, which may admit some of the Workloads.
std::vector<Overview::Waiter> waiters_in(const ClusterSnapshot& cluster, scheduler::Snapshot& snapshot) {
  std::unordered_map<api::ObjectKey, std::size_t> places;
  if (cluster.access != ListAccess::Namespace) {
    for (const auto& [queue, queued] : pending_by_queue(cluster.workloads, snapshot.queues)) {
      for (std::size_t i = 0; i < queued.size(); ++i) places[queued[i]->meta.key] = i + 1;
    }
  }
  if (cluster.access == ListAccess::Nodes) scheduler::DryRun(snapshot, cluster.now).run();

  std::vector<Overview::Waiter> waiters;
  for (const auto& workload : cluster.workloads) {
    if (!is_waiting(*workload)) continue;
    const api::ObjectKey& key = workload->meta.key;
    const cache::WorkloadInfo& entry = *snapshot.queues.find(key);
    const bool judged = cluster.can_judge(*workload);
    waiters.push_back({.job = object_name_of(*workload),
                       .workload = key.name,
                       .local_queue = workload->queue,
                       .cluster_queue = cluster_queue_of(*workload, snapshot.queues.catalog()),
                       .place = places.contains(key) ? std::optional(places.at(key)) : std::nullopt,
                       .priority = workload->priority,
                       .since = waiting_since(*workload),
                       .standing = judged ? standing_of(entry, snapshot.queues) : stored_standing(*workload)});
    if (judged) waiters.back().standing.why = waiters.back().standing.why.with(entry.remarks_on_start());
  }
  std::ranges::sort(waiters, {}, [](const Overview::Waiter& each) {
    return std::tuple(each.cluster_queue.empty(), each.cluster_queue.str(), !each.place, each.place,
                      -std::int64_t{each.priority}, each.since, each.job.key.ns.str(), each.workload.str());
  });
  return waiters;
}

}  // namespace

Overview overview_of(const ClusterSnapshot& cluster, const Name& ns, std::span<const std::string> names) {
  const auto snapshot = cluster.snapshot();
  cache::QuotaTree stated;
  Overview overview{.now = cluster.now,
                    .ns = cluster.workloads_only_in.empty() ? ns : cluster.workloads_only_in,
                    .trees = Forest(cluster, snapshot->queues, cluster.quota_of(*snapshot, stated)).trees(names),
                    .knows_waiters = cluster.may_list_workloads,
                    .caveats = cluster.caveats};

  if (names.empty() && cluster.access == ClusterSnapshot::ListAccess::Nodes &&
      !cluster.lacks(api::ResourceSlice::kind) && !cluster.lacks(api::ResourceClaim::kind))
    overview.devices = snapshot->nodes.cluster().devices().usage_by_class();

  std::set<Name> chosen(names.begin(), names.end());
  add_queue_names(overview.trees, chosen);
  const auto is_chosen = [&](const Name& queue) { return names.empty() || chosen.contains(queue); };
  const auto is_here = [&](const api::ObjectKey& key) { return overview.ns.empty() || key.ns == overview.ns; };
  for (const auto& [key, queue] : snapshot->queues.catalog().local_queues) {
    if (is_here(key) && is_chosen(queue->spec.cluster_queue)) overview.local_queues.push_back(queue);
  }
  std::ranges::sort(overview.local_queues, {}, [](const auto& queue) { return queue->meta.key; });
  for (Overview::Waiter& waiter : waiters_in(cluster, *snapshot)) {
    if (!is_chosen(waiter.cluster_queue)) continue;
    is_here(waiter.job.key) ? overview.waiters.push_back(std::move(waiter)) : void(++overview.waiters_elsewhere);
  }
  for (const auto& workload : cluster.workloads) {
    if (is_out_of_time(*workload) && is_here(workload->meta.key) &&
        is_chosen(cluster_queue_of(*workload, snapshot->queues.catalog())))
      overview.out_of_time.push_back(object_name_of(*workload));
  }
  std::ranges::sort(overview.out_of_time, {}, &ObjectName::key);
  for (const auto& [key, reservation] : snapshot->queues.catalog().reservations) {
    if (!reservation->status.nodes.empty()) overview.reservations.push_back(reservation);
  }
  std::ranges::sort(overview.reservations, {},
                    [](const auto& each) { return std::tie(each->spec.start, each->meta.key); });
  return overview;
}

}  // namespace berth::inspect
