#include "test/simulation/checks/accounts.h"

namespace berth::simulation {

int cpus_on(const Store& store, const Node& node, const std::function<bool(const Pod&)>& counts) {
  int cpus = 0;
  for (const Ptr<Pod>& pod : store.all<Pod>()) {
    if (pod->node == node.key.name && !pod->has_ended() && counts(*pod)) cpus += pod->cpus;
  }
  return cpus;
}

int free_cpus(const Store& store, const Node& node) {
  return node.cordoned ? 0 : std::max(0, node.cpus - cpus_on(store, node, [](const Pod& /*pod*/) { return true; }));
}

bool is_charged(const Workload& workload) {
  const Workload::Condition& evicted = workload.condition("Evicted");
  return workload.holds_quota() && !(evicted.holds && evicted.reason.starts_with("Deactivated"));
}

Usage charge_of(const Workload& workload) {
  Usage usage;
  for (const Workload::PodSet& pods : workload.pod_sets) {
    if (is_charged(workload) && pods.needed > 0) usage[pods.flavor] += pods.needed * pods.cpus;
  }
  return usage;
}

int headroom(const Store& store, const Quotas& quotas, const std::string& queue, const std::string& flavor) {
  std::map<std::string, int> used;
  for (const Ptr<Workload>& workload : store.all<Workload>())
    used[workload->cluster_queue] += charge_of(*workload)[flavor];

  // Each member keeps what it does not lend, and draws on the common pool only beyond that.
  const ClusterQueue& own = quotas.at(queue);
  int pool = 0;
  int kept_and_free = 0;
  for (const auto& [name, member] : quotas) {
    if (name != queue && (own.cohort.empty() || member.cohort != own.cohort)) continue;
    const ClusterQueue::Quota& quota = member.quotas.at(flavor);
    const int lent = quota.lending_limit.value_or(quota.nominal);
    const int beyond_kept = used[name] - (quota.nominal - lent);
    pool += lent - std::max(0, beyond_kept);
    if (name == queue && beyond_kept <= 0) kept_and_free = -beyond_kept;
  }
  const ClusterQueue::Quota& quota = own.quotas.at(flavor);
  const bool draws_on_pool = used[queue] > quota.nominal - quota.lending_limit.value_or(quota.nominal);
  const int room = kept_and_free + (draws_on_pool ? pool : std::max(0, pool));
  return quota.borrowing_limit ? std::min(room, quota.nominal + *quota.borrowing_limit - used[queue]) : room;
}

Ptr<Workload> workload_of(const Store& store, const Job& job) {
  for (const Ptr<Workload>& workload : store.all<Workload>()) {
    if (workload->is_owned_by(job)) return workload;
  }
  return nullptr;
}

Ptr<Workload> workload_of(const Store& store, const Pod& pod) {
  if (!pod.workload.empty()) return store.find<Workload>(pod.key.ns, pod.workload);
  for (const Ptr<Workload>& workload : store.all<Workload>()) {
    if (workload->is_owned_by(pod) || workload->key.name == pod.label(group_label)) return workload;
  }
  return nullptr;
}

std::vector<Ptr<Pod>> pods_under(const Store& store, const Workload& workload) {
  std::vector<Ptr<Pod>> pods = store.all<Pod>();
  std::erase_if(pods, [&](const Ptr<Pod>& pod) { return pod->workload != workload.key.name || !pod->is_live(); });
  return pods;
}

}  // namespace berth::simulation
