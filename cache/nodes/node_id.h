#pragma once

#include <cstdint>

namespace berth::cache {

// An index into the cluster's nodes. It is used again once its node and that node's pods are gone.
using NodeId = std::uint32_t;

}  // namespace berth::cache
