#pragma once

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

class HostPortFilter {
 public:
  static constexpr Reason taken{"node(s) didn't have free ports for the requested pod ports",
                                Reason::Preemption::MayHelp, Change::RoomFreed};

  explicit HostPortFilter(const api::Pod& pod) : wanted_(pod.rules().ports) {}

  Rejection check(const NodeInfo& node) const {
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
