#pragma once

#include "cache/devices/allocator.h"

namespace berth::cache {

// The allocation that gives a claim these devices for a pod on this node.
api::Allocation allocation_of(const api::DeviceClaim& claim, std::span<const DeviceUse> devices, const Name& node);

}  // namespace berth::cache
