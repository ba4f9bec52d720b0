#include "simulator/simulate.h"

#include "simulator/input/load_cluster.h"
#include "simulator/input/submission.h"
#include "simulator/run/engine.h"
#include "simulator/run/summary.h"

namespace berth::simulator {

SimulationResult simulate(std::vector<Manifest> manifests, const config::Configuration& config, Notes& notes,
                          const std::function<void(const Progress&)>& on_progress) {
  scheduler::Snapshot cluster(config);
  // What has no creation time gets one as it is submitted.
  const Destination destination{.catalog = cluster.queues.catalog(), .config = config, .now = {}};
  std::vector<Object> objects = identify(std::move(manifests), destination.ns, notes);
  const Time saved = saved_at(objects);
  load_cluster(objects, cluster, notes);
  std::vector<Submission> work = submissions_of(std::move(objects), destination, notes);
  if (work.empty()) add_note(notes, "the input has no job to run");
  if (cluster.nodes.cluster().node_count() == 0) add_note(notes, "the input has no Node");

  SimulationResult outcome = Engine(cluster, std::move(work), saved).run(on_progress);
  summarise(outcome);
  return outcome;
}

}  // namespace berth::simulator
