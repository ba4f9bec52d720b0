#pragma once

#include "scheduler/plugins/diagnosis.h"

namespace berth::scheduler {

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

}  // namespace berth::scheduler
