#pragma once

#include <functional>
#include <optional>

#include "scheduler/admission/admitter.h"
#include "scheduler/pods/batch.h"
#include "scheduler/snapshot.h"

namespace berth::scheduler {

// The daemon's scheduling cycles on a Replica, with nobody to carry their decisions out.
class DryRun {
 public:
  struct Estimate {
    std::optional<Time> start;
    // Set if it stopped looking, with time limits still to come.
    std::optional<Time> not_before;
  };

  DryRun(Snapshot& snapshot, Time now) : snapshot_(snapshot), admitter_(snapshot.config, Clock::Virtual), now_(now) {}

  // Until nothing is left to decide or, if it is given, until `enough`.
  void run(const std::function<bool()>& enough = {});
  // Moves on through time until the Workload is admitted. Whatever is told to stop does so at once, all else runs to
  // its time limit, and nothing new arrives.
  Estimate run_ahead(const api::ObjectKey& workload);

  // For pods, in the order in which they were made.
  const Decisions& decisions() const { return decisions_; }

 private:
  void decide(const std::function<bool()>& enough);
  bool admit(const std::function<bool()>& enough);
  bool place(void (Batch::*work)());
  bool clear_leavers();
  void remove(const cache::Ptr<api::Workload>& workload);

  Snapshot& snapshot_;
  Admitter admitter_;
  Time now_;
  Decisions decisions_;
  std::int64_t steps_ = 0;
};

}  // namespace berth::scheduler
