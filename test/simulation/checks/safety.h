#pragma once

#include <set>
#include <string>

#include "test/simulation/checks/accounts.h"

namespace berth::simulation {

// What must hold after every change, whatever the faults: nothing runs beyond room, or beyond or outside quota.
// Throws Violation.
class Safety {
 public:
  explicit Safety(const Store& store) : store_(store) {}

  void check(const Change& change);

 private:
  void note_quota(const ClusterQueue& queue);
  void check_quota(const Workload* was, const Workload& now) const;
  void check_single(const Workload& workload) const;
  void check_binding(const Pod& pod) const;
  void check_covered(const Job& job) const;
  void check_covered(const Pod& pod) const;
  void check_queued(const Pod& pod) const;
  void check_size(const Pod& pod) const;

  const Store& store_;
  // The most that each has ever had. Berth may not have heard yet that a quota has shrunk or gone.
  Quotas quotas_;
  // The UIDs of the Jobs that a user has resumed or resized, and Berth has not started since.
  std::set<std::string> unruly_;
};

}  // namespace berth::simulation
