#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "scheduler/plugins/diagnosis.h"

namespace berth::scheduler {

// Why one attempt at a plan left a pod set without room.
struct PodSetFitError {
  static PodSetFitError refused(const cache::PodSetShape& set, const PreFilterError& refusal);
  // Completes `cause` with the pod set, its counts, and the `diagnosis` of the first pod that did not fit.
  static PodSetFitError short_of(const cache::PodSetShape& set, std::int64_t fitted, cache::Cause cause,
                                 const Diagnosis& diagnosis);

  // Like `short_of` but without a cause, for a diagnosis made with Wording::None.
  static PodSetFitError unworded(const cache::PodSetShape& set, std::int64_t fitted, const Diagnosis& diagnosis);

  // Records that the nodes have room for only `most` of the pods, whatever their spread.
  void mark_short_of_room(std::int64_t most);
  // Records that even empty nodes would hold only `most` of the pods.
  void mark_unresolvable(std::int64_t most);

  const cache::PodSetShape* set = nullptr;
  std::int64_t fitted = 0;
  cache::Cause cause;
  ClusterEvents retry_on;
  // Whether a change to one node has no bearing on whether the pods fit on the others.
  bool node_by_node = false;
  // Whether that is so as long as the pods that their affinity and spread select stay as they are.
  bool node_by_node_but_for_selected = false;
  bool unresolvable = false;
};

// Whether the pod's own rules let each node be judged by itself.
bool is_judged_node_by_node(const api::Pod& pod);

}  // namespace berth::scheduler
