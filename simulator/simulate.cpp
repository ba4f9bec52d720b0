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

struct Input {
  std::vector<Object> objects;
  Time saved;
};

// Pods that have ended only help to date a dump, and can be half of it.
Input input_of(std::vector<Manifest> manifests, Notes& notes) {
  Input input{.objects = identify(std::move(manifests), usual_namespace, notes)};
  input.saved = saved_at(input.objects);
  JsonParser parser;
  std::erase_if(input.objects, [&](const Object& object) { return is_spent_pod(object, parser); });
  input.objects.shrink_to_fit();
  return input;
}

// Every run has the Period and the RecordedTerms of the first, so that a change to the input rewrites no history.
class Simulator {
 public:
  Simulator(Time saved, const RunOptions& options, Notes& notes) : saved_(saved), options_(options), notes_(notes) {}

  // The quotas grow with `nodes_with_quota`, which are among the objects.
  SimulationResult run(std::vector<Object> objects, const config::Configuration& config,
                       const std::unordered_set<Name>& nodes_with_quota = {}) {
    scheduler::Snapshot cluster(config);
    load_cluster(objects, cluster, notes_, options_.replay ? Hindsight::Dropped : Hindsight::Kept);
    if (!nodes_with_quota.empty()) raise_quotas(cluster, nodes_with_quota);
    // Work that has no creation time gets one as it is submitted.
    const Destination destination{.catalog = cluster.queues.catalog(),
                                  .config = config,
                                  .now = {},
                                  .ns = usual_namespace,
                                  .keeps_ended = options_.replay};
    std::vector<Submission> work = submissions_of(std::move(objects), destination, notes_);
    if (!period_) {
      terms_ = terms_in(cluster.queues.catalog());
      period_ = period_of(work, cluster.queues.catalog());
    }
    std::optional<ReplaySummary> replay;
    if (options_.replay) replay = rewind(work, *period_, terms_, cluster);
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
  Period period_of(std::span<const Submission> work, const cache::QueueCatalog& catalog) const {
    const Period future = period_after(work, catalog, saved_);
    return options_.replay ? period_of_replay(work, terms_, future.saved, options_.since, notes_) : future;
  }

  Time saved_;
  const RunOptions& options_;
  Notes& notes_;
  std::optional<Period> period_;
  RecordedTerms terms_;
};

}  // namespace

SimulationResult simulate(std::vector<Manifest> manifests, const config::Configuration& config, Notes& notes,
                          const RunOptions& options) {
  auto [objects, saved] = input_of(std::move(manifests), notes);
  return Simulator(saved, options, notes).run(std::move(objects), config);
}

Comparison compare(std::vector<Manifest> manifests, const config::Configuration& config, const Changes& changes,
                   Notes& notes, const RunOptions& options) {
  auto [as_it_is, saved] = input_of(std::move(manifests), notes);
  std::vector<Object> changed = identify(changes.objects, usual_namespace, notes, as_it_is);
  std::vector<std::string> words = changes.sources;
  std::unordered_set<Name> added;
  for (const MoreNodes& nodes : changes.nodes) words.push_back(nodes.add_to(changed, added));
  if (changes.keeps_quota) added.clear();
  if (!changes.nodes.empty()) words.emplace_back(changes.keeps_quota ? "the same quota" : "quota to match");
  for (const QueueAnnotation& annotation : changes.annotations) {
    annotation.apply_to(changed);
    words.push_back(annotation.in_words());
  }

  Simulator simulator(saved, options, notes);
  return {.as_it_is = simulator.run(std::move(as_it_is), config),
          .changed = simulator.run(std::move(changed), changes.config ? *changes.config : config, added),
          .change = fmt::format("{}", fmt::join(words, ", "))};
}

}  // namespace berth::simulator
