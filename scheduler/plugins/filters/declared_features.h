#pragma once

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// A kubelet fails a pod that needs a feature which it lacks.
class DeclaredFeatureFilter {
 public:
  static constexpr FilterReason lacking{"node(s) didn't match Pod's required features"};

  explicit DeclaredFeatureFilter(const api::Pod& pod) : needed_(pod.rules().features) {}

  FilterStatus check(const NodeInfo& node) const {
    return (node.node->features & needed_) == needed_ ? passes : &lacking;
  }

 private:
  api::DeclaredFeatures needed_;
};

}  // namespace berth::scheduler
