#include "controller/workloads/late_writes.h"

#include <algorithm>

namespace berth::controller {

std::optional<Duration> LateWrites::put_off(const api::ObjectKey& key, Duration patience) {
  const Instant now = loop_.now();
  if (burst_.end() <= now || patience == Duration{}) {
    forget(key);
    return std::nullopt;
  }
  Instant& deadline = deadlines_.try_emplace(key, Instant::max()).first->second;
  deadline = std::min(deadline, now + patience);
  if (deadline <= now) return std::nullopt;
  if (!end_of_burst_) await_end_of_burst();
  return std::chrono::ceil<Duration>(deadline - now);
}

void LateWrites::await_end_of_burst() {
  end_of_burst_ = loop_.after(std::chrono::ceil<Duration>(burst_.end() - loop_.now()), [this] {
    const Instant now = loop_.now();
    if (now < burst_.end()) return await_end_of_burst();
    end_of_burst_.reset();
    for (auto& [key, deadline] : deadlines_) {
      // The next burst may begin before the object's turn, and must not put the write off again.
      deadline = now;
      wake_(key);
    }
  });
}

}  // namespace berth::controller
