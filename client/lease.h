#pragma once

#include <optional>
#include <string>

#include "api/meta.h"
#include "base/json.h"

namespace berth::client {

struct Lease {
  static constexpr api::Kind kind{"coordination.k8s.io/v1", "Lease", "leases"};

  static Lease decode(Json json) {
    const Json spec = json["spec"];
    return {.meta = api::decode_meta(json),
            .holder = spec["holderIdentity"].string(),
            .duration = std::chrono::seconds{spec["leaseDurationSeconds"].int32()},
            .renewed = spec["renewTime"].time(),
            .transitions = spec["leaseTransitions"].int32()};
  }

  api::ObjectMeta meta;
  // Empty once it has been given up.
  std::string holder;
  Duration duration{};
  // By the holder's clock.
  std::optional<Time> renewed;
  std::int32_t transitions = 0;
};

}  // namespace berth::client
