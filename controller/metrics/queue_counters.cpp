#include "controller/metrics/queue_counters.h"

#include <algorithm>
#include <unordered_set>

#include "api/keys.h"
#include "controller/metrics/kueue.h"
#include "controller/metrics/transitions.h"

namespace berth::controller::metrics {
namespace {

// Either may be null.
struct TwinSheets {
  void add(const kueue::Twins& twins, const LabelValues& labels, double amount = 1) const {
    if (cluster != nullptr) cluster->add(twins.cluster, labels, amount);
    if (local != nullptr) local->add(twins.local, labels, amount);
  }

  void observe(const kueue::Twins& twins, const LabelValues& labels, std::optional<Duration> time) const {
    if (time && cluster != nullptr) cluster->observe(twins.cluster, labels, *time);
    if (time && local != nullptr) local->observe(twins.local, labels, *time);
  }

  SeriesSet* cluster;
  SeriesSet* local;
};

void count_progress(const Transitions& steps, const Name& priority_class, const TwinSheets& sheets) {
  const LabelValues labels{priority_class};
  if (steps.reserved) sheets.add(kueue::reservations, labels);
  if (steps.admitted) sheets.add(kueue::admissions, labels);
  if (steps.finished) sheets.add(kueue::finishes, labels);
  sheets.observe(kueue::reservation_wait, labels, steps.reserved);
  sheets.observe(kueue::admission_wait, labels, steps.admitted);
  sheets.observe(kueue::checks_wait, labels, steps.checked);
  sheets.observe(kueue::ready_wait, labels, steps.ready);
  sheets.observe(kueue::start_wait, labels, steps.started);
}

void count_setbacks(const Transitions& steps, const Name& priority_class, const TwinSheets& sheets) {
  for (const Transitions::Eviction& eviction : steps.evictions) {
    const LabelValues labels{eviction.reason, eviction.cause, priority_class};
    sheets.add(kueue::evictions, labels, eviction.times);
    if (sheets.cluster == nullptr) continue;
    if (eviction.first) sheets.cluster->add(kueue::first_evictions, labels);
    if (eviction.ready_for) {
      sheets.cluster->observe(kueue::ready_until_evicted, {eviction.reason, eviction.cause}, *eviction.ready_for);
    }
  }
  if (steps.release && sheets.cluster != nullptr) {
    sheets.cluster->observe(kueue::eviction_latency, {steps.release->reason}, steps.release->took);
  }
}

// The first one's if it has any, and else the second one's, or null.
const api::Admission* admission_of(const api::Workload& first, const api::Workload& second) {
  const std::optional<api::Admission>& admission = (first.status.admission ? first : second).status.admission;
  return admission ? &*admission : nullptr;
}

}  // namespace

bool is_exposed(const api::LocalQueue& queue, const config::Metrics& config) {
  return config.local_queues &&
         (!config.local_queue_selector || config.local_queue_selector->matches(queue.meta.labels));
}

void QueueCounters::update(const api::ClusterQueue* before, const api::ClusterQueue* after) {
  if (after != nullptr) {
    cluster_queues_[after->meta.key.name].cohort = after->spec.cohort;
  } else {
    cluster_queues_.erase(before->meta.key.name);
  }
  if (before != nullptr && (after == nullptr || after->spec.cohort != before->spec.cohort)) forget_unnamed_cohorts();
}

void QueueCounters::update(const api::LocalQueue* before, const api::LocalQueue* after) {
  if (after != nullptr && is_exposed(*after, config_)) {
    local_queues_.try_emplace(after->meta.key);
  } else if (before != nullptr) {
    local_queues_.erase(before->meta.key);
  }
}

void QueueCounters::update(const api::Cohort* before, const api::Cohort* after) {
  if (after != nullptr) {
    parents_[after->meta.key.name] = after->spec.parent;
  } else {
    parents_.erase(before->meta.key.name);
  }
  if (before != nullptr && (after == nullptr || after->spec.parent != before->spec.parent)) forget_unnamed_cohorts();
}

void QueueCounters::forget_unnamed_cohorts() {
  std::unordered_set<Name> named;
  for (const auto& [name, queue] : cluster_queues_) named.insert(queue.cohort);
  for (const auto& [name, parent] : parents_) named.insert({name, parent});
  std::erase_if(cohorts_, [&](const auto& cohort) { return !named.contains(cohort.first); });
}

SeriesSet* QueueCounters::series_set_of(const Name& cluster_queue) {
  const auto found = cluster_queues_.find(cluster_queue);
  return found == cluster_queues_.end() ? nullptr : &found->second.counts;
}

SeriesSet* QueueCounters::series_set_of(const api::Admission* admission) {
  return admission == nullptr ? nullptr : series_set_of(admission->cluster_queue);
}

// The parents may form a cycle.
std::vector<Name> QueueCounters::cohorts_above(const Name& cluster_queue) const {
  std::vector<Name> cohorts;
  const auto queue = cluster_queues_.find(cluster_queue);
  Name next = queue == cluster_queues_.end() ? Name() : queue->second.cohort;
  while (!next.empty() && std::ranges::find(cohorts, next) == cohorts.end()) {
    cohorts.push_back(next);
    const auto parent = parents_.find(next);
    next = parent == parents_.end() ? Name() : parent->second;
  }
  return cohorts;
}

void QueueCounters::count(const api::Workload& before, const api::Workload& after, Time now) {
  const Transitions steps = transitions_between(before, after, now);
  if (steps == Transitions{}) return;
  const Name priority_class = after.priority_class ? after.priority_class->name : Name();
  const auto local_queue = local_queues_.find({after.meta.key.ns, after.queue});
  SeriesSet* local = local_queue == local_queues_.end() ? nullptr : &local_queue->second;
  const api::Admission* admission = admission_of(after, before);

  count_progress(steps, priority_class, {series_set_of(admission), local});
  count_setbacks(steps, priority_class, {series_set_of(admission_of(before, after)), local});
  if (steps.finished && after.status.conditions.find(api::condition::finished)->reason == api::reason::slice_replaced) {
    if (SeriesSet* queue = series_set_of(admission)) queue->add(kueue::replaced_slices, {});
  }
  if (SeriesSet* preemptor = steps.preemption ? series_set_of(steps.preemption->by_cluster_queue) : nullptr) {
    preemptor->add(kueue::preemptions, {steps.preemption->reason});
  }
  if (!steps.admitted || admission == nullptr) return;
  for (const Name& cohort : cohorts_above(admission->cluster_queue)) {
    cohorts_[cohort].add(kueue::cohort_admissions, {priority_class});
  }
}

void QueueCounters::count_gate_removal(const api::GatedPod& pod, const api::Workload& workload, Time now) {
  const api::Condition* admitted = workload.status.conditions.if_true(api::condition::admitted);
  SeriesSet* series_set = series_set_of(workload.status.reservation());
  if (admitted == nullptr || series_set == nullptr) return;
  const bool is_group = !pod.group.empty() || pod.is_of_a_set();
  series_set->observe(kueue::gate_removal, {api::admission_gate, is_group ? "true" : "false"}, now - admitted->since);
}

void QueueCounters::copy_to(SeriesSet& series_set) const {
  for (const auto& [name, queue] : cluster_queues_) series_set.include(queue.counts, {name});
  for (const auto& [key, counts] : local_queues_) series_set.include(counts, {key.name, key.ns});
  for (const auto& [name, counts] : cohorts_) series_set.include(counts, {name});
}

}  // namespace berth::controller::metrics
