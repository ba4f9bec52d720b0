#include "test/support/fake_cluster.h"

#include <algorithm>
#include <functional>
#include <random>
#include <vector>

namespace berth::test {

FakeCluster::FakeCluster(config::Configuration configuration, scheduler::Clock clock)
    : config(std::move(configuration)), scheduler(config, clock) {}

FakeCluster::~FakeCluster() = default;

void FakeCluster::inform(const cache::Ptr<api::Node>& before, const cache::Ptr<api::Node>& after) {
  after ? nodes.set_node(after) : nodes.remove_node(before->meta.key.name);
}

void FakeCluster::inform(const api::PodPtr& before, const api::PodPtr& after) {
  nodes.count_pod(before.get(), after.get());
  after ? nodes.set_pod(after) : nodes.remove_pod(before->meta.key);
}

void FakeCluster::inform(const cache::Ptr<api::Workload>& before, const cache::Ptr<api::Workload>& after) {
  scheduler.edit_workload((after ? after : before)->meta.key, now,
                          [&](cache::QueueState& state) { state.update(before, after); });
}

void FakeCluster::restart_from(const FakeCluster& other, unsigned seed) {
  now = other.now;
  std::vector<std::function<void()>> events;
  const auto list = [&](const auto& store) {
    for (const auto& named : store) events.emplace_back([this, &named] { put(named.second); });
  };
  std::apply([&](const auto&... store) { (list(store), ...); }, other.stores_);
  std::ranges::shuffle(events, std::mt19937(seed));
  for (const auto& event : events) event();
}

void FakeCluster::put_manifest(const api::Kind& kind, const api::ObjectKey& key, std::string text) {
  manifests[kind.collection_path()][key] = std::move(text);
}

const std::string& FakeCluster::manifest(const api::Kind& kind, const api::ObjectKey& key) const {
  return manifests.at(kind.collection_path()).at(key);
}

void FakeCluster::run_cycles(const scheduler::Scheduler::Sink& sink, int most_cycles) {
  const scheduler::Now clocks{now, Instant{now.time_since_epoch()}};
  for (int cycles = 0; scheduler.cycle(clocks, sink).pace != scheduler::CycleResult::Pace::Idle; ++cycles) {
    if (cycles > most_cycles) throw std::runtime_error("the Scheduler never rests");
  }
}

const cache::WorkloadInfo& FakeCluster::entry(const Name& workload) const {
  const auto found = workloads.find(workload);
  if (found == workloads.end()) throw std::out_of_range("no Workload " + workload.string());
  return *queues.find(found->second->meta.key);
}

lifecycle::WorkloadProgress FakeCluster::progress_of(const Name& workload, const lifecycle::JobReport* job,
                                                     const std::string& room_lost) const {
  return lifecycle::next_status({.entry = entry(workload),
                                 .catalog = queues.catalog(),
                                 .config = config,
                                 .now = now,
                                 .job = job,
                                 .room_lost = room_lost});
}

bool FakeCluster::store_next_status(const Name& workload, const lifecycle::JobReport* job) {
  lifecycle::WorkloadProgress progress = progress_of(workload, job);
  const bool shrinks = progress.action == lifecycle::WorkloadProgress::Action::Shrink;
  if (!shrinks && progress.status == workloads.at(workload)->status) return false;
  api::Workload next = *workloads.at(workload);
  next.status = std::move(progress.status);
  if (shrinks) {
    next.pod_sets.front().count = progress.kept_pods;
    ++next.meta.generation;
  }
  put(shared(std::move(next)));
  return true;
}

}  // namespace berth::test
