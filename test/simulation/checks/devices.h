// The rules for a cluster whose GPUs are DRA devices. Each check throws Violation.
#pragma once

#include "test/simulation/server/store.h"

namespace berth::simulation {

// After every change: a pod that Berth binds has its devices, on its node, and to itself.
void check_devices(const Store& store, const Change& change);

// At rest: only a pod that is on a node has devices.
void check_no_device_is_stranded(const Store& store);

}  // namespace berth::simulation
