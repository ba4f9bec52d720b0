#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "simulator/input/object.h"

namespace berth::simulator {

// A value of `--annotate`.
struct QueueAnnotation {
  // From `[CLUSTERQUEUE:]KEY=VALUE`, or `[CLUSTERQUEUE:]KEY-` to remove it. A key without a domain is Berth's.
  // Throws InputError, also for an annotation that would have no effect on a ClusterQueue.
  static QueueAnnotation parse(std::string_view text);

  // Throws InputError if there is no such ClusterQueue, or nothing to remove.
  void apply_to(std::span<Object> objects) const;
  // Such as `berth.dev/order=short-first on vision`.
  std::string in_words() const;

  // Empty for all.
  Name queue;
  std::string key;
  // Empty to remove it.
  std::optional<std::string> value;
};

}  // namespace berth::simulator
