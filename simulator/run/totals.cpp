#include "simulator/run/totals.h"

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "api/kueue/pod_parent.h"

namespace berth::simulator {
namespace {

// As in bounded slowdown, no run counts as shorter.
constexpr Duration shortest_run = std::chrono::seconds{10};

// A job has started once all its parts have, and finished likewise. For a JobOutcome or a Record.
void join_times(auto& whole, const auto& part) {
  const auto later = [](const Moment& one, const Moment& other) {
    return one && other ? std::max(one, other) : Moment();
  };
  whole.started = later(whole.started, part.started);
  whole.finished = later(whole.finished, part.finished);
  whole.evictions += part.evictions;
}

void join(JobOutcome& whole, JobOutcome part) {
  whole.submitted = std::min(whole.submitted, part.submitted);
  join_times(whole, part);
  if (whole.recorded && part.recorded) join_times(*whole.recorded, *part.recorded);
  if (whole.reason.empty()) whole.reason = std::move(part.reason);
  std::ranges::move(part.nodes, std::back_inserter(whole.nodes));
  std::ranges::move(part.runs, std::back_inserter(whole.runs));
}

// In a replay, two jobs of another kind may have had one name in turn.
bool are_parts_of_one(const JobOutcome& one, const JobOutcome& other) {
  return one.key == other.key && one.kind == other.kind && api::parent_type::of_kind(one.kind.str()) != nullptr;
}

std::vector<JobOutcome> joined_and_sorted(std::vector<JobOutcome> parts) {
  std::vector<JobOutcome*> wholes;
  for (JobOutcome& part : parts) {
    if (!wholes.empty() && are_parts_of_one(*wholes.back(), part)) {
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

std::optional<Waits> spread_of(std::vector<Duration> times) {
  if (times.empty()) return std::nullopt;
  std::ranges::sort(times);
  api::Total sum = 0;
  for (const Duration time : times) sum += time.count();
  const auto percentile = [&](std::size_t percent) { return times[((times.size() * percent) - 1) / 100]; };
  return Waits{Duration(api::saturate(sum / std::ssize(times))), percentile(50), percentile(95), times.back()};
}

class Tally {
 public:
  // For a JobOutcome or a Record.
  void add(Duration submitted, const auto& job) {
    ++totals_.jobs;
    totals_.evictions += job.evictions;
    if (job.started) waits_.push_back(*job.started - submitted);
    if (!job.started || !job.finished) return;
    ++totals_.finished;
    const Duration run = std::max(shortest_run, *job.finished - *job.started);
    slowdowns_ += std::max(1.0, berth::in_seconds(*job.finished - submitted) / berth::in_seconds(run));
  }

  JobTotals totals() const {
    JobTotals totals = totals_;
    totals.started = std::ssize(waits_);
    totals.waits = spread_of(waits_);
    if (totals.finished > 0) totals.slowdown = slowdowns_ / static_cast<double>(totals.finished);
    return totals;
  }

 private:
  JobTotals totals_;
  std::vector<Duration> waits_;
  double slowdowns_ = 0;
};

struct Tallies {
  void add(const JobOutcome& job) {
    simulated.add(job.submitted, job);
    if (job.recorded) recorded.add(job.submitted, *job.recorded);
  }

  Tally simulated;
  Tally recorded;
};

std::optional<Waits> deviation_of(const std::vector<JobOutcome>& jobs) {
  std::vector<Duration> gaps;
  for (const JobOutcome& job : jobs) {
    if (job.started && job.recorded_wait()) gaps.push_back(std::chrono::abs(*job.started - *job.recorded->started));
  }
  return spread_of(std::move(gaps));
}

}  // namespace

void summarise(SimulationResult& outcome) {
  outcome.jobs = joined_and_sorted(std::move(outcome.jobs));
  Tally all;
  Tallies queued;
  std::unordered_map<Name, Tallies> by_queue;
  for (const JobOutcome& job : outcome.jobs) {
    all.add(job.submitted, job);
    if (!job.queue.empty()) queued.add(job);
    by_queue[job.cluster_queue].add(job);
  }
  outcome.totals = all.totals();
  outcome.queued = queued.simulated.totals();
  outcome.recorded = queued.recorded.totals();
  for (QueueOutcome& queue : outcome.queues) {
    queue.totals = by_queue[queue.name].simulated.totals();
    queue.recorded = by_queue[queue.name].recorded.totals();
  }
  if (outcome.replay) outcome.replay->deviation = deviation_of(outcome.jobs);
}

}  // namespace berth::simulator
