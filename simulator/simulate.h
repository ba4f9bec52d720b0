#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "config/configuration.h"
#include "simulator/input/manifest.h"
#include "simulator/input/more_nodes.h"
#include "simulator/input/queue_annotation.h"
#include "simulator/result.h"

namespace berth::simulator {

struct RunOptions {
  // Whether a dump's past is run again, in place of its future.
  bool replay = false;
  // How far back from the dump's latest time. Empty for as far as its finished Workloads go.
  std::optional<Duration> since{};
  // Called at every tick.
  std::function<void(const Progress&)> on_progress{};
};

// The differences between the two runs of a comparison. Applied in this order.
struct Changes {
  // Each is added, or replaces the object of its name.
  std::vector<Manifest> objects{};
  std::optional<config::Configuration> config{};
  // Where those two come from, for the Comparison's words.
  std::vector<std::string> sources{};
  std::vector<MoreNodes> nodes{};
  // Otherwise the quotas grow with the nodes.
  bool keeps_quota = false;
  std::vector<QueueAnnotation> annotations{};
};

// Runs the daemon's decisions on a virtual clock, until nothing more can happen or the run is cut short. The outcome
// depends only on the set of objects, on `config` and on `options`. Throws InputError.
SimulationResult simulate(std::vector<Manifest> manifests, const config::Configuration& config, Notes& notes,
                          const RunOptions& options = {});

// Simulates without the changes and with them, on clocks that start at the same time. Throws InputError.
Comparison compare(std::vector<Manifest> manifests, const config::Configuration& config, const Changes& changes,
                   Notes& notes, const RunOptions& options = {});

}  // namespace berth::simulator
