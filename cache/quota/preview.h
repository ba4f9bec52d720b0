#pragma once

#include <cstddef>
#include <memory>

#include "api/kueue/pod_changes.h"

namespace berth::cache {

// What dry runs have shown of the pods that a Workload's templates would become. Empty where nothing is changed, or
// nothing could be learnt.
struct Preview {
  bool is_refused() const { return !refusal.empty() && !on_trial; }
  // Zero for an empty one.
  std::size_t hash() const {
    std::size_t hash = refusal.hash() + (on_trial ? 1 : 0);
    for (const auto& [pod_set, each] : changes) hash = mix_hash(mix_hash(hash, pod_set.hash()), each.hash());
    return hash;
  }

  // By pod set.
  NameMap<api::PodChanges> changes;
  // The first pod set whose pods the API server would refuse, and its own words.
  Name refused_pod_set;
  Name refusal;
  // A dry run is a guess too: a policy may take from a controller what it refuses from Berth. So now and then a refused
  // Workload may be admitted all the same, to free room only, for the real pods to decide.
  bool on_trial = false;
};

using PreviewPtr = std::shared_ptr<const Preview>;

}  // namespace berth::cache
