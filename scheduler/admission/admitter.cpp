#include "scheduler/admission/admitter.h"

#include <algorithm>

#include "scheduler/admission/assign.h"
#include "scheduler/admission/claims.h"
#include "scheduler/admission/planned_pods.h"

namespace berth::scheduler {
namespace {

cache::Usage request_of(const Applicant& applicant, const Assignment& assignment) {
  return cache::usage_of(*applicant.entry.workload, assignment.admission);
}

bool needs_nodes(const Applicant& applicant) {
  const auto is_ours = [&](const api::PodSet& pod_set) {
    return cache::names_berth(pod_set, applicant.queues.rules());
  };
  return std::ranges::any_of(applicant.entry.workload->pod_sets, is_ours);
}

// In a StrictFIFO queue nothing is kept for a Workload that is not first, since it could not start.
void drop_overtaken_claims(const api::Name& name, cache::QueueState& queues) {
  const api::ClusterQueue* queue = queues.catalog().cluster_queues.named(name);
  if (queue == nullptr || !queue->spec.strict_fifo) return;
  for (const cache::WorkloadEntry* claimant : queues.claimants(name)) {
    if (claimant != queues.first_in(name)) queues.drop_claim(claimant->workload->meta.key);
  }
}

}  // namespace

cache::QueueRules queue_rules(const config::Configuration& config) {
  return {
      .resources = config.resources,
      .scheduler_name = config.scheduler.name,
      .requeue_by_eviction_time = config.wait_for_pods_ready && config.wait_for_pods_ready->requeue_by_eviction_time,
      .past_usage = config.admission_fair_sharing};
}

// Admitting or parking a head stirs its queue, whose next head enters at the next step.
void Admitter::gather_heads(cache::QueueState& queues, cache::NodeState& nodes, api::Time now) {
  do {
    release_abandoned_room(queues, nodes);
    for (const api::Name& queue : queues.take_stirred(nodes.take_changes(), now)) {
      order_.withdraw(queue);
      blocked_heads_.review(queue, queues);
      drop_overtaken_claims(queue, queues);
      if (const cache::WorkloadEntry* head = queues.head(queue)) order_.enter(*head);
    }
  } while (queues.is_stirred());
}

Admitter::Outcome Admitter::step(cache::QueueState& queues, cache::NodeState& nodes, api::Time now) {
  gather_heads(queues, nodes, now);

  while (!order_.empty()) {
    const api::Name queue = order_.first(queues.outlook());
    if (const cache::WorkloadEntry* head = queues.head(queue)) {
      const Applicant applicant{*head, queues, config_, now};
      auto finding = judge(applicant, nodes);
      return finding ? carry_out(applicant, std::move(*finding), nodes) : finding.error();
    }
    order_.withdraw(queue);
  }
  if (borrowers_.empty()) return Outcome::NothingToTry;
  for (const api::Name& queue : std::exchange(borrowers_, {})) queues.ease(queue);
  return step(queues, nodes, now);
}

// Quota alone comes first: it is far cheaper to ask than the nodes are, and it settles whose turn it is.
std::expected<Finding, Admitter::Outcome> Admitter::judge(const Applicant& applicant, cache::NodeState& nodes) {
  const ClaimSetAside aside(applicant, nodes);
  Finding finding = assign(applicant, nullptr);
  blocked_heads_.note(applicant, finding, order_);
  if (!finding.assignment) return finding;

  order_.enter(applicant.entry, finding.assignment->borrow_level, request_of(applicant, *finding.assignment));
  if (order_.first(applicant.queues.outlook()) != applicant.entry.filing.cluster_queue)
    return std::unexpected(Outcome::Yielded);
  if (needs_nodes(applicant)) {
    if (nodes.has_unplanned_room()) return std::unexpected(Outcome::AwaitsReplanning);
    finding = assign(applicant, &nodes);
  }
  return finding;
}

// For a Workload that could start at once.
std::optional<cache::Blocker> Admitter::reason_to_wait(const Applicant& applicant, const Assignment& assignment) const {
  if (config_.wait_for_pods_ready && config_.wait_for_pods_ready->block_admission && applicant.queues.has_starters()) {
    return cache::Blocker{.wait = {"Waiting", "waiting for all admitted workloads to be in PodsReady condition"},
                          .behind_starters = true};
  }
  if (applicant.entry.claim) return std::nullopt;
  const Precedence precedence = order_.precedence_of(applicant.entry, assignment.borrow_level);
  return blocked_heads_.objection(applicant, precedence, request_of(applicant, assignment))
      .transform([](cache::Wait wait) { return cache::Blocker{.wait = std::move(wait), .any_easing = true}; });
}

Admitter::Outcome Admitter::carry_out(const Applicant& applicant, Finding finding, cache::NodeState& nodes) {
  cache::QueueState& queues = applicant.queues;
  const api::ObjectKey& key = applicant.entry.workload->meta.key;
  if (!finding.assignment) {
    if (applicant.entry.claim) queues.drop_claim(key);
    queues.park(key, std::move(finding.blocker));
    return Outcome::Parked;
  }
  if (!finding.can_start()) {
    queues.park(key, preempt_and_claim(applicant, std::move(finding), nodes));
    return Outcome::Preempting;
  }
  if (auto blocker = reason_to_wait(applicant, *finding.assignment)) {
    queues.park(key, std::move(*blocker));
    return Outcome::Parked;
  }
  if (finding.assignment->borrow_level > 0) borrowers_.insert(applicant.entry.filing.cluster_queue);
  queues.assume(key, std::move(finding.assignment->admission));
  settle_room(key, queues, nodes, applicant.now, finding.assignment->plan);
  release_abandoned_room(queues, nodes);
  return Outcome::Admitted;
}

}  // namespace berth::scheduler
