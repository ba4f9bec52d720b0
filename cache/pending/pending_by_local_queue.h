#pragma once

#include <functional>
#include <map>

#include "cache/pending/pending_queue.h"

namespace berth::cache {

// A ClusterQueue's waiting lines. There is one, unless its LocalQueues are served by their past usage: then each has
// its own, and the one that has used least goes first.
class Lanes {
 public:
  using UsageOf = std::function<double(const api::ObjectKey& lane)>;

  void add(WorkloadEntry& entry) { lines_[entry.filing.place.value().lane].add(entry); }
  void remove(WorkloadEntry& entry);
  // For an entry that stands in one.
  WaitingLine& line_of(const WorkloadEntry& entry) { return lines_.at(entry.filing.place.value().lane); }

  // The Workload to try next, or null. If `strict`, nobody passes a parked Workload.
  WorkloadEntry* head(bool strict, const WaitingLine::HopeTest& has_hope, const UsageOf& usage_of);
  // The first of all, parked or not. Null if nobody waits.
  WorkloadEntry* first(const UsageOf& usage_of);

  // Calls `visit` for every line, and returns whether it returned true for any.
  bool for_any(const std::function<bool(WaitingLine&)>& visit);
  bool empty() const { return lines_.empty(); }

 private:
  WorkloadEntry* soonest(const std::function<WorkloadEntry*(WaitingLine&)>& pick, const UsageOf& usage_of);

  std::map<api::ObjectKey, WaitingLine> lines_;
};

}  // namespace berth::cache
