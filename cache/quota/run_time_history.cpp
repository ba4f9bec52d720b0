#include "cache/quota/run_time_history.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace berth::cache {
namespace {

using api::Likeness;
using api::RunTimes;

const Likeness any_job{.stem = "*"};

// From the most alike to the least. Each counts half as much as the one before.
std::array<Likeness, 3> circles_around(const Likeness& own) {
  return {own, Likeness{.stem = own.stem, .limit = own.limit}, Likeness{.stem = own.stem}};
}

const RunTimes::Row* row_for(const Likeness& likeness, const RunTimes& times) {
  const auto found = std::ranges::find(times.rows, likeness, &RunTimes::Row::likeness);
  return found == times.rows.end() ? nullptr : &*found;
}

// The latest run counts as much as all before it, and a geometric mean keeps one wild run from swamping the rest.
void add_run(RunTimes& times, const Likeness& likeness, double seconds) {
  auto row = std::ranges::find(times.rows, likeness, &RunTimes::Row::likeness);
  if (row != times.rows.end()) {
    seconds = std::sqrt(seconds * row->seconds);
  } else {
    if (times.rows.size() == RunTimes::most_rows) times.rows.pop_back();
    row = times.rows.insert(times.rows.end(), {likeness});
  }
  row->seconds = static_cast<std::int32_t>(std::lround(seconds));
  std::rotate(times.rows.begin(), row, row + 1);
}

}  // namespace

Likeness likeness_of(const api::Workload& workload) {
  // In devices if it asks for any, and else in cores.
  double size = 0;
  for (const api::PodSet& set : workload.pod_sets) {
    const api::Pod& pod = set.pod_template->pod;
    double each = static_cast<double>(pod.rules().resource_claims.size());
    for (const auto& [resource, amount] : pod.requests)
      each += api::is_extended_resource(resource) ? static_cast<double>(amount) : 0;
    if (each == 0) each = static_cast<double>(pod.requests.get(api::resource::cpu)) / 1000;
    size += set.count * std::max(1.0, each);
  }
  const api::ObjectMeta& meta = workload.meta;
  return {.stem = api::stem_of((meta.controller ? meta.controller->name : meta.key.name).str()),
          .size = std::ilogb(std::max(1.0, size)),
          .limit = static_cast<std::int32_t>(in_seconds(workload.own_time_limit().value_or(Duration{})))};
}

std::optional<EndedRun> EndedRun::of(const api::Workload& workload) {
  const api::WorkloadStatus& status = workload.status;
  const api::Condition* admitted = status.conditions.if_true(api::condition::admitted);
  const api::Condition* end = status.conditions.if_true(api::condition::finished);
  if (status.is_evicted())
    end = status.has_run_out_of_time() ? status.conditions.find(api::condition::evicted) : nullptr;
  if (admitted == nullptr || end == nullptr || end->reason.str() == "FailedToStart" ||
      end->reason == api::reason::slice_replaced)
    return std::nullopt;
  return EndedRun{end->since, end->since - admitted->since};
}

void RunTimeHistory::open(const api::ObjectKey& local_queue, std::string_view stored) {
  const auto [queue, is_new] = queues_.try_emplace(local_queue);
  if (!is_new) return;
  queue->second.times = RunTimes::parse(stored);
  queue->second.stored_until = queue->second.times.until;
}

bool RunTimeHistory::learn(const WorkloadInfo& entry, const EndedRun& run, bool is_news) {
  const auto queue = queues_.find(local_queue_of(*entry.workload));
  if (queue == queues_.end() || (!is_news && run.end <= queue->second.stored_until)) return false;
  RunTimes& times = queue->second.times;
  const double seconds = std::clamp<double>(in_seconds(run.length), 1, std::numeric_limits<std::int32_t>::max());
  for (const Likeness& circle : circles_around(entry.likeness)) add_run(times, circle, seconds);
  add_run(times, any_job, seconds);
  times.until = std::max(times.until, whole_seconds(run.end));
  return true;
}

std::optional<Duration> RunTimeHistory::learnt(const WorkloadInfo& entry, std::optional<Duration> limit) const {
  const RunTimes* times = of(local_queue_of(*entry.workload));
  if (times == nullptr) return std::nullopt;
  const double longest = std::max(1.0, in_seconds(limit.value_or(Duration::max())));
  double sum = 0;
  double weights = 0;
  double weight = 1;
  const auto count = [&](double seconds) {
    sum += weight * std::log(std::min(seconds, longest));
    weights += weight;
  };
  for (const Likeness& circle : circles_around(entry.likeness)) {
    if (const RunTimes::Row* row = row_for(circle, *times)) count(row->seconds);
    weight /= 2;
  }
  if (weights == 0) return std::nullopt;
  // The limit is the weakest witness. Where the history is the same, it puts the shorter limit first.
  if (limit) count(longest);
  return std::chrono::seconds{std::llround(std::exp(sum / weights))};
}

std::optional<Duration> RunTimeHistory::expected(const WorkloadInfo& entry, std::optional<Duration> limit) const {
  if (const std::optional<Duration> length = learnt(entry, limit); length || limit) return length ? length : limit;
  const RunTimes* times = of(local_queue_of(*entry.workload));
  const RunTimes::Row* row = times == nullptr ? nullptr : row_for(any_job, *times);
  return row == nullptr ? std::nullopt : std::optional<Duration>(std::chrono::seconds{row->seconds});
}

const RunTimes* RunTimeHistory::of(const api::ObjectKey& local_queue) const {
  const auto found = queues_.find(local_queue);
  return found == queues_.end() ? nullptr : &found->second.times;
}

}  // namespace berth::cache
