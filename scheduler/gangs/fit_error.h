#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "scheduler/plugins/diagnosis.h"

namespace berth::scheduler {

// Why one attempt at a plan left a pod set without room.
struct PodSetFitError {
  static PodSetFitError refused(const cache::PodSetShape& set, const PreFilterError& refusal);
  // `how_many` is a clause such as "3 of 4 pods fit on the nodes". `diagnosis` is that of the next pod.
  static PodSetFitError short_of(const cache::PodSetShape& set, std::int64_t fitted, std::string_view how_many,
                                 const Diagnosis& diagnosis);

  // The same without a message, from a diagnosis without wording.
  static PodSetFitError unworded(const cache::PodSetShape& set, std::int64_t fitted, const Diagnosis& diagnosis);

  // For nodes that would hold no more than `most` of its pods even if they were empty.
  void mark_unresolvable(std::int64_t most);

  const cache::PodSetShape* set = nullptr;
  std::int64_t fitted = 0;
  std::string message;
  ClusterEvents retry_on;
  // Whether what happens on one node has no bearing on the others.
  bool node_by_node = false;
  bool unresolvable = false;
};

// Whether the pod's own rules let each node be judged by itself.
bool is_judged_node_by_node(const api::Pod& pod);

}  // namespace berth::scheduler
