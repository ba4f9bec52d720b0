#include "test/simulation/checks/causes.h"

#include "test/simulation/checks/violation.h"

namespace berth::simulation {
namespace {

// Several faults of a watch in a row, and then `replanTimeout`.
constexpr Duration memory = 4min;
// `waitForPodsReady.timeout` counts from the decision to admit, whose write may land 30 s late.
constexpr Duration least_wait_for_pods = 14s;

bool is_deletion(const Change& change) {
  return change.before && !change.before->deleted && (!change.after || change.after->deleted);
}

bool changes_room(const Change& change) {
  const std::string& resource = change.object().key.resource;
  return change.before && (change.is<Node>() || resource == "resourceslices" || resource == "deviceclasses" ||
                           resource == "resourceclaimtemplates");
}

// The priorities of its least and its most important pod set. The class `pods-N` has the value N.
std::pair<int, int> pod_priorities_of(const Workload& workload) {
  std::set<int> values;
  for (const Workload::PodSet& pod_set : workload.pod_sets)
    values.insert(pod_set.priority_class.empty() ? 0 : pod_set.priority_class.back() - '0');
  return {*values.begin(), *values.rbegin()};
}

}  // namespace

void Causes::check(const Change& change) {
  note(change);
  if (!change.is_berths() || !change.before) return;
  if (const auto* job = change.now<Job>(); job != nullptr && job->suspended && !change.was<Job>()->suspended) {
    check_stop(*job);
  }
  if (const auto* was = change.was<Pod>(); was != nullptr && !was->is_termination_target) {
    if (is_deletion(change) || (change.after && change.now<Pod>()->is_termination_target)) check_stop(*was);
  }
  if (becomes(change, "Evicted")) check_eviction(*change.now<Workload>());
  if (becomes(change, "Preempted")) check_min_runtime(*change.was<Workload>(), *change.now<Workload>());
  if (const auto* slice = change.now<Workload>();
      slice != nullptr && slice->lets_run() && slice->pods_needed() < change.was<Workload>()->pods_needed())
    check_shrink(*slice);
  if (becomes(change, "Finished")) check_finish(*change.now<Workload>());
  if (change.is<Workload>() && is_deletion(change)) check_deletion(*change.was<Workload>());
}

void Causes::note(const Change& change) {
  const Duration now = clock_.elapsed();
  if (change.is_berths() && std::exchange(leader_, change.actor) != change.actor && change.actor != "berth#1") {
    room_at_risk_ = now;
  }
  if (changes_room(change) || change.actor == "scheduler") room_at_risk_ = now;
  if (change.object().key.resource == "reservations") reservation_changed_ = now;
  for (const Ptr<Object>& version : {change.before, change.after}) {
    if (const auto* queue = dynamic_cast<const Queue*>(version.get()); queue && queue->stopped) queue_stopped_ = now;
    if (version && !version->label(policy_label).empty()) policy_changed_ = now;
    if (const auto* workload = dynamic_cast<const Workload*>(version.get())) {
      note_rival(*workload, workload->priority, pod_priorities_of(*workload).second);
    }
    if (const auto* pod = dynamic_cast<const Pod*>(version.get()); pod && pod->node.empty()) {
      note_rival(*pod, 0, pod->priority);
    }
  }
  if (const auto* queue = change.now<ClusterQueue>()) queues_.try_emplace(queue->key.name, *queue);
  if (becomes(change, "QuotaReserved")) cluster_queues_[change.after->uid] = change.now<Workload>()->cluster_queue;
  if (change.is<Job>() && change.actor == "user" && change.before) edited_jobs_.insert(change.before->uid);
  if (change.is<Workload>() && (!change.before || becomes(change, "QuotaReserved")))
    reserved_at_[change.after->uid] = now;
  // A slice goes on with its job's clock, even if its predecessor's eviction was stored just before its admission.
  if (change.is<Workload>() && becomes(change, "Admitted")) {
    const auto& admitted = dynamic_cast<const Workload&>(*change.after);
    for (const Ptr<Workload>& other : store_.all<Workload>()) {
      if (admitted.is_slice && other->gang == admitted.gang && other->holds_quota() && other->is("Admitted"))
        reserved_at_[admitted.uid] = std::min(reserved_at_.at(admitted.uid), reserved_at_.at(other->uid));
    }
  }
}

void Causes::note_rival(const Object& object, int priority, int pod_priority) {
  Rival& rival = rivals_.try_emplace(object.uid, priority, priority, pod_priority).first->second;
  rival = {std::min(rival.lowest, priority), std::max(rival.highest, priority), pod_priority, clock_.elapsed()};
}

bool Causes::is_recent(std::optional<Duration> time) const { return time && clock_.elapsed() - *time < memory; }

bool Causes::refuses_pods(const std::string& ns) const {
  const Ptr<Object> stored = store_.find({"namespaces", "", ns});
  return is_recent(policy_changed_) || !stored || stored->deleted || !stored->label(policy_label).empty();
}

bool Causes::has_rival_above(int pod_priority) const {
  const auto still_waits = [&](const std::string& uid) {
    return std::ranges::count(store_.everything(), uid, &Object::uid) > 0;
  };
  return std::ranges::any_of(rivals_, [&](const auto& entry) {
    return entry.second.pod_priority > pod_priority &&
           (is_recent(entry.second.last_waited) || still_waits(entry.first));
  });
}

void Causes::check_stop(const Job& job) const {
  const Ptr<Workload> workload = workload_of(store_, job);
  require(!workload || !workload->lets_run() || edited_jobs_.contains(job.uid), "no job is stopped without cause",
          "{} was suspended while its Workload was admitted", job.key.string());
}

void Causes::check_stop(const Pod& pod) const {
  // Berth deletes an unbound pod that it steered to a node which can no longer take it.
  if (pod.steered && pod.node.empty() && is_recent(room_at_risk_)) return;
  if (!pod.is_queued()) {
    const Ptr<Workload> workload = workload_of(store_, pod);
    const auto runs_beside = [&](const Ptr<Pod>& other) {
      return other->workload == pod.workload && other->uid != pod.uid && other->is_live() && !other->gated;
    };
    const bool is_surplus = workload && workload->is_slice &&
                            std::ranges::count_if(store_.all<Pod>(), runs_beside) >= workload->pods_needed();
    if (is_surplus || shrunk_.contains(pod.workload)) return;
    require(has_rival_above(pod.priority) || is_recent(reservation_changed_),
            "a pod is preempted only for a more important one", "{} was", pod.key.string());
    require(!pod.placed || pod.owners.empty() || !workload || !workload->lets_run(), "a Workload is evicted whole",
            "{} was deleted alone", pod.key.string());
    return;
  }
  const Ptr<Workload> workload = workload_of(store_, pod);
  require(pod.gated || !workload || !workload->lets_run() || (!pod.placed && has_rival_above(pod.priority)),
          "no pod is stopped without cause", "{} was while its Workload was admitted", pod.key.string());
}

void Causes::check_eviction(const Workload& workload) const {
  const std::string& reason = workload.condition("Evicted").reason;
  const Duration age = clock_.elapsed() - reserved_at_.at(workload.uid);
  const bool has_cause =
      (reason == "Preempted" && has_preemptor(workload)) ||
      (reason == "NodeFailures" && (room_at_risk_ > clock_.elapsed() - age - memory || !workload.is("Admitted"))) ||
      (reason == "PodsReadyTimeout" && age >= least_wait_for_pods && !workload.is("PodsReady")) ||
      (reason.starts_with("Deactivated") && !workload.active) ||
      (reason.ends_with("QueueStopped") && is_recent(queue_stopped_)) ||
      (reason == "PodsRefused" && refuses_pods(workload.key.ns)) ||
      (reason == "AdmissionCheck" && !workload.checks_ready);
  require(has_cause, "no Workload is evicted without cause", "{} was, for {}", workload.key.string(), reason);
}

// Between queues, priority need not count.
bool Causes::has_preemptor(const Workload& victim) const {
  const std::string& reason = victim.condition("Preempted").reason;
  if (reason == "ByReservation") return is_recent(reservation_changed_);
  const std::string uid = preemptor_of(victim);
  if (uid.empty()) return has_rival_above(pod_priorities_of(victim).first);
  const auto rival = rivals_.find(uid);
  if (rival == rivals_.end()) return false;
  const ClusterQueue& queue = queues_.at(cluster_queues_.at(victim.uid));
  const int lead = rival->second.highest - rivals_.at(victim.uid).lowest;
  if (reason == "Opportunistic") return queue.is_opportunistic;
  if (reason == "Moved") return queue.is_movable && lead >= 0;
  return reason != "InClusterQueue" || lead > 0 || (lead == 0 && queue.preempts_equals);
}

void Causes::check_min_runtime(const Workload& was, const Workload& victim) const {
  const std::string& reason = victim.condition("Preempted").reason;
  if (!was.is("Admitted") || reason == "ByReservation" || reason == "Opportunistic") return;
  const Duration ran = victim.condition("Preempted").since - was.condition("Admitted").since;
  require(ran >= queues_.at(was.cluster_queue).min_runtime, "no Workload is preempted before its minimum run time",
          "{} was, after {}", victim.key.string(), format_duration(ran));
}

void Causes::check_shrink(const Workload& slice) {
  const auto jobs = owners_of<Job>(store_, slice);
  if (!slice.is_slice || jobs.empty()) return;
  if (slice.min_pods > 0) shrunk_.insert(slice.gang);
  const int wanted = jobs.front()->pods_wanted();
  require(slice.pods_needed() >= (slice.min_pods > 0 ? std::min(slice.min_pods, wanted) : wanted) ||
              edited_jobs_.contains(jobs.front()->uid),
          "no job is shrunk below its least size", "{} has {} pods", slice.key.string(), slice.pods_needed());
}

void Causes::check_finish(const Workload& workload) const {
  if (is_replaced(store_, workload)) return;
  constexpr std::string_view rule = "a Workload is finished only once its job is over";
  for (const Ptr<Job>& job : owners_of<Job>(store_, workload)) {
    require(job->finished || job->deleted, rule, "{} is not", job->key.string());
  }
  for (const Ptr<Pod>& pod : owners_of<Pod>(store_, workload)) {
    require(!pod->is_live(), rule, "{} is not", pod->key.string());
  }
}

void Causes::check_deletion(const Workload& workload) const {
  const auto is_edited = [&](const std::string& uid) { return edited_jobs_.contains(uid); };
  const bool is_growth = !workload.replaces.empty() && !workload.is("Admitted");
  // A create that lands late may give a job a second Workload.
  const bool is_second = !workload.holds_quota() && std::ranges::any_of(store_.all<Workload>(), [&](const auto& other) {
    return other->uid != workload.uid && other->owners == workload.owners && other->replaces.empty() &&
           !other->deleted && !other->is("Finished");
  });
  require(workload.is("Finished") || is_growth || is_second || workload.owners.empty() ||
              std::ranges::any_of(workload.owners, is_edited),
          "no Workload is deleted without cause", "{} was", workload.key.string());
}

}  // namespace berth::simulation
