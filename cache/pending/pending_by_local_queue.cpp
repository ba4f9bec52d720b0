#include "cache/pending/pending_by_local_queue.h"

#include <tuple>

namespace berth::cache {

void Lanes::remove(WorkloadEntry& entry) {
  const auto line = lines_.find(entry.filing.place.value().lane);
  line->second.remove(entry);
  if (line->second.empty()) lines_.erase(line);
}

WorkloadEntry* Lanes::head(bool strict, const WaitingLine::HopeTest& has_hope, const UsageOf& usage_of) {
  if (!strict) return soonest([&](WaitingLine& line) { return line.head(false, has_hope); }, usage_of);
  const WorkloadEntry* front = first(usage_of);
  return front == nullptr ? nullptr : line_of(*front).head(true, has_hope);
}

WorkloadEntry* Lanes::first(const UsageOf& usage_of) {
  return soonest([](const WaitingLine& line) { return &line.first(); }, usage_of);
}

WorkloadEntry* Lanes::soonest(const std::function<WorkloadEntry*(WaitingLine&)>& pick, const UsageOf& usage_of) {
  WorkloadEntry* best = nullptr;
  double least = 0;
  for (auto& [lane, line] : lines_) {
    WorkloadEntry* entry = pick(line);
    if (entry == nullptr) continue;
    const double usage = lines_.size() == 1 ? 0 : usage_of(lane);
    if (best == nullptr || std::tie(usage, entry->filing.rank) < std::tie(least, best->filing.rank)) {
      best = entry;
      least = usage;
    }
  }
  return best;
}

bool Lanes::for_any(const std::function<bool(WaitingLine&)>& visit) {
  bool any = false;
  for (auto& [lane, line] : lines_) any |= visit(line);
  return any;
}

}  // namespace berth::cache
