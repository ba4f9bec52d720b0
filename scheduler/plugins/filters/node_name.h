#pragma once

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// For templates that set `nodeName`. A real pod with that field is bound already.
class NodeNameFilter {
 public:
  static constexpr FilterReason other_node{"node(s) didn't match the requested node name"};

  explicit NodeNameFilter(const api::Pod& pod) : wanted_(pod.node_name) {}

  FilterStatus check(const NodeInfo& node) const {
    return wanted_.empty() || wanted_ == node.name ? passes : &other_node;
  }

 private:
  const Name& wanted_;
};

}  // namespace berth::scheduler
