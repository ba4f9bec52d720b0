#pragma once

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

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

}  // namespace berth::scheduler
