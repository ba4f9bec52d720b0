#pragma once

#include <functional>
#include <map>

#include "cache/pending/pending_queue.h"

namespace berth::cache {

// A ClusterQueue's waiting lines. There is one, unless its LocalQueues are served by their past usage: then each has
// its own, and the one that has used least goes first.
class PendingByLocalQueue {
 public:
  using UsageOf = std::function<double(const api::ObjectKey& lane)>;

  void add(WorkloadInfo& entry) { lines_[entry.accounting.queued.value().local_queue].add(entry); }
  void remove(WorkloadInfo& entry);
  // For an entry that stands in one.
  PendingQueue& line_of(const WorkloadInfo& entry) { return lines_.at(entry.accounting.queued.value().local_queue); }

  // The Workload to try next, or null. If `strict`, nobody passes a parked Workload.
  WorkloadInfo* head(bool strict, const PendingQueue::HopeTest& has_hope, const UsageOf& usage_of);
  // The first of all, parked or not. Null if nobody waits.
  WorkloadInfo* first(const UsageOf& usage_of);

  // Calls `visit` for every line, and returns whether it returned true for any.
  bool for_any(const std::function<bool(PendingQueue&)>& visit);
  bool empty() const { return lines_.empty(); }

 private:
  WorkloadInfo* soonest(const std::function<WorkloadInfo*(PendingQueue&)>& pick, const UsageOf& usage_of);

  std::map<api::ObjectKey, PendingQueue> lines_;
};

}  // namespace berth::cache
