#pragma once

// Tables with a row for each figure of each queue, and a column for each run. The last column is the difference
// between the two before it.

#include <vector>

#include "simulator/report/rows.h"
#include "simulator/result.h"

namespace berth::simulator {

// For a replay: the recorded waits, and the simulated ones.
std::vector<Row> beside_the_record(const SimulationResult& replayed);

// Waits and use in both runs, after the recorded waits if the runs are replays.
std::vector<Row> side_by_side(const Comparison& comparison);

}  // namespace berth::simulator
