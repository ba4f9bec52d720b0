#pragma once

// Which pods and child jobs a Workload's quota covers. Anyone may write an owner reference or copy an annotation, so
// neither proves that an object is covered.

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/kinds/job.h"

namespace berth::lifecycle {

// The kinds, besides Pod, of the objects that this kind's operator makes to run its pod sets. Empty for a kind that is
// not built in, and for AppWrapper, which may make any.
std::optional<std::vector<std::string_view>> child_kinds_of(const api::Kind& kind);

// The requests of one pod, before any LimitRange or webhook adds to them.
api::Resources requests_of(const api::PodTemplate& pod);

// The requests of many pods, with their number under `pods`.
class Footprint {
 public:
  Footprint() = default;
  // A job that has ended or is deleted has an empty footprint.
  explicit Footprint(const api::Job& job);
  explicit Footprint(const api::Workload& workload);

  void add(const Footprint& other, int times = 1);
  bool fits_in(const Footprint& whole) const;
  bool empty() const { return totals_.empty(); }
  bool operator==(const Footprint&) const = default;

 private:
  void add_pods(const api::PodTemplate& pod, std::int32_t count);
  void add(const Name& resource, api::Total amount);

  // No entry is zero.
  NameMap<api::Total> totals_;
};

// Whether a Workload of that size counts `child`, after those of its siblings that come first: the running before the
// suspended, and then the older. A sibling with the child's name is the child itself, or the job that it replaces.
bool counts_child(const Footprint& workload, const api::Job& child, std::vector<const api::Job*> siblings);

// How many pods of the pod set may run now. Partial admission and reclaimable pods make that fewer than its count.
std::int32_t places_in(const api::Workload& workload, const api::PodSet& pod_set);

// Whether some quota limits the resource.
using HasQuota = std::function<bool(const Name& resource)>;

// A device, such as a GPU, of which the pod asks more than its pod set does. Empty if there is none. Other resources
// are not compared, since sidecars add to those.
Name surplus_device(const api::Pod& pod, const api::PodSet& pod_set, const HasQuota& has_quota);

struct UncountedPod {
  api::PodPtr pod;
  std::string why;
  // False for a pod that only exceeds the number still needed: the pod that it replaces may have ended already.
  bool must_stop = true;
  // The pod's elastic job has just got smaller, and its own controller is to choose which pods go.
  bool is_left_to_its_job = false;
};

// The pods that the Workload does not count. `pods` are the live pods that name it, in the order of their arrival. Pods
// that name their pod set are counted first, and then bound pods.
std::vector<UncountedPod> uncounted_pods(const api::Workload& workload, std::span<const api::PodPtr> pods,
                                         const HasQuota& has_quota);

}  // namespace berth::lifecycle
