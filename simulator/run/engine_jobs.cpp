// How the Engine takes one piece of work from its submission to its end.

#include <fmt/core.h>

#include <algorithm>

#include "api/kueue/pod_parent.h"
#include "lifecycle/podgroup/group_report.h"
#include "lifecycle/workload/waiting_notice.h"
#include "scheduler/gangs/planned_pods.h"
#include "simulator/run/arrival.h"
#include "simulator/run/engine.h"

namespace berth::simulator {
namespace {

namespace condition = api::condition;
using api::Workload;
using State = api::CheckState::State;

constexpr std::string_view cut_short_reason = "The run was cut short";

std::optional<Duration> deadline_of(const Submission& work) {
  if (!work.workload || !work.workload->terms.deadline_seconds) return std::nullopt;
  return std::chrono::seconds{*work.workload->terms.deadline_seconds};
}

// In place of the checks' controllers.
void pass_checks(api::WorkloadStatus& status) {
  if (status.reservation() == nullptr || status.is_evicted()) return;
  for (api::CheckState& check : status.checks) {
    if (check.state == State::Pending) check.state = State::Ready;
  }
}

// A Workload that no job owns has no pods to wait for, and an autoscaler would bring the nodes.
bool starts_regardless(const Submission& work, const cache::QueueCatalog& catalog) {
  const api::Admission& admission = *work.workload->status.reservation();
  const auto brings_nodes = [&](const api::PodSetAssignment& assignment) {
    return scheduler::is_autoscaled(assignment, catalog);
  };
  return work.kind.str() == Workload::kind.name || std::ranges::any_of(admission.pod_sets, brings_nodes);
}

// The API server has a pod restart always, unless it or its job's controller says otherwise.
api::Lifetime usual_lifetime(const Submission& work) {
  const std::string_view kind = work.kind.str();
  const bool is_of_pods =
      kind == api::Pod::kind.name || kind == "PodGroup" || api::parent_type::of_kind(kind) != nullptr;
  return is_of_pods && !work.run_for ? api::Lifetime::Endless : api::Lifetime::Unstated;
}

// Pods that name their node pass no scheduler, and its kubelet refuses those that it has no room for.
std::string kubelet_refusal(const api::Pod& pod, std::int64_t count, const cache::Cluster& cluster) {
  const cache::NodeInfo* node = cluster.find(pod.node_name);
  if (node == nullptr || !node->node)
    return fmt::format("It names the node {}, which does not exist", pod.node_name.str());
  for (const auto& [resource, request] : pod.requests) {
    if (request > 0 && api::Total{request} * count > node->resource(resource).free())
      return fmt::format("It names the node {}, which is short of {}", pod.node_name.str(), resource.str());
  }
  return {};
}

// What the input shows on nodes at the start is taken as it is.
std::string refusal_of_pinned(const Submission& work, const cache::Cluster& cluster) {
  if (work.workload) return {};
  if (!work.residents.empty())
    return work.submit_at > Duration{} ? kubelet_refusal(*work.residents.front(), 1, cluster) : "";
  for (const cache::PodSetShape& set : work.pods) {
    if (set.pod->node_name.empty()) continue;
    if (std::string refusal = kubelet_refusal(*set.pod, set.count, cluster); !refusal.empty()) return refusal;
  }
  return {};
}

lifecycle::JobReport report_on(const Workload& workload, bool has_pods, bool is_running) {
  lifecycle::JobReport report{
      .stopped = !has_pods, .pods_ready = is_running, .reclaimable = workload.status.reclaimable};
  if (workload.group) report.lacks_pods = false;
  const api::Condition* unreserved = workload.status.conditions.if_false(condition::quota_reserved);
  if (unreserved != nullptr && unreserved->reason == api::reason::on_hold)
    report.on_hold = unreserved->message.string();
  return report;
}

}  // namespace

void Engine::submit(std::size_t index) {
  SimulatedJob& job = jobs_[index];
  Submission& work = job.work;
  ++progress_.submitted;
  headway_.note_milestone(now_);
  last_event_ = elapsed();
  job.head_start = time_run(work, as_of_);
  prepare(work, index, cluster_, as_of_, now_);
  job.outcome = {.kind = work.kind, .key = work.key, .queue = work.queue, .submitted = elapsed()};
  if (const api::LocalQueue* queue = cluster_.queues.catalog().local_queues.find({work.key.ns, work.queue}))
    job.outcome.cluster_queue = queue->spec.cluster_queue;
  if (!work.pods.empty()) job.outcome.priority = work.pods.front().pod->priority;
  if (work.workload) {
    job.outcome.priority = work.workload->priority;
    by_workload_[work.workload->meta.key] = index;
    store(job, std::exchange(work.workload, nullptr));
  }
  to_review_.insert(index);
}

void Engine::store(SimulatedJob& job, cache::Ptr<Workload> workload) {
  const cache::Ptr<Workload> before = std::exchange(job.work.workload, std::move(workload));
  note_stale(cluster_.update(before, job.work.workload, now_));
}

void Engine::review(std::size_t index) {
  const SimulatedJob& job = jobs_[index];
  if (job.outcome.finished) return;
  if (job.work.workload) {
    do {
      follow_workload(index);
    } while (advance(index) && may_go_on());
    return;
  }
  if (!pods_.exist_for(index) && (job.work.obstacle.empty() || !job.work.residents.empty())) create_pods(index);
  start_if_ready(index);
}

// Returns whether it wrote anything.
bool Engine::advance(std::size_t index) {
  SimulatedJob& job = jobs_[index];
  const Workload& workload = *job.work.workload;
  const lifecycle::JobReport report = report_on(workload, pods_.exist_for(index), job.is_running);
  lifecycle::WorkloadProgress progress = lifecycle::next_status({.entry = *cluster_.queues.find(workload.meta.key),
                                                                 .catalog = cluster_.queues.catalog(),
                                                                 .config = cluster_.config,
                                                                 .now = now_,
                                                                 .job = &report,
                                                                 .room_lost = job.room_lost,
                                                                 .layouts = &job.layouts});
  pass_checks(progress.status);
  const bool deactivates = progress.action == lifecycle::WorkloadProgress::Action::Deactivate;
  if (!deactivates && progress.status == workload.status) {
    set_timer(job.review_at, progress.due, Due::Review, index);
    return false;
  }
  auto next = std::make_shared<Workload>(workload);
  next->status = std::move(progress.status);
  if (deactivates) {
    headway_.note_milestone(now_);
    next->active = false;
    ++next->meta.generation;
  }
  store(job, std::move(next));
  return true;
}

void Engine::follow_workload(std::size_t index) {
  SimulatedJob& job = jobs_[index];
  const Workload& workload = *job.work.workload;
  if (lifecycle::lets_pods_run(workload)) {
    job.outcome.cluster_queue = workload.status.reservation()->cluster_queue;
    if (!pods_.exist_for(index)) create_pods(index);
    return start_if_ready(index);
  }
  job.room_lost.clear();
  job.layouts = {};
  const api::Condition* evicted = workload.status.conditions.if_true(condition::evicted);
  if (pods_.exist_for(index)) stop(index, evicted != nullptr ? evicted->reason : api::reason::pending);
}

void Engine::create_pods(std::size_t index) {
  SimulatedJob& job = jobs_[index];
  Submission& work = job.work;
  const cache::QueueCatalog& catalog = cluster_.queues.catalog();
  const std::vector<cache::PodSetShape> wanted = work.workload ? pods_of(*work.workload, cluster_.queues) : work.pods;
  std::int64_t count = 0;
  for (const cache::PodSetShape& set : wanted) count += set.count;
  if (count > most_pods) {
    work.obstacle = fmt::format("It has {} pods, and no more than {} are simulated", count, most_pods);
    return;
  }
  if (std::string refusal = refusal_of_pinned(work, cluster_.nodes.cluster()); !refusal.empty()) {
    work.obstacle = std::move(refusal);
    work.residents.clear();
    return;
  }
  // What the input shows running does not wait for its other pods.
  job.needs_nodes = work.residents.empty() && !(work.workload && starts_regardless(work, catalog));
  pods_.create(index, work.key.name, wanted, std::exchange(work.residents, {}), usual_lifetime(work));
}

void Engine::start_if_ready(std::size_t index) {
  SimulatedJob& job = jobs_[index];
  if (job.is_running || !pods_.exist_for(index) || (job.needs_nodes && !pods_.are_all_bound(index))) return;
  job.is_running = true;
  job.outcome.runs.empty() ? headway_.note_milestone(now_) : headway_.note_start(now_);
  job.outcome.started = last_event_ = elapsed();
  job.outcome.runs.push_back({.start = elapsed()});
  if (const auto length = shortest({job.work.run_for, deadline_of(job.work)}))
    set_timer(job.finish_at, now_ + std::max(*length - job.head_start, Duration{}), Due::Finish, index);
}

// An empty `eviction` means that the job has run to its end.
void Engine::stop(std::size_t index, const Name& eviction) {
  SimulatedJob& job = jobs_[index];
  last_event_ = elapsed();
  if (std::exchange(job.is_running, false)) {
    Run& run = job.outcome.runs.back();
    run = {run.start, elapsed(), pods_.pods_on_nodes(index), eviction};
    job.outcome.reason.clear();
  } else if (!pods_.are_all_bound(index)) {
    job.outcome.reason = pods_.why_unbound(index);
  }
  set_timer(job.finish_at, std::nullopt, Due::Finish, index);
  pods_.remove(index);
  job.head_start = {};
  if (!eviction.empty()) count_eviction(job, eviction);
}

void Engine::count_eviction(SimulatedJob& job, const Name& reason) {
  ++job.outcome.evictions;
  if (reason == api::reason::pods_ready_timeout) {
    headway_.note_timeout(job.timeouts);
  } else if (!headway_.note_eviction(job.evictions, now_) && cut_short_.empty()) {
    cut_short_ = fmt::format("{} was evicted {} times while no job arrived, first started or ended",
                             job.work.key.string(), Headway::most_evictions);
  }
}

void Engine::finish(std::size_t index) {
  SimulatedJob& job = jobs_[index];
  ++progress_.finished;
  headway_.note_milestone(now_);
  const bool is_past_deadline =
      deadline_of(job.work).value_or(Duration::max()) < job.work.run_for.value_or(Duration::max());
  if (is_past_deadline) {
    job.work.obstacle = "It has run out of time: it reached its activeDeadlineSeconds";
  } else {
    job.outcome.finished = elapsed();
  }
  set_timer(job.review_at, std::nullopt, Due::Review, index);
  if (job.work.workload) {
    cluster_.queues.learn(job.work.workload->meta.key,
                          {now_, elapsed() - job.outcome.runs.back().start + job.head_start});
    store(job, nullptr);
  }
  stop(index, is_past_deadline ? Name("DeadlineExceeded") : Name());
  job.work.pods = {};
}

void Engine::close_record(std::size_t index) {
  SimulatedJob& job = jobs_[index];
  JobOutcome& outcome = job.outcome;
  if (outcome.kind.empty()) {
    outcome = {.kind = job.work.kind, .key = job.work.key, .queue = job.work.queue, .submitted = job.work.submit_at};
    outcome.reason = cut_short_reason;
  } else if (job.is_running) {
    outcome.runs.back().pods = pods_.pods_on_nodes(index);
    outcome.reason.clear();
  } else if (pods_.exist_for(index) && pods_.are_all_bound(index)) {
    outcome.reason = cut_short_reason;
  } else if (!outcome.finished) {
    outcome.reason = pods_.exist_for(index) ? pods_.why_unbound(index) : why_not_running(job);
  }
  if (outcome.runs.empty()) return;
  for (const Run::PodOnNode& pod : outcome.runs.back().pods) outcome.nodes.push_back(pod.node);
}

// For a job that has no pods.
std::string Engine::why_not_running(const SimulatedJob& job) const {
  if (!job.work.obstacle.empty() || !job.work.workload) return job.work.obstacle;
  const Workload& workload = *job.work.workload;
  const cache::WorkloadInfo& entry = *cluster_.queues.find(workload.meta.key);
  // The stored message adds a forecast, in dates that mean nothing here.
  if (entry.pending_reason && !entry.accounting.obstacle) return entry.pending_reason->with_foreign_names().message();
  const api::Condition* evicted = workload.status.conditions.if_true(condition::evicted);
  if (evicted != nullptr && !entry.pending_reason) {
    const std::string& unbound = job.outcome.reason;
    return unbound.empty() ? evicted->message.string() : fmt::format("{}. {}", evicted->message.str(), unbound);
  }
  if (const auto notice = lifecycle::waiting_notice(entry, cluster_.queues)) return notice->message;
  const api::Condition* unreserved = workload.status.conditions.if_false(condition::quota_reserved);
  return unreserved != nullptr ? unreserved->message.string() : "It is not admitted";
}

}  // namespace berth::simulator
