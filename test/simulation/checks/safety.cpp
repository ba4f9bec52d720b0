#include "test/simulation/checks/safety.h"

#include "test/simulation/checks/violation.h"

namespace berth::simulation {

void Safety::check(const Change& change) {
  if (const auto* queue = change.now<ClusterQueue>()) note_quota(*queue);

  if (const auto* job = change.now<Job>(); job != nullptr && change.before) {
    const Job& was = *change.was<Job>();
    const bool resumed = was.suspended && !job->suspended;
    if (change.is_berths() && resumed) unruly_.erase(job->uid);
    if (!change.is_berths() && (resumed || was.parallelism != job->parallelism)) unruly_.insert(job->uid);
    check_covered(*job);
  }

  if (const auto* pod = change.now<Pod>(); pod != nullptr && change.before) {
    if (change.is_berths() && change.was<Pod>()->node != pod->node) check_binding(*pod);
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
  for (auto& [flavor, quota] : quotas_.try_emplace(queue.key.name, queue).first->second.quotas) {
    quota.nominal = std::max(quota.nominal, queue.quotas.at(flavor).nominal);
  }
}

void Safety::check_quota(const Workload* was, const Workload& now) const {
  Usage before = was != nullptr ? charge_of(*was) : Usage();
  for (const auto& [flavor, cpus] : charge_of(now)) {
    if (cpus <= before[flavor]) continue;
    const int left = headroom(store_, quotas_, now.cluster_queue, flavor);
    require(left >= 0, "no quota is exceeded", "{} takes {} of flavor {} {} past its limit", now.key.string(),
            now.cluster_queue, flavor, -left);
  }
}

void Safety::check_single(const Workload& workload) const {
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
    const int cpus = cpus_on(store_, *node, [](const Pod& other) { return other.placed; });
    require(cpus <= node->cpus, "no node is overbooked", "{} has {} of {} cpus taken", pod.node, cpus, node->cpus);
  }
  // The pods of a Job that is deleted are on their way out, and a binding may have been sent before.
  const auto jobs = owners_of<Job>(store_, pod);
  if (jobs.empty() || jobs.front()->deleted) return;
  require(!pod.workload.empty(), "no pod is bound without admission", "{} names no Workload", pod.key.string());
  const Ptr<Workload> workload = workload_of(store_, pod);
  require((workload && workload->holds_quota()) || unruly_.contains(jobs.front()->uid),
          "no pod is bound without admission", "the Workload of {} holds no quota", pod.key.string());
}

void Safety::check_covered(const Job& job) const {
  if (job.deleted || job.finished || unruly_.contains(job.uid) || (job.suspended && job.active == 0)) return;
  const Ptr<Workload> workload = workload_of(store_, job);
  require(workload && workload->holds_quota(), "no job runs without admission", "{} does", job.key.string());
  require(job.suspended || job.pods_wanted() <= workload->pods_needed(), "no job runs more than was admitted",
          "{} runs {} pods on quota for {}", job.key.string(), job.pods_wanted(), workload->pods_needed());
}

void Safety::check_covered(const Pod& pod) const {
  if (!pod.is_queued() || !pod.is_live() || pod.workload.empty()) return;
  const Ptr<Workload> workload = workload_of(store_, pod);
  require(workload && workload->holds_quota(), "no pod is started without admission", "{} is", pod.key.string());
  const auto started = std::ssize(pods_under(store_, *workload));
  require(started <= workload->pods_needed(), "no group runs more than was admitted", "{} runs {} pods on quota for {}",
          workload->key.string(), started, workload->pods_needed());
}

}  // namespace berth::simulation
