#include "test/simulation/checks/accounts.h"

namespace berth::simulation {
namespace {

// `used` is by ClusterQueue. Each member keeps what it does not lend, and draws on the common pool only beyond that.
int headroom_in(const Quotas& quotas, const std::map<std::string, Amounts>& used, const ClusterQueue& own,
                const std::string& flavor, const Resource& resource) {
  const auto used_by = [&](const std::string& queue) {
    return used.contains(queue) ? used.at(queue).*resource.amount : 0;
  };
  int pool = 0;
  int own_beyond_kept = 0;
  for (const auto& [name, member] : quotas) {
    if (name != own.key.name && (own.cohort.empty() || member.cohort != own.cohort)) continue;
    const ClusterQueue::Quota& quota = member.quotas.at(flavor).at(resource.name);
    const int lent = quota.lending_limit.value_or(quota.nominal);
    const int beyond_kept = used_by(name) - (quota.nominal - lent);
    pool += lent - std::max(0, beyond_kept);
    if (name == own.key.name) own_beyond_kept = beyond_kept;
  }
  const ClusterQueue::Quota& quota = own.quotas.at(flavor).at(resource.name);
  const int room = own_beyond_kept > 0 ? pool : std::max(0, pool) - own_beyond_kept;
  return quota.borrowing_limit ? std::min(room, quota.nominal + *quota.borrowing_limit - used_by(own.key.name)) : room;
}

Ptr<Workload> present_among(const Store& store, const auto& is_one) {
  const auto rank = [&](const Workload& each) {
    return std::tuple(each.is("Finished"), is_replaced(store, each), predecessor_of(store, each) != nullptr,
                      !each.holds_quota());
  };
  Ptr<Workload> present;
  for (const Ptr<Workload>& each : store.all<Workload>()) {
    if (is_one(*each) && (!present || rank(*each) < rank(*present))) present = each;
  }
  return present;
}

}  // namespace

Amounts requests_on(const Store& store, const Node& node, const std::function<bool(const Pod&)>& counts) {
  Amounts total;
  for (const Ptr<Pod>& pod : store.all<Pod>()) {
    if (pod->node == node.key.name && !pod->has_ended() && counts(*pod)) total += pod->requests;
  }
  return total;
}

std::vector<Ptr<ResourceClaim>> claims_with(const Store& store, const std::string& device) {
  std::vector<Ptr<ResourceClaim>> claims = store.all<ResourceClaim>();
  std::erase_if(claims,
                [&](const Ptr<ResourceClaim>& claim) { return std::ranges::count(claim->devices, device) == 0; });
  return claims;
}

Amounts free_room(const Store& store, const Node& node) {
  return node.cordoned ? Amounts{}
                       : node.allocatable - requests_on(store, node, [](const Pod& /*pod*/) { return true; });
}

bool is_charged(const Workload& workload) {
  const Workload::Condition& evicted = workload.condition("Evicted");
  return workload.holds_quota() && !(evicted.holds && evicted.reason.starts_with("Deactivated"));
}

Ptr<Workload> predecessor_of(const Store& store, const Workload& workload) {
  const Ptr<Workload> found =
      workload.is("Admitted") ? nullptr : store.find<Workload>(workload.key.ns, workload.replaces);
  return found && !found->is("Finished") ? found : nullptr;
}

bool is_replaced(const Store& store, const Workload& workload) {
  return workload.is_slice && std::ranges::any_of(store.all<Workload>(), [&](const Ptr<Workload>& next) {
           return next->replaces == workload.key.name && next->is("Admitted");
         });
}

Usage charge_of(const Store& store, const Workload& workload) {
  Usage usage;
  if (!is_charged(workload) || is_replaced(store, workload)) return usage;
  const Ptr<Workload> predecessor = predecessor_of(store, workload);
  const int kept = predecessor && predecessor->holds_quota() ? predecessor->pods_needed() : 0;
  for (const Workload::PodSet& pods : workload.pod_sets) {
    if (pods.needed > kept) usage[pods.flavor] += pods.requests * (pods.needed - kept);
  }
  return usage;
}

Amounts headroom(const Store& store, const Quotas& quotas, const std::string& queue, const std::string& flavor) {
  std::map<std::string, Amounts> used;
  for (const Ptr<Workload>& workload : store.all<Workload>()) {
    if (workload->holds_quota()) used[workload->cluster_queue] += charge_of(store, *workload)[flavor];
  }
  Amounts left;
  for (const Resource& resource : resources)
    left.*resource.amount = headroom_in(quotas, used, quotas.at(queue), flavor, resource);
  return left;
}

std::string cluster_queue_of(const Store& store, const Workload& workload) {
  const Ptr<LocalQueue> queue = store.find<LocalQueue>(workload.key.ns, workload.queue);
  return queue ? queue->cluster_queue : "";
}

bool becomes(const Change& change, std::string_view condition) {
  const auto* was = change.was<Workload>();
  const auto* now = change.now<Workload>();
  return was != nullptr && now != nullptr && !was->is(condition) && now->is(condition);
}

std::string preemptor_of(const Workload& victim) {
  const std::string& message = victim.condition("Preempted").message;
  const std::size_t named = message.find("uid-");
  return named == std::string::npos ? "" : message.substr(named, victim.uid.size());
}

Ptr<Workload> workload_of(const Store& store, const Job& job) {
  return present_among(store, [&](const Workload& workload) { return workload.is_owned_by(job); });
}

Ptr<Workload> workload_of(const Store& store, const Pod& pod) {
  if (!pod.workload.empty())
    return present_among(store,
                         [&](const Workload& each) { return each.key.ns == pod.key.ns && each.gang == pod.workload; });
  for (const Ptr<Workload>& workload : store.all<Workload>()) {
    if (workload->is_owned_by(pod) || workload->key.name == pod.label(group_label)) return workload;
  }
  return nullptr;
}

std::vector<Ptr<Pod>> pods_labelled(const Store& store, std::string_view label, std::string_view value) {
  std::vector<Ptr<Pod>> pods = store.all<Pod>();
  std::erase_if(pods, [&](const Ptr<Pod>& pod) { return pod->label(label) != value; });
  return pods;
}

std::vector<Ptr<Pod>> pods_under(const Store& store, const Workload& workload) {
  std::vector<Ptr<Pod>> pods = store.all<Pod>();
  std::erase_if(pods, [&](const Ptr<Pod>& pod) {
    return pod->workload != workload.gang || !pod->is_live() || pod->awaits_a_place;
  });
  return pods;
}

}  // namespace berth::simulation
