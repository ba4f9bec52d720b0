#include "cache/pending/pending_by_local_queue.h"

#include <tuple>

namespace berth::cache {

void PendingByLocalQueue::remove(WorkloadInfo& entry) {
  const auto line = lines_.find(entry.accounting.queued.value().local_queue);
  line->second.remove(entry);
  if (line->second.empty()) lines_.erase(line);
}

WorkloadInfo* PendingByLocalQueue::head(bool strict, const PendingQueue::HopeTest& has_hope, const UsageOf& usage_of) {
  if (!strict) return soonest([&](PendingQueue& line) { return line.head(false, has_hope); }, usage_of);
  const WorkloadInfo* front = first(usage_of);
  return front == nullptr ? nullptr : line_of(*front).head(true, has_hope);
}

WorkloadInfo* PendingByLocalQueue::first(const UsageOf& usage_of) {
  return soonest([](const PendingQueue& line) { return &line.first(); }, usage_of);
}

WorkloadInfo* PendingByLocalQueue::soonest(const std::function<WorkloadInfo*(PendingQueue&)>& pick,
                                           const UsageOf& usage_of) {
  WorkloadInfo* best = nullptr;
  double least = 0;
  for (auto& [lane, line] : lines_) {
    WorkloadInfo* entry = pick(line);
    if (entry == nullptr) continue;
    const double usage = lines_.size() == 1 ? 0 : usage_of(lane);
    if (best == nullptr || std::tie(usage, entry->accounting.order) < std::tie(least, best->accounting.order)) {
      best = entry;
      least = usage;
    }
  }
  return best;
}

bool PendingByLocalQueue::for_any(const std::function<bool(PendingQueue&)>& visit) {
  bool any = false;
  for (auto& [lane, line] : lines_) any |= visit(line);
  return any;
}

}  // namespace berth::cache
