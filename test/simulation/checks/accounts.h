#pragma once

// What is in use and what is free, worked out afresh from the stored objects.

#include <functional>
#include <map>
#include <string>

#include "test/simulation/server/store.h"

namespace berth::simulation {

// Of the pods that have not ended, terminating ones included.
int cpus_on(const Store& store, const Node& node, const std::function<bool(const Pod&)>& counts);
// None on a cordoned node.
int free_cpus(const Store& store, const Node& node);

// As in Kueue, a deactivated Workload is charged no longer once its eviction is stored.
bool is_charged(const Workload& workload);
Usage charge_of(const Workload& workload);

// The ClusterQueues that count, by name.
using Quotas = std::map<std::string, ClusterQueue>;
// How many more CPUs of the flavor the queue may use, by its own limits and its cohort's. Negative past those.
int headroom(const Store& store, const Quotas& quotas, const std::string& queue, const std::string& flavor);

// Null if it has none.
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
// The live pods that were started under it.
std::vector<Ptr<Pod>> pods_under(const Store& store, const Workload& workload);

}  // namespace berth::simulation
