#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/kueue/conditions.h"
#include "api/meta.h"

namespace berth::api {

// Nodes that are kept for some ClusterQueues, or for nobody, at a set time.
struct Reservation {
  static constexpr Kind kind{"berth.dev/v1", "Reservation", "reservations"};
  // A spec that cannot be read goes into `problem`, so that the status can say so.
  static Reservation decode(Json json);

  struct Spec {
    // `maintenance`, or such as `ClusterQueue vision, speech`.
    std::string owners() const;
    Time end() const { return start + duration; }
    bool operator==(const Spec&) const = default;

    Time start{};
    Duration duration{};
    // From this long before the start, the nodes take no work that lacks a time limit.
    Duration lead_time = std::chrono::hours{24};
    LabelSelector node_selector;
    // Empty for all that match.
    std::optional<std::int32_t> nodes;
    // None makes it a maintenance window.
    std::vector<Name> cluster_queues;
    Name problem;
  };

  struct Status {
    // The generation of the spec that the status is about. Zero if there is no status.
    std::int64_t observed_generation() const {
      return conditions.begin() == conditions.end() ? 0 : conditions.begin()->observed_generation;
    }
    bool operator==(const Status&) const = default;

    // In the order of their names.
    std::vector<Name> nodes;
    Conditions conditions;
  };

  ObjectMeta meta;
  Spec spec;
  Status status;
  // Only for `simulate`: the start on its clock, which replaces that of the spec.
  std::optional<Duration> simulated_start{};
};

}  // namespace berth::api
