#pragma once

#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

#include "cache/watched_kinds.h"
#include "lifecycle/workload/workload_progress.h"
#include "scheduler/scheduler.h"
#include "test/support/scraps.h"

namespace berth::test {

template <typename Object>
cache::Ptr<Object> shared(Object object) {
  return std::make_shared<const Object>(std::move(object));
}

// A cluster in memory, around the real Scheduler. The cluster stands for the API server and the informers: it stores
// objects, and hands each change to the Scheduler at once. A fixture derives from it to add what one subject needs.
class FakeCluster {
 public:
  // Only pods may share a name across namespaces. Tests find the other objects by name alone.
  template <typename Object>
  using Key = std::conditional_t<std::is_same_v<Object, api::Pod>, api::ObjectKey, Name>;
  template <typename Object>
  using Store = std::map<Key<Object>, cache::Ptr<Object>>;
  // JSON text, by the path of the collection in all namespaces.
  using Manifests = std::map<std::string, std::map<api::ObjectKey, std::string>>;

 private:
  decltype(std::tuple_cat(cache::QueueKinds::Tuple<Store>(), cache::PlacementKinds::Tuple<Store>(),
                          cache::DeviceKinds::Tuple<Store>(),
                          cache::KindList<api::Node, api::Pod, api::Workload>::Tuple<Store>())) stores_;

 public:
  explicit FakeCluster(config::Configuration configuration = {}, scheduler::Clock clock = scheduler::Clock::Real);
  FakeCluster(const FakeCluster&) = delete;
  FakeCluster& operator=(const FakeCluster&) = delete;
  ~FakeCluster();

  template <typename Object>
  const Store<Object>& all() const {
    return std::get<Store<Object>>(stores_);
  }
  // Creates the object, or replaces it.
  template <typename Object>
  void put(const cache::Ptr<Object>& object) {
    cache::Ptr<Object>& stored = std::get<Store<Object>>(stores_)[key_in_store(*object)];
    if (stored && stored->meta.key != object->meta.key)
      throw std::logic_error("another namespace has the name of " + object->meta.key.string());
    inform(std::exchange(stored, object), object);
  }
  // The same from two scraps: the members of the object's metadata, and its other members.
  template <typename Object>
  void put_json(const std::string& metadata, const std::string& members) {
    put(shared(Object::decode(parse("{'metadata':{" + metadata + "}," + members + "}"))));
  }
  // Does nothing if there is no such object.
  template <typename Object>
  void erase(const Key<Object>& key) {
    if (const auto stored = std::get<Store<Object>>(stores_).extract(key))
      inform(stored.mapped(), cache::Ptr<Object>());
  }
  // Lists the other cluster's objects as a new process would, in an order that `seed` gives.
  void restart_from(const FakeCluster& other, unsigned seed);

  // Stores an object for code that fetches JSON from the API server. The Scheduler does not see it.
  void put_manifest(const api::Kind& kind, const api::ObjectKey& key, std::string text);
  const std::string& manifest(const api::Kind& kind, const api::ObjectKey& key) const;

  // Runs scheduling cycles until the Scheduler is idle. Throws after `most_cycles`.
  void run_cycles(const scheduler::Scheduler::Sink& sink, int most_cycles = 20'000);
  scheduler::SchedulingContext scheduling_context() { return scheduler.scheduling_context(queues, nodes, now); }

  // These throw if there is no such Workload.
  const cache::WorkloadInfo& entry(const Name& workload) const;
  // What the Workload's reconciler would store now. `job` is null unless Berth runs the Workload's job.
  lifecycle::WorkloadProgress progress_of(const Name& workload, const lifecycle::JobReport* job,
                                          const std::string& room_lost = {}) const;
  // Stores the status of that progress, and returns whether it is new.
  bool store_next_status(const Name& workload, const lifecycle::JobReport* job);

  config::Configuration config;
  Time now{std::chrono::hours{1}};
  scheduler::Scheduler scheduler;
  cache::QueueState& queues = scheduler.context().unguarded();
  cache::NodeState& nodes = scheduler.cache().unguarded();
  const scheduler::HoldLedger& holds = scheduling_context().holds;

  const Store<api::ClusterQueue>& cluster_queues = all<api::ClusterQueue>();
  const Store<api::Cohort>& cohorts = all<api::Cohort>();
  const Store<api::Workload>& workloads = all<api::Workload>();
  Manifests manifests;

 private:
  static const Name& key_in_store(const auto& object) { return object.meta.key.name; }
  static const api::ObjectKey& key_in_store(const api::Pod& pod) { return pod.meta.key; }

  // A null `before` means added, and a null `after` deleted.
  template <typename Object>
  void inform(const cache::Ptr<Object>& before, const cache::Ptr<Object>& after) {
    if constexpr (cache::QueueKinds::contains<Object>) {
      scheduler.edit_queues([&](cache::QueueState& state) { state.update(before, after); });
    } else if constexpr (cache::DeviceKinds::contains<Object>) {
      scheduler.update_devices(before, after);
    } else {
      nodes.set_object((after ? after : before)->meta.key, after);
    }
  }
  void inform(const cache::Ptr<api::Node>& before, const cache::Ptr<api::Node>& after);
  void inform(const api::PodPtr& before, const api::PodPtr& after);
  void inform(const cache::Ptr<api::Workload>& before, const cache::Ptr<api::Workload>& after);
};

}  // namespace berth::test
