#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "api/kueue/daily_usage.h"
#include "api/kueue/workload.h"
#include "cache/quota/catalog.h"

namespace berth::lifecycle {

// Adds up the quota that Workloads hold while they are admitted, day by day. A time that is earlier than one given
// before counts as that one.
class UsageMeter {
 public:
  // The size past which a day's object takes no new namespaces, and then no new queues or flavors.
  static constexpr std::size_t roomy_bytes = 384U << 10U;
  static constexpr std::size_t full_bytes = 512U << 10U;

  // A tally since this meter began.
  struct Counter {
    api::DailyUsage::Tally tally;
    Time until;
  };

  // Carries on from the latest stored day. The conditions of the `workloads` say what has started and finished since.
  UsageMeter(std::optional<api::DailyUsage> latest, std::span<const cache::Ptr<api::Workload>> workloads, Time now);

  // Returns whether the change bears on usage. A null `before` means added, and a null `after` deleted.
  bool follow(const api::Workload* before, const api::Workload* after, Time now);

  // Both bring every tally up to `now`.
  const api::DailyUsage& today(Time now);
  // A counter is dropped once it has stood still for a whole day.
  const std::map<api::UsageKey, Counter>& counters(Time now);

  // The days that have ended since the last call, if anything was used on them.
  std::vector<api::DailyUsage> take_past_days() { return std::exchange(past_days_, {}); }
  // A bound on the size of today's object.
  std::size_t bytes() const { return bytes_; }

 private:
  void replay(std::span<const cache::Ptr<api::Workload>> workloads, Time from, Time now);
  void change_rates(const api::Workload& workload, int sign);
  void count_as_lost(const api::Workload& workload);
  void advance_to(Time now);
  void settle(const api::UsageKey& key, Counter& counter);
  void settle_all();
  api::DailyUsage::Tally& tally_of(api::UsageKey key);

  Time now_;
  api::DailyUsage today_;
  std::size_t bytes_ = 0;
  std::vector<api::DailyUsage> past_days_;
  std::map<api::UsageKey, Counter> counters_;
};

}  // namespace berth::lifecycle
