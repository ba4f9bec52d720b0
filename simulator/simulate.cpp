#include "simulator/simulate.h"

#include <fmt/format.h>

#include <unordered_set>

#include "api/kueue/unsupported.h"
#include "simulator/input/load_cluster.h"
#include "simulator/input/submission.h"
#include "simulator/run/arrival.h"
#include "simulator/run/engine.h"
#include "simulator/run/replay.h"
#include "simulator/run/totals.h"

namespace berth::simulator {
namespace {

const Name usual_namespace = "default";

// Every run has the Period of the first, so that a change to the input moves no clock.
class Simulator {
 public:
  Simulator(const RunOptions& options, Notes& notes) : options_(options), notes_(notes) {}

  // The quotas grow with `nodes_with_quota`, which are among the objects.
  SimulationResult run(std::vector<Object> objects, const config::Configuration& config,
                       const std::unordered_set<Name>& nodes_with_quota = {}) {
    scheduler::Snapshot cluster(config);
    const Time saved = period_ ? period_->saved : saved_at(objects);
    load_cluster(objects, cluster, notes_, options_.replay ? Hindsight::Dropped : Hindsight::Kept);
    if (!nodes_with_quota.empty()) raise_quotas(cluster, nodes_with_quota);
    // What has no creation time gets one as it is submitted.
    const Destination destination{.catalog = cluster.queues.catalog(),
                                  .config = config,
                                  .now = {},
                                  .ns = usual_namespace,
                                  .keeps_ended = options_.replay};
    std::vector<Submission> work = submissions_of(std::move(objects), destination, notes_);
    if (!period_) period_ = period_of(work, cluster.queues.catalog(), saved);
    std::optional<ReplaySummary> replay;
    if (options_.replay) replay = rewind(work, *period_, cluster);
    if (work.empty()) add_note(notes_, "the input has no job to run");
    if (cluster.nodes.cluster().node_count() == 0) add_note(notes_, "the input has no Node");
    for (const Name& name : time_reservations(cluster.queues, period_->start)) {
      add_note(notes_,
               fmt::format("Reservation {} starts more than ten years after the clock does: annotate it with {}",
                           name.str(), api::annotation::submit_at));
    }
    SimulationResult outcome = Engine(cluster, std::move(work), *period_).run(options_.on_progress);
    outcome.replay = replay;
    summarise(outcome);
    return outcome;
  }

 private:
  Period period_of(std::span<const Submission> work, const cache::QueueCatalog& catalog, Time saved) const {
    const Period future = period_after(work, catalog, saved);
    return options_.replay ? period_of_replay(work, catalog, future.saved, options_.since, notes_) : future;
  }

  const RunOptions& options_;
  Notes& notes_;
  std::optional<Period> period_;
};

}  // namespace

SimulationResult simulate(std::vector<Manifest> manifests, const config::Configuration& config, Notes& notes,
                          const RunOptions& options) {
  return Simulator(options, notes).run(identify(std::move(manifests), usual_namespace, notes), config);
}

Comparison compare(std::vector<Manifest> manifests, const config::Configuration& config, const Changes& changes,
                   Notes& notes, const RunOptions& options) {
  std::vector<Object> as_it_is = identify(manifests, usual_namespace, notes);
  manifests.insert(manifests.end(), changes.objects.begin(), changes.objects.end());
  std::vector<Object> changed = identify(std::move(manifests), usual_namespace, notes);
  std::vector<std::string> words = changes.sources;
  std::unordered_set<Name> added;
  for (const MoreNodes& nodes : changes.nodes) words.push_back(nodes.add_to(changed, added));
  if (changes.keeps_quota) added.clear();
  if (!changes.nodes.empty()) words.emplace_back(changes.keeps_quota ? "the same quota" : "quota to match");
  for (const QueueAnnotation& annotation : changes.annotations) {
    annotation.apply_to(changed);
    words.push_back(annotation.in_words());
  }

  Simulator simulator(options, notes);
  return {.as_it_is = simulator.run(std::move(as_it_is), config),
          .changed = simulator.run(std::move(changed), changes.config ? *changes.config : config, added),
          .change = fmt::format("{}", fmt::join(words, ", "))};
}

}  // namespace berth::simulator
