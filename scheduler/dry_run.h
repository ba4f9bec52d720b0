#pragma once

#include <functional>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "scheduler/snapshot.h"

namespace berth::scheduler {

// Runs the daemon's cycles on a Snapshot, with nobody to carry their decisions out.
class DryRun {
 public:
  struct Estimate {
    std::optional<Time> start;
    // Set if the run gave up, with time limits still to come.
    std::optional<Time> not_before;
  };

  DryRun(Snapshot& snapshot, Time now) : snapshot_(snapshot), now_(now) {}

  // Runs until nothing is left to decide.
  void run();
  // After `run`: whether nothing is due to stop or to be tried again, so that `run_ahead` would admit nothing.
  bool is_at_rest() const;
  // Moves on through time until the Workload is admitted. Whatever is told to stop does so at once, all else runs to
  // its time limit, and nothing new arrives. A later call goes on from there.
  Estimate run_ahead(const api::ObjectKey& workload);
  // The bindings, pending pods and evictions so far, in the order in which they were decided.
  const Decisions& decisions() const { return decisions_; }
  // In the order of their admission.
  std::span<const api::ObjectKey> admitted() const { return admitted_; }

 private:
  std::optional<Time> next_change() const;
  void run_cycles(const std::function<bool()>& is_enough);
  bool remove_what_is_leaving();
  void remove(const cache::Ptr<api::Workload>& workload);

  Snapshot& snapshot_;
  Time now_;
  Decisions decisions_;
  std::vector<api::ObjectKey> admitted_;
  std::unordered_map<api::ObjectKey, Time> starts_;
  // Since `run` ended.
  std::int64_t admission_steps_ = 0;
};

}  // namespace berth::scheduler
