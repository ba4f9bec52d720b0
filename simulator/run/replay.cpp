#include "simulator/run/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <unordered_map>
#include <utility>

#include "api/kueue/pod_parent.h"
#include "base/text.h"

namespace berth::simulator {
namespace {

// A Workload's history, as far as its status tells it.
struct Life {
  enum class Fate : std::uint8_t { Ended, Running, Waiting, NeverRan, Inactive };

  Fate fate = Fate::Waiting;
  Time created{};
  // The last admission. Quota is held from then on, however late the pods are ready.
  std::optional<Time> admitted{};
  std::optional<Time> ended{};
};
using Fate = Life::Fate;

// False for new work, which has no creation time, and for a running job whose Workload the dump lacks.
bool has_a_past(const Submission& work) {
  if (!work.workload || work.workload->meta.created == Time{}) return false;
  return work.residents.empty() || work.workload->status.conditions.find(api::condition::quota_reserved) != nullptr;
}

// The admission of a Workload that ran out of time is no longer on record, but lies one limit before its eviction.
Life life_up_to_its_limit(const api::Workload& workload, const RecordedTerms& terms) {
  const auto queue = terms.find(cache::local_queue_of(workload));
  const auto limit =
      workload.enforced_limit(queue == terms.end() ? std::nullopt : workload.limit_given_by(queue->second));
  if (!limit) return {Fate::Inactive};
  const Time ended = workload.status.conditions.find(api::condition::evicted)->since;
  return {Fate::Ended, workload.meta.created, std::max(workload.meta.created, ended - *limit), ended};
}

Life life_of(const api::Workload& workload, const RecordedTerms& terms) {
  const api::Conditions& conditions = workload.status.conditions;
  const api::Condition* admitted = conditions.if_true(api::condition::admitted);
  const api::Condition* finished = conditions.if_true(api::condition::finished);
  const std::optional<Time> ended = finished != nullptr ? finished->since : workload.meta.deleted;
  // An elastic job's slice takes over the admission of the one before, and so may be younger than it.
  const Time created = std::min(workload.meta.created, admitted != nullptr ? admitted->since : Time::max());

  if (workload.status.has_run_out_of_time()) return life_up_to_its_limit(workload, terms);
  if (ended) {
    const bool is_replaced = finished != nullptr && finished->reason == api::reason::slice_replaced;
    if (admitted == nullptr || admitted->since == Time{} || is_replaced) return {Fate::NeverRan, created, {}, ended};
    return {Fate::Ended, created, admitted->since, std::max(*ended, admitted->since)};
  }
  const api::Condition* unreserved = conditions.if_false(api::condition::quota_reserved);
  if (!workload.active || (unreserved != nullptr && unreserved->reason == api::reason::on_hold))
    return {Fate::Inactive};
  if (admitted == nullptr || workload.status.is_evicted()) return {Fate::Waiting, created};
  return {Fate::Running, created, admitted->since};
}

// A time limit is no eviction here: the run is replayed with that length.
std::int32_t evictions_of(const api::WorkloadStatus& status) {
  api::Total count = 0;
  for (const api::EvictionCount& each : status.evictions)
    count += each.underlying_cause == api::reason::time_limit_exceeded ? 0 : each.count;
  return static_cast<std::int32_t>(std::clamp<api::Total>(count, 0, INT32_MAX));
}

// The dump may lack the job, yet its pods needed nodes, which those of a bare Workload do not.
void name_after_owner(Submission& work) {
  if (work.kind.str() != api::Workload::kind.name) return;
  if (const auto& owner = work.workload->meta.controller) {
    work.kind = owner->kind;
    work.key.name = owner->name;
  } else if (work.workload->group) {
    work.kind = "PodGroup";
  }
}

bool is_a_service(const Submission& work) {
  const auto& group = work.workload->group;
  return api::parent_type::of_kind(work.kind.str()) != nullptr || (group && !group->parent_type.empty());
}

// The run time of work that had not started when the dump was saved.
class TypicalRuns {
 public:
  void add(const api::Workload& workload, Duration run) {
    for (const api::ObjectKey& queue : {cache::local_queue_of(workload), any_queue}) runs_[queue].push_back(run);
  }
  void sort() {
    for (auto& [queue, runs] : runs_) std::ranges::sort(runs);
  }
  // The median in its LocalQueue, or else in all. Empty if no run has ended.
  std::optional<Duration> of(const api::Workload& workload) const {
    for (const api::ObjectKey& queue : {cache::local_queue_of(workload), any_queue}) {
      if (const auto found = runs_.find(queue); found != runs_.end()) return found->second[found->second.size() / 2];
    }
    return std::nullopt;
  }

 private:
  static inline const api::ObjectKey any_queue;
  std::unordered_map<api::ObjectKey, std::vector<Duration>> runs_;
};

class Rewinder {
 public:
  Rewinder(const Period& period, const RecordedTerms& terms, scheduler::Snapshot& cluster)
      : terms_(terms), cluster_(cluster), summary_{.period = period} {}

  ReplaySummary run(std::vector<Submission>& work) && {
    study(work);
    std::vector<Submission> kept;
    kept.reserve(work.size());
    for (Submission& each : work) {
      if (take_back(each)) kept.push_back(std::move(each));
    }
    work = std::move(kept);
    return summary_;
  }

 private:
  Time start() const { return summary_.period.start; }
  Duration on_the_clock(Time time) const { return std::max(time - start(), Duration{}); }
  bool ended_earlier(const Life& life) const { return life.ended && *life.ended <= start() && life.created < start(); }

  void study(const std::vector<Submission>& work) {
    std::vector<std::pair<Time, const Submission*>> earlier;
    for (const Submission& each : work) {
      const Life life = has_a_past(each) ? life_of(*each.workload, terms_) : Life{};
      ++created_at_[life.created];
      if (life.fate != Fate::Ended) continue;
      typical_.add(*each.workload, *life.ended - *life.admitted);
      if (ended_earlier(life) && each.workload->status.is_finished()) earlier.emplace_back(*life.ended, &each);
    }
    typical_.sort();
    std::ranges::sort(earlier);
    // The queues learn from a finished Workload by seeing it, as after a restart.
    const cache::Ptr<api::Workload> none;
    for (const auto& [ended, each] : earlier) {
      cluster_.queues.update(none, each->workload);
      cluster_.queues.update(each->workload, none);
    }
  }

  // Returns whether the work has a part in the replay.
  bool take_back(Submission& work) {
    if (work.ended_without_workload) return leave_out(work, summary_.left_out.without_workload);
    if (!has_a_past(work)) {
      if (work.workload && work.workload->status.is_finished()) return leave_out(work, summary_.left_out.never_ran);
      if (work.residents.empty() && work.created != Time{}) work.submit_at = on_the_clock(work.created);
      return true;
    }
    const Life life = life_of(*work.workload, terms_);
    if (ended_earlier(life)) return leave_out(work, summary_.left_out.ended_earlier);
    switch (life.fate) {
      case Fate::NeverRan: return leave_out(work, summary_.left_out.never_ran);
      case Fate::Inactive: return leave_out(work, summary_.left_out.inactive);
      case Fate::Ended: ++summary_.ended; break;
      case Fate::Running: ++summary_.running; break;
      case Fate::Waiting: ++summary_.waiting; break;
    }
    relive(work, life);
    return true;
  }

  bool leave_out(Submission& work, std::int64_t& count) {
    ++count;
    vacate(work);
    return false;
  }

  void relive(Submission& work, const Life& life) {
    const auto clocked = [&](Time time) { return on_the_clock(time); };
    work.recorded = {life.admitted.transform(clocked), life.ended.transform(clocked),
                     evictions_of(work.workload->status)};
    work.submit_at = on_the_clock(life.created);
    name_after_owner(work);
    const bool is_under_way =
        life.admitted && *life.admitted < start() && work.workload->status.reservation() != nullptr;
    work.run_for = run_time_of(work, life, is_under_way);
    if (!is_under_way || life.ended) vacate(work);
    api::Workload workload = as_at_start(*work.workload, life, is_under_way);
    if (!is_under_way && !work.declines_claim) claim_pods(workload);
    work.workload = std::make_shared<const api::Workload>(std::move(workload));
  }

  // As the webhook would, for a job that ran under Kueue or without `claimQueuedPods`.
  void claim_pods(api::Workload& workload) const {
    const auto asks_for_default = [](const api::PodSet& set) {
      const Name& named = set.pod_template->pod.scheduler_name;
      return named.empty() || named.str() == "default-scheduler";
    };
    const config::SchedulerOptions& scheduler = cluster_.config.scheduler;
    if (!scheduler.claim_queued_pods || !std::ranges::all_of(workload.pod_sets, asks_for_default)) return;
    for (api::PodSet& set : workload.pod_sets) {
      auto claimed = std::make_shared<api::PodTemplate>(*set.pod_template);
      claimed->pod.scheduler_name = scheduler.name;
      set.pod_template = std::move(claimed);
    }
  }

  // For work that is under way this is the whole run, since the Engine takes off the time that it has used.
  std::optional<Duration> run_time_of(const Submission& work, const Life& life, bool is_under_way) const {
    if (!life.ended && (work.run_for || is_a_service(work))) return work.run_for;
    if (!life.admitted) return typical_.of(*work.workload);
    const Time from = is_under_way ? *life.admitted : std::max(*life.admitted, start());
    return std::max(life.ended.value_or(summary_.period.saved) - from, Duration{});
  }

  api::Workload as_at_start(api::Workload workload, const Life& life, bool is_under_way) const {
    workload.active = true;
    workload.meta.created = life.created;
    workload.meta.deleted.reset();
    // Creation times count in seconds, and the UID breaks a tie: here, in favour of the one that really started first.
    if (created_at_.at(life.created) > 1) {
      workload.meta.uid = fmt::format("{:020}-{}", life.admitted.value_or(Time::max()).time_since_epoch().count(),
                                      workload.meta.uid.str());
    }
    if (!is_under_way) {
      workload.status = {};
    } else if (life.ended) {
      for (const Name& type : {api::condition::finished, api::condition::pods_ready, api::condition::evicted})
        workload.status.conditions.erase(type);
      workload.status.reclaimable = {};
    }
    return workload;
  }

  // The dump's claims give up their devices once their pods have left the nodes.
  void vacate(Submission& work) {
    for (const api::PodPtr& pod : std::exchange(work.residents, {})) {
      if (cluster_.nodes.cluster().devices().claims.of_consumer(pod->meta.uid).empty()) continue;
      cluster_.nodes.set_pod(pod);
      cluster_.nodes.remove_pod(pod->meta.key);
    }
  }

  const RecordedTerms& terms_;
  scheduler::Snapshot& cluster_;
  ReplaySummary summary_;
  TypicalRuns typical_;
  // How many Workloads were created at each time.
  std::map<Time, std::int64_t> created_at_;
};

}  // namespace

RecordedTerms terms_in(const cache::QueueCatalog& catalog) {
  RecordedTerms terms;
  for (const auto& [key, local] : catalog.local_queues) {
    if (const api::ClusterQueue* queue = catalog.cluster_queues.named(local->spec.cluster_queue))
      terms[key] = queue->spec.terms;
  }
  return terms;
}

Period period_of_replay(std::span<const Submission> work, const RecordedTerms& terms, Time saved,
                        std::optional<Duration> since, Notes& notes) {
  constexpr std::string_view why_gone =
      "A Workload is deleted with its job, as by ttlSecondsAfterFinished, or by objectRetentionPolicies";
  std::optional<Time> oldest;
  for (const Submission& each : work) {
    const Life life = has_a_past(each) ? life_of(*each.workload, terms) : Life{};
    if (life.fate == Fate::Ended) oldest = earliest({oldest, life.created});
  }
  if (!oldest) throw InputError(fmt::format("--replay: the input has no Workload that ran and finished. {}", why_gone));
  if (since && *since > saved - *oldest) {
    add_note(notes, fmt::format("--since: the finished Workloads go back only {}, so the replay does too. {}",
                                brief(saved - *oldest), why_gone));
  }
  return {.start = saved - *shortest({since, saved - *oldest}), .saved = saved};
}

ReplaySummary rewind(std::vector<Submission>& work, const Period& period, const RecordedTerms& terms,
                     scheduler::Snapshot& cluster) {
  return Rewinder(period, terms, cluster).run(work);
}

}  // namespace berth::simulator
