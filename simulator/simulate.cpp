#include "simulator/simulate.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "api/kueue/unsupported.h"
#include "simulator/input/load_cluster.h"
#include "simulator/input/submission.h"
#include "simulator/run/arrival.h"
#include "simulator/run/engine.h"

namespace berth::simulator {
namespace {

// A job has started once all its parts have, and finished likewise.
void join(JobOutcome& whole, JobOutcome part) {
  const auto later = [](const Moment& one, const Moment& other) {
    return one && other ? std::max(one, other) : Moment();
  };
  whole.submitted = std::min(whole.submitted, part.submitted);
  whole.started = later(whole.started, part.started);
  whole.finished = later(whole.finished, part.finished);
  whole.evictions += part.evictions;
  if (whole.reason.empty()) whole.reason = std::move(part.reason);
  std::ranges::move(part.nodes, std::back_inserter(whole.nodes));
  std::ranges::move(part.runs, std::back_inserter(whole.runs));
}

std::vector<JobOutcome> joined_and_sorted(std::vector<JobOutcome> parts) {
  std::vector<JobOutcome*> wholes;
  for (JobOutcome& part : parts) {
    if (!wholes.empty() && wholes.back()->key == part.key && wholes.back()->kind == part.kind) {
      join(*wholes.back(), std::move(part));
    } else {
      wholes.push_back(&part);
    }
  }
  std::ranges::sort(wholes, {}, [](const JobOutcome* job) { return std::pair(job->submitted, job); });
  std::vector<JobOutcome> jobs;
  jobs.reserve(wholes.size());
  for (JobOutcome* job : wholes) jobs.push_back(std::move(*job));
  return jobs;
}

JobTotals totals_of(const std::vector<const JobOutcome*>& jobs) {
  JobTotals totals{.jobs = std::ssize(jobs)};
  std::vector<Duration> waits;
  api::Total sum = 0;
  for (const JobOutcome* job : jobs) {
    totals.finished += job->finished ? 1 : 0;
    totals.evictions += job->evictions;
    if (const Moment wait = job->wait()) sum += waits.emplace_back(*wait).count();
  }
  totals.started = std::ssize(waits);
  if (waits.empty()) return totals;
  std::ranges::sort(waits);
  const auto percentile = [&](std::size_t percent) { return waits[((waits.size() * percent) - 1) / 100]; };
  totals.waits = {Duration(api::saturate(sum / totals.started)), percentile(50), percentile(95), waits.back()};
  return totals;
}

// Joins the parts of each job that has several, which must be neighbours, puts the jobs in order, and adds up the
// totals.
void summarise(SimulationResult& outcome) {
  outcome.jobs = joined_and_sorted(std::move(outcome.jobs));
  std::vector<const JobOutcome*> all;
  std::unordered_map<Name, std::vector<const JobOutcome*>> by_queue;
  for (const JobOutcome& job : outcome.jobs) by_queue[job.cluster_queue].push_back(all.emplace_back(&job));
  outcome.totals = totals_of(all);
  for (QueueOutcome& queue : outcome.queues) queue.totals = totals_of(by_queue[queue.name]);
}

}  // namespace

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

  const Time start = start_of_clock(work, cluster.queues.catalog(), saved);
  for (const Name& name : time_reservations(cluster.queues, start)) {
    add_note(notes, fmt::format("Reservation {} starts more than ten years after the clock does: annotate it with {}",
                                name.str(), api::annotation::submit_at));
  }
  SimulationResult outcome = Engine(cluster, std::move(work), start).run(on_progress);
  summarise(outcome);
  return outcome;
}

}  // namespace berth::simulator
