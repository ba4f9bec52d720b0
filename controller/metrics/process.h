#pragma once

#include "controller/metrics/sheet.h"

namespace berth::controller::metrics {

// The process's CPU time, memory and files. What needs /proc is left out where that is not mounted.
void read_process(Sheet& sheet);

}  // namespace berth::controller::metrics
