#pragma once

#include <chrono>
#include <map>
#include <string>

#include "api/meta.h"
#include "api/resources.h"

namespace berth::api {

struct UsageKey {
  Name cluster_queue;
  Name ns;
  Name flavor;
  Name resource;

  auto operator<=>(const UsageKey&) const = default;
};

// The usage of admitted Workloads on one day, which is the object's name. Each tally runs on at its rate after `until`,
// so the object is right without another write for as long as no Workload starts or stops.
struct DailyUsage {
  // In seconds of one core, byte or piece.
  struct Tally {
    double used = 0;
    // The whole length of the runs that an eviction ended on this day.
    double lost = 0;
    // The amount in use at `until`.
    Total rate = 0;

    bool operator==(const Tally&) const = default;
  };

  static constexpr Kind kind{"berth.dev/v1", "DailyUsage", "dailyusages"};
  static constexpr std::chrono::days kept_for{400};
  // Takes the place of the names that a full object has no room for.
  static inline const Name other = "(other)";

  static DailyUsage decode(Json json);
  // Label selectors.
  static std::string days_from(Day first);
  static std::string days_before(Day first);

  // The whole object, for a server-side apply.
  std::string encode() const;
  bool operator==(const DailyUsage&) const = default;

  Day day;
  Time until;
  std::map<UsageKey, Tally> tallies;
};

}  // namespace berth::api
