#pragma once

#include <map>
#include <set>
#include <vector>

#include "cache/context.h"
#include "simulator/result.h"

namespace berth::simulator {

// What each ClusterQueue uses over time.
class UsageLog {
 public:
  explicit UsageLog(const cache::QueueState& queues);

  void touch(const Name& queue) { touched_.insert(queue); }
  // Notes what the touched queues use now. A later note for the same moment replaces this one.
  void note(Duration now);
  // Without their totals.
  std::vector<QueueOutcome> close(Duration end) &&;

 private:
  const cache::QueueState& queues_;
  std::map<Name, QueueOutcome> logs_;
  std::set<Name> touched_;
};

}  // namespace berth::simulator
