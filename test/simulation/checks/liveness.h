#pragma once

#include "test/simulation/server/store.h"

namespace berth::simulation {

// What must hold once the faults have ended and nothing has changed for a while: each job has its Workload and runs
// if that is admitted, gangs are whole, statuses are true and no finalizer is stuck. Throws Violation.
void check_at_rest(const Store& store);

// After the administrator has deleted everything.
void check_nothing_is_left(const Store& store);

}  // namespace berth::simulation
