#pragma once

#include "simulator/result.h"

namespace berth::simulator {

// Joins the parts of each job that has several, which must be neighbours, puts the jobs in order, and adds up the
// totals.
void summarise(SimulationResult& outcome);

}  // namespace berth::simulator
