#pragma once

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

class CordonFilter {
 public:
  static constexpr FilterReason cordoned{"node(s) were unschedulable"};

  explicit CordonFilter(const api::Pod& pod) : tolerated_(api::is_tolerated(taint, pod.tolerations)) {}

  FilterStatus check(const NodeInfo& node) const {
    return node.node->unschedulable && !tolerated_ ? &cordoned : passes;
  }

 private:
  static inline const api::Taint taint{.key = "node.kubernetes.io/unschedulable"};

  bool tolerated_;
};

}  // namespace berth::scheduler
