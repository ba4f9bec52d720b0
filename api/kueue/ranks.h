#pragma once

#include <cstdint>
#include <optional>

#include "base/name.h"

namespace berth::api {

// The labels by which an operator numbers the pods of one pod set. Any may be empty.
struct Ranks {
  Name pod_index_label;
  // For pods that come in equal groups, such as the Jobs of a JobSet.
  Name sub_group_index_label;
  std::optional<std::int32_t> sub_group_count;
};

}  // namespace berth::api
