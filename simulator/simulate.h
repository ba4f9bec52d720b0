#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "config/configuration.h"
#include "simulator/input/manifest.h"
#include "simulator/result.h"

namespace berth::simulator {

// Runs the daemon's decisions on a virtual clock, until nothing more can happen or the run is cut short. The outcome
// depends only on the set of objects and on `config`. `on_progress` is called at every tick. Throws InputError.
SimulationResult simulate(std::vector<Manifest> manifests, const config::Configuration& config, Notes& notes,
                          const std::function<void(const Progress&)>& on_progress = {});

}  // namespace berth::simulator
