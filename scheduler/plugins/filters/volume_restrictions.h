#pragma once

#include <algorithm>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

class VolumeRestrictionFilter {
 public:
  static constexpr FilterReason disk_taken{"node(s) had no available disk", FilterReason::Preemption::MayHelp,
                                           ClusterEvent::RoomFreed};
  static constexpr FilterReason claim_taken{"node(s) were ruled out because another pod uses a ReadWriteOncePod claim",
                                            FilterReason::Preemption::MayHelp,
                                            ClusterEvent::RoomFreed | ClusterEvent::Storage};

  explicit VolumeRestrictionFilter(const CycleState& cycle) : cycle_(cycle) {}

  FilterStatus check(const NodeInfo& node) const {
    for (const api::Disk& disk : cycle_.pod.rules().disks) {
      if (is_taken(disk, node)) return &disk_taken;
    }
    for (const PodClaim& each : cycle_.claims) {
      const bool exclusive =
          each.claim != nullptr && (each.spec->access_modes & api::access_mode::read_write_once_pod) != 0;
      if (exclusive && cycle_.nodes.cluster().is_claim_in_use(each.claim->meta.key)) return &claim_taken;
    }
    return passes;
  }

 private:
  static bool is_taken(const api::Disk& disk, const NodeInfo& node) {
    return std::ranges::any_of(node.pods, [&](const api::PodPtr& pod) {
      return std::ranges::any_of(pod->rules().disks, [&](const api::Disk& used) { return disk.clashes_with(used); });
    });
  }

  const CycleState& cycle_;
};

}  // namespace berth::scheduler
