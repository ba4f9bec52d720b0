#include "test/simulation/checks/safety.h"

#include "test/simulation/checks/violation.h"

namespace berth::simulation {

void Safety::check(const Change& change) {
  if (change.is_berths() && change.after) require_no_foreign_name(change.after->key.ns, change.after->text);
  if (const auto* queue = change.now<ClusterQueue>()) note_quota(*queue);

  if (const auto* job = change.now<Job>(); job != nullptr && change.before) {
    const Job& was = *change.was<Job>();
    const bool resumed = was.suspended && !job->suspended;
    if (change.is_berths() && resumed) unruly_.erase(job->uid);
    if (!change.is_berths() && (resumed || (was.parallelism != job->parallelism && !job->is_elastic)))
      unruly_.insert(job->uid);
    check_covered(*job);
  }

  if (const auto* pod = change.now<Pod>(); pod != nullptr && change.before) {
    if (change.is_berths() && change.was<Pod>()->node != pod->node) check_binding(*pod);
    if (change.was<Pod>()->node != pod->node) check_queued(*pod);
    if (change.was<Pod>()->requests != pod->requests) check_size(*pod);
    check_covered(*pod);
  }

  if (const auto* workload = change.now<Workload>()) {
    check_quota(change.was<Workload>(), *workload);
    if (!change.before) check_single(*workload);
  }
  if (const auto* was = change.was<Workload>()) {
    for (const Ptr<Job>& job : owners_of<Job>(store_, *was)) check_covered(*job);
    for (const Ptr<Pod>& pod : pods_under(store_, *was)) check_covered(*pod);
  }
}

void Safety::note_quota(const ClusterQueue& queue) {
  for (auto& [flavor, by_resource] : quotas_.try_emplace(queue.key.name, queue).first->second.quotas) {
    for (auto& [resource, quota] : by_resource)
      quota.nominal = std::max(quota.nominal, queue.quotas.at(flavor).at(resource).nominal);
  }
}

void Safety::check_quota(const Workload* was, const Workload& now) const {
  Usage before = was != nullptr ? charge_of(store_, *was) : Usage();
  for (const auto& [flavor, charged] : charge_of(store_, now)) {
    if (charged.fits_in(before[flavor])) continue;
    const Amounts left = headroom(store_, quotas_, now.cluster_queue, flavor);
    for (const auto& [resource, amount] : resources) {
      require(charged.*amount <= before[flavor].*amount || left.*amount >= 0, "no quota is exceeded",
              "{} takes {} {} past its limit for {} in flavor {}", now.key.string(), now.cluster_queue, -(left.*amount),
              resource, flavor);
    }
  }
}

void Safety::check_single(const Workload& workload) const {
  if (workload.is_slice) return;
  for (const Ptr<Workload>& other : store_.all<Workload>()) {
    const bool same_job = std::ranges::find_first_of(other->owners, workload.owners) != other->owners.end();
    require(other->uid == workload.uid || !same_job, "a job has one Workload", "{} has the owner of {}",
            workload.key.string(), other->key.string());
  }
}

// Another scheduler may take the same room at the same time, so only Berth's own pods are counted.
void Safety::check_binding(const Pod& pod) const {
  require(pod.placed, "Berth binds only pods that name it", "it bound {}", pod.key.string());
  if (const Ptr<Node> node = store_.find<Node>("", pod.node)) {
    const Amounts taken = requests_on(store_, *node, [](const Pod& other) { return other.placed; });
    require(taken.fits_in(node->allocatable), "no node is overbooked", "{} has {} of {} taken", pod.node,
            taken.string(), node->allocatable.string());
  }
  // The pods of a Job that is deleted are on their way out, and a binding may have been sent before.
  const auto jobs = owners_of<Job>(store_, pod);
  if (jobs.empty() || jobs.front()->deleted) return;
  require(!pod.workload.empty(), "no pod is bound without admission", "{} names no Workload", pod.key.string());
  const Ptr<Workload> workload = workload_of(store_, pod);
  require((workload && workload->holds_quota()) || unruly_.contains(jobs.front()->uid),
          "no pod is bound without admission", "the Workload of {} holds no quota", pod.key.string());
  if (!workload || !workload->is_slice || !workload->lets_run()) return;
  const auto bound =
      std::ranges::count_if(pods_under(store_, *workload), [](const Ptr<Pod>& each) { return !each->node.empty(); });
  require(bound <= workload->pod_sets.front().admitted, "no job runs more than was admitted", "{} has {} pods bound",
          workload->key.string(), bound);
}

void Safety::check_covered(const Job& job) const {
  if (job.deleted || job.finished || unruly_.contains(job.uid) || (job.suspended && job.active == 0)) return;
  const Ptr<Workload> workload = workload_of(store_, job);
  require(workload && workload->holds_quota(), "no job runs without admission", "{} does", job.key.string());
  require(job.suspended || job.is_elastic || job.pods_wanted() <= workload->pods_needed(),
          "no job runs more than was admitted", "{} runs {} pods on quota for {}", job.key.string(), job.pods_wanted(),
          workload->pods_needed());
}

void Safety::check_covered(const Pod& pod) const {
  if (!pod.is_queued() || !pod.is_live() || pod.workload.empty()) return;
  const Ptr<Workload> workload = workload_of(store_, pod);
  require(workload && workload->holds_quota(), "no pod is started without admission", "{} is", pod.key.string());
  Amounts started;
  for (const Ptr<Pod>& each : pods_under(store_, *workload)) started += each->requests;
  require(started.fits_in(workload->requests()), "no group runs more than was admitted", "{} runs {} on quota for {}",
          workload->key.string(), started.string(), workload->requests().string());
}

// A Job's pods are judged with their Job.
void Safety::check_queued(const Pod& pod) const {
  const bool would_be_queued = pod.label(job_label).empty() && store_.find<LocalQueue>(pod.key.ns, "default");
  require(!would_be_queued || !pod.workload.empty(), "no pod runs outside its namespace's default queue", "{} does",
          pod.key.string());
}

void Safety::check_size(const Pod& pod) const {
  const Ptr<Workload> workload = workload_of(store_, pod);
  const auto has_room = [&](const Workload::PodSet& pod_set) { return pod.requests.fits_in(pod_set.requests); };
  require(workload && std::ranges::any_of(workload->pod_sets, has_room), "no pod grows beyond what was admitted",
          "{} now has {}", pod.key.string(), pod.requests.string());
}

}  // namespace berth::simulation
