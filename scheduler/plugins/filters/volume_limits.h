#pragma once

#include <algorithm>
#include <unordered_set>

#include "scheduler/plugins/volume_claims.h"

namespace berth::scheduler {

// A CSI driver can attach only so many volumes to a node, and may ask that no pod goes where it is not installed.
class VolumeLimitFilter {
 public:
  static constexpr FilterReason at_limit{"node(s) exceed max volume count", FilterReason::Preemption::MayHelp,
                                         ClusterEvent::RoomFreed | ClusterEvent::Storage};
  static constexpr FilterReason no_driver{"node(s) lacked a CSI driver of the pod's volumes",
                                          FilterReason::Preemption::CannotHelp, ClusterEvent::Storage};

  explicit VolumeLimitFilter(const CycleState& cycle)
      : catalog_(cycle.nodes.catalog()), wanted_(attachments_of(cycle.pod, catalog_)) {}

  FilterStatus check(const NodeInfo& node) const {
    if (wanted_.empty()) return passes;
    const auto* csi = catalog_.find<api::CsiNode>(node.name);
    for (const Attachment& each : wanted_) {
      if (csi != nullptr && csi->drivers.contains(each.driver)) continue;
      const auto* driver = catalog_.find<api::CsiDriver>(each.driver);
      if (driver != nullptr && driver->must_be_installed) return &no_driver;
    }
    if (csi == nullptr) return passes;
    for (const auto& [driver, limit] : csi->drivers) {
      if (!limit || std::ranges::find(wanted_, driver, &Attachment::driver) == wanted_.end()) continue;
      Count count = attached(driver, node);
      const std::int64_t before = count.total();
      for (const Attachment& each : wanted_) count.add(each);
      if (count.total() > before && count.total() > *limit) return &at_limit;
    }
    return passes;
  }

 private:
  // The distinct volumes of one driver.
  struct Count {
    void add(const Attachment& each) {
      if (each.driver != driver) return;
      if (each.id.empty()) {
        ++unnamed;
      } else {
        named.insert(each.id);
      }
    }
    std::int64_t total() const { return std::ssize(named) + unnamed; }

    Name driver;
    std::unordered_set<Name> named;
    std::int64_t unnamed = 0;
  };

  Count attached(const Name& driver, const NodeInfo& node) const {
    Count count{.driver = driver};
    for (const api::PodPtr& pod : node.pods) {
      for (const Attachment& each : attachments_of(*pod, catalog_)) count.add(each);
    }
    for (const Name& name : catalog_.attached_to(node.name)) {
      const auto* volume = catalog_.find<api::PersistentVolume>(name);
      if (volume != nullptr && volume->disk) count.add({volume->disk->driver, volume->disk->id});
    }
    return count;
  }

  const cache::Catalog& catalog_;
  std::vector<Attachment> wanted_;
};

}  // namespace berth::scheduler
