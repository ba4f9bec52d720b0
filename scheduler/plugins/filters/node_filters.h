// The filters that compare a pod with one node's own fields, and need no state.
#pragma once

#include "scheduler/plugins/diagnosis.h"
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

class TaintFilter {
 public:
  static constexpr FilterReason tainted{"node(s) had untolerated taint(s)"};

  explicit TaintFilter(const api::Pod& pod) : tolerations_(pod.tolerations) {}

  FilterStatus check(const NodeInfo& node) const { return repelling(node) == nullptr ? passes : &tainted; }
  void explain(const NodeInfo& node, Diagnosis& diagnosis) const { diagnosis.add(tainted, repelling(node)->key); }

 private:
  const api::Taint* repelling(const NodeInfo& node) const {
    return api::first_repelling(node.node->taints, tolerations_);
  }

  std::span<const api::Toleration> tolerations_;
};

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

class HostPortFilter {
 public:
  static constexpr FilterReason taken{"node(s) didn't have free ports for the requested pod ports",
                                      FilterReason::Preemption::MayHelp, ClusterEvent::RoomFreed};

  explicit HostPortFilter(const api::Pod& pod) : wanted_(pod.rules().ports) {}

  FilterStatus check(const NodeInfo& node) const {
    for (const api::HostPort& wanted : wanted_) {
      for (const api::HostPort& used : node.ports) {
        if (wanted.clashes_with(used)) return &taken;
      }
    }
    return passes;
  }

 private:
  std::span<const api::HostPort> wanted_;
};

// Rejects a node with a pod that Berth cannot read, since the room left beside that pod is unknown.
class UnreadablePodFilter {
 public:
  static constexpr FilterReason closed{"node(s) had a pod that Berth cannot read", FilterReason::Preemption::CannotHelp,
                                       ClusterEvent::RoomFreed};

  explicit UnreadablePodFilter(const api::Pod& /*pod*/) {}

  static FilterStatus check(const NodeInfo& node) { return node.unreadable_pods == 0 ? passes : &closed; }
};

}  // namespace berth::scheduler
