#pragma once

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

class NodeAffinityFilter {
 public:
  static constexpr FilterReason unselected{"node(s) didn't match Pod's node affinity/selector"};

  explicit NodeAffinityFilter(const api::Pod& pod)
      : selector_(pod.node_selector), affinity_(pod.required_node_affinity()) {}

  FilterStatus check(const NodeInfo& node) const {
    const api::Labels& labels = node.node->meta.labels;
    const bool selected =
        api::has_all(labels, selector_) && (affinity_ == nullptr || affinity_->matches(node.name, labels));
    return selected ? passes : &unselected;
  }

 private:
  const api::Labels& selector_;
  const api::NodeSelector* affinity_;
};

}  // namespace berth::scheduler
