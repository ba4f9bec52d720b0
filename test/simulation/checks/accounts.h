#pragma once

// What is in use and what is free, worked out afresh from the stored objects.

#include <functional>
#include <map>
#include <string>

#include "test/simulation/server/store.h"

namespace berth::simulation {

// Of the pods that have not ended, terminating ones included.
Amounts requests_on(const Store& store, const Node& node, const std::function<bool(const Pod&)>& counts);
// The claims to which the device is allocated.
std::vector<Ptr<ResourceClaim>> claims_with(const Store& store, const std::string& device);
// Nothing on a cordoned node.
Amounts free_room(const Store& store, const Node& node);

// As in Kueue, a deactivated Workload is charged no longer once its eviction is stored.
bool is_charged(const Workload& workload);
// The unfinished slice that this one adds to, for as long as this one is not admitted. Else null.
Ptr<Workload> predecessor_of(const Store& store, const Workload& workload);
// Whether the next slice of its job has been admitted.
bool is_replaced(const Store& store, const Workload& workload);
Usage charge_of(const Store& store, const Workload& workload);

// The ClusterQueues that count, by name.
using Quotas = std::map<std::string, ClusterQueue>;
// How much more of the flavor the queue may use, by its own limits and its cohort's. Negative past those.
Amounts headroom(const Store& store, const Quotas& quotas, const std::string& queue, const std::string& flavor);
// The name of the one that the Workload's LocalQueue leads to. Empty if that LocalQueue does not exist.
std::string cluster_queue_of(const Store& store, const Workload& workload);

// Whether the change makes that condition of a Workload true.
bool becomes(const Change& change, std::string_view condition);
// The UID of the Workload that a victim is told it was preempted for. Empty if that was a pod.
std::string preemptor_of(const Workload& victim);

// Null if it has none. Of an elastic Job, the slice that it runs or waits under.
Ptr<Workload> workload_of(const Store& store, const Job& job);
// The one that it was started under or, while it is gated, will be.
Ptr<Workload> workload_of(const Store& store, const Pod& pod);
// The Job or the pods that own it and still exist.
template <typename T>
std::vector<Ptr<T>> owners_of(const Store& store, const Object& object) {
  std::vector<Ptr<T>> owners = store.all<T>();
  std::erase_if(owners, [&](const Ptr<T>& owner) { return !object.is_owned_by(*owner); });
  return owners;
}
std::vector<Ptr<Pod>> pods_labelled(const Store& store, std::string_view label, std::string_view value);
// The live pods that were started under it, and have a place in it.
std::vector<Ptr<Pod>> pods_under(const Store& store, const Workload& workload);

}  // namespace berth::simulation
