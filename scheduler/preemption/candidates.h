#pragma once

// Which Workloads may be victims, and in which order. A Pass then chooses among them.

#include <functional>
#include <optional>
#include <vector>

#include <boost/unordered/unordered_flat_set.hpp>

#include "scheduler/framework/admission_context.h"
#include "scheduler/preemption/disruption_budgets.h"

namespace berth::scheduler {

// The resources that the preemptor and its victims compete for.
struct ContendedResources {
  bool includes(const api::FlavorResource& key) const;
  bool is_borrowed_by(const cache::QuotaNode& node) const;

  // Quota that is short.
  std::vector<api::FlavorResource> quotas;
  // Resources that are short on the nodes, in any flavor but those whose nodes the preemptor cannot use.
  std::vector<Name> resources;
  boost::unordered_flat_set<Name, std::hash<Name>> flavors_elsewhere;
  // The preemptor lacks room. Any Workload of its own queue may then be in the way, if only by a host port.
  bool for_room = false;
  // The preemptor would borrow nothing.
  bool within_quota = false;
};

struct Candidate {
  // The lesser candidate is evicted first.
  bool operator<(const Candidate& other) const;
  bool is_nominated() const { return !entry->accounting.holds_quota(); }
  std::int32_t priority() const { return entry->accounting.order.priority; }

  const cache::WorkloadInfo* entry;
  const cache::QuotaNode* queue;
  bool same_queue = false;
  // Evicting this candidate after those before it would break a PodDisruptionBudget.
  bool breaks_budget = false;
  // The candidate would give up only some pods, and so goes before others of its priority.
  bool may_shrink = false;
};

// One ClusterQueue's candidates, in order. Each is found when it is first asked for.
class QueueCandidates {
 public:
  // Appends at least one more candidate, or returns false.
  using Source = std::function<bool(std::vector<Candidate>&)>;

  QueueCandidates(const cache::QuotaNode& queue, Source source) : queue_(&queue), source_(std::move(source)) {}
  // For candidates of one queue, at least one, in any order.
  explicit QueueCandidates(std::vector<Candidate> all);

  const cache::QuotaNode& queue() const { return *queue_; }
  // Empty past the last.
  std::optional<Candidate> at(std::size_t index);
  // If the queue serves its LocalQueues by past usage, puts first the candidates of those that have used most.
  void order_by_past_usage(const cache::QueueState& queues);
  bool is_by_past_usage() const { return is_by_past_usage_; }

 private:
  const cache::QuotaNode* queue_;
  Source source_;
  std::vector<Candidate> found_;
  bool is_by_past_usage_ = false;
};

// No queue is listed without a candidate.
using Candidates = std::vector<QueueCandidates>;

Candidates by_queue(std::vector<Candidate> candidates);

// Finds the Workloads that the preemptor's policy allows: in its own queue, and in those that borrow `contended`.
class CandidateSearch {
 public:
  CandidateSearch(const AdmissionContext& context, const ContendedResources& contended);
  CandidateSearch(const CandidateSearch&) = delete;
  CandidateSearch& operator=(const CandidateSearch&) = delete;

  // For the queues that pass the test. The result must not outlive this search.
  Candidates in_queues(const std::function<bool(const cache::QuotaNode&)>& may_lose);
  // Empty unless the Workload is one that `in_queues` has found, or would find.
  std::optional<Candidate> candidate_for(const cache::WorkloadInfo& entry);

  // These two cover the Workloads that have been looked at so far.

  // When the first Workload that was left out for its minimum run time becomes a candidate.
  std::optional<Time> protected_until() const { return protected_until_; }
  // A Workload that was left out because it led to the preemptor's own eviction, or null.
  const cache::WorkloadInfo* spared() const { return spared_; }

 private:
  class Reader;

  api::PreemptionPolicy::Victims policy_for(const cache::QuotaNode& queue) const;
  std::optional<Candidate> judge(const cache::WorkloadInfo& entry, const cache::QuotaNode& queue);

  const AdmissionContext& context_;
  const ContendedResources& contended_;
  const cache::QuotaNode& home_;
  // In the order of their addresses.
  std::vector<const cache::QuotaNode*> queues_;
  DisruptionBudgets budgets_;
  std::optional<Time> protected_until_;
  const cache::WorkloadInfo* spared_ = nullptr;
};

}  // namespace berth::scheduler
