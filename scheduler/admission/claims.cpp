#include "scheduler/admission/claims.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "scheduler/admission/planned_pods.h"
#include "scheduler/preemption/future.h"

namespace berth::scheduler {
namespace {

using cache::Change;

std::string path_of(const api::Name& queue, const cache::QueueState& queues) {
  std::string path;
  for (const cache::QuotaNode* node : queues.outlook().queue(queue)->path())
    path += fmt::format("/{}", node->name.str());
  return path;
}

// No real pod has such a name, and none outranks it.
std::vector<cache::Nominee> nominees_for(const Applicant& applicant, const Assignment& assignment) {
  const api::Workload& workload = *applicant.entry.workload;
  const std::vector<cache::PodSetShape> shapes = pods_to_place(workload, assignment.admission, applicant.queues);
  std::vector<cache::Nominee> nominees;
  for (const cache::Plan::PodSet& planned : assignment.plan.pod_sets) {
    const api::Pod& shape = *std::ranges::find(shapes, planned.name, &cache::PodSetShape::name)->pod;
    for (const api::Name& node : planned.nodes) {
      auto pod = std::make_shared<api::Pod>(shape);
      pod->meta.key.name = fmt::format("{}/{}", workload.meta.key.name.str(), nominees.size());
      pod->priority = std::numeric_limits<std::int32_t>::max();
      nominees.push_back({std::move(pod), node});
    }
  }
  return nominees;
}

// Returns how many of them were running, or about to.
std::int32_t evict(const Applicant& applicant, const std::vector<Victim>& victims, cache::NodeState& nodes) {
  cache::QueueState& queues = applicant.queues;
  std::int32_t holders = 0;
  for (const auto& [victim, reason] : victims) {
    const api::ObjectKey& key = victim->workload->meta.key;
    if (victim->filing.holds_quota()) ++holders;
    queues.preempt(key, {.reason = reason,
                         .preemptor = applicant.entry.workload,
                         .preemptor_path = path_of(applicant.entry.filing.cluster_queue, queues),
                         .victim_path = path_of(victim->filing.cluster_queue, queues)});
    settle_room(key, queues, nodes, applicant.now);
  }
  release_abandoned_room(queues, nodes);
  return holders;
}

}  // namespace

ClaimSetAside::ClaimSetAside(const Applicant& applicant, cache::NodeState& nodes)
    : claim_(applicant.entry.claim.get()), cluster_(nodes.cluster()), trial_(applicant.queues.outlook()) {
  if (claim_ == nullptr) return;
  trial_.release(applicant.entry.filing.cluster_queue, applicant.entry.filing.usage);
  preemption::unseat_nominees(*claim_, cluster_);
}

ClaimSetAside::~ClaimSetAside() {
  if (claim_ != nullptr) preemption::seat_nominees(*claim_, cluster_);
}

cache::Blocker preempt_and_claim(const Applicant& applicant, Finding finding, cache::NodeState& nodes) {
  const cache::WorkloadEntry& entry = applicant.entry;
  Assignment& assignment = finding.assignment.value();
  std::int32_t victims = entry.claim ? entry.claim->victims : 0;
  if (entry.claim || !assignment.victims.value().empty() || may_succeed_a_leaver(applicant)) {
    victims += evict(applicant, assignment.victims.value(), nodes);
    // Moving the nominees wakes nobody, or two preemptors could wake each other for ever.
    if (entry.claim) preemption::unseat_nominees(*entry.claim, nodes.cluster());
    std::vector<cache::Nominee> nominees = nominees_for(applicant, assignment);
    applicant.queues.claim(entry.workload->meta.key, {std::move(assignment.admission), std::move(nominees), victims});
    preemption::seat_nominees(*entry.claim, nodes.cluster());
  }

  cache::Blocker blocker = std::move(finding.blocker);
  blocker.any_easing = true;
  if (!assignment.plan.pod_sets.empty()) blocker.node_changes |= Change::Node | Change::RoomFreed | Change::Regrouped;
  std::string_view cause = blocker.wait.message.str();
  if (cause.ends_with('.')) cause.remove_suffix(1);
  blocker.wait.message = victims > 0 ? fmt::format("{}. Pending the preemption of {} workload(s)", cause, victims)
                                     : fmt::format("{}. Pending the end of work that is already stopping", cause);
  return blocker;
}

void release_abandoned_room(cache::QueueState& queues, cache::NodeState& nodes) {
  for (const cache::Nominee& nominee : queues.take_abandoned()) nodes.nominate(nominee.pod, nullptr);
}

}  // namespace berth::scheduler
