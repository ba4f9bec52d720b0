#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "cache/nodes/scheduler_cache.h"
#include "scheduler/framework/decisions.h"
#include "simulator/result.h"

namespace berth::simulator {

// The pods of each piece of work, by its number. It does what the jobs' controllers and the API server would.
class SimulatedPods {
 public:
  explicit SimulatedPods(cache::NodeState& nodes) : nodes_(nodes) {}

  // Puts the residents on their nodes, and in the scheduling queue as many more pods as it takes to have all the
  // `wanted`. Pods that state no lifetime get the `usual` one.
  void create(std::size_t work, const Name& name, std::span<const cache::PodSetShape> wanted,
              std::span<const api::PodPtr> residents, api::Lifetime usual);
  // The work's pods are gone at once.
  void remove(std::size_t work);
  // Returns whose pod it is.
  std::size_t bind(const scheduler::Binding& binding, Time now);
  void note(const scheduler::PendingPod& notice);

  bool exist_for(std::size_t work) const { return pods_.contains(work); }
  bool are_all_bound(std::size_t work) const { return pods_.at(work).unbound == 0; }
  // Empty for a pod that is gone.
  std::optional<std::size_t> owner_of(const api::Pod& pod) const;
  std::vector<Run::PodOnNode> pods_on_nodes(std::size_t work) const;
  // For work that has pods without a node.
  std::string why_unbound(std::size_t work) const;

 private:
  struct JobPods {
    std::vector<api::PodPtr> pods;
    std::size_t unbound = 0;
    // Null until one of the pods has been tried.
    cache::PendingReasonPtr last_reason;
  };
  struct PodSlot {
    std::size_t work = 0;
    std::size_t position = 0;
  };

  cache::NodeState& nodes_;
  std::unordered_map<std::size_t, JobPods> pods_;
  std::unordered_map<api::ObjectKey, PodSlot> members_;
  std::int64_t created_ = 0;
};

}  // namespace berth::simulator
