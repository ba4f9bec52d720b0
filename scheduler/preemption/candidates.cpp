#include "scheduler/preemption/candidates.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <tuple>

#include "scheduler/preemption/disturbance.h"

namespace berth::scheduler {

using cache::QuotaNode;
using cache::WorkloadInfo;

bool ContendedResources::includes(const api::FlavorResource& key) const {
  return std::ranges::count(quotas, key) > 0 ||
         (std::ranges::count(resources, key.resource) > 0 && !flavors_elsewhere.contains(key.flavor));
}

bool ContendedResources::is_borrowed_by(const QuotaNode& node) const {
  return std::ranges::any_of(node.accounts,
                             [&](const auto& entry) { return entry.second.borrowed() > 0 && includes(entry.first); });
}

bool Candidate::operator<(const Candidate& other) const {
  const auto order = [](const Candidate& each) {
    const auto [holds_quota, priority, age, uid] = cache::Evictable::order_of(each.entry->accounting);
    return std::tuple(holds_quota, each.same_queue, priority, !each.may_shrink, each.breaks_budget, age, uid);
  };
  return order(*this) < order(other);
}

QueueCandidates::QueueCandidates(std::vector<Candidate> all) : queue_(all.front().queue), found_(std::move(all)) {
  std::ranges::sort(found_, std::less{});
}

std::optional<Candidate> QueueCandidates::at(std::size_t index) {
  while (index >= found_.size() && source_) {
    if (!source_(found_)) source_ = nullptr;
  }
  return index < found_.size() ? std::optional(found_[index]) : std::nullopt;
}

void QueueCandidates::order_by_past_usage(const cache::QueueState& queues) {
  if (is_by_past_usage_ || !queues.catalog().cluster_queues.named(queue_->name)->spec.by_usage) return;
  is_by_past_usage_ = true;
  at(std::numeric_limits<std::size_t>::max());
  std::vector<std::tuple<bool, double, std::size_t>> order;
  order.reserve(found_.size());
  for (const Candidate& each : found_) {
    order.emplace_back(!each.is_nominated(), -queues.fair_sharing().past_usage(each.entry->accounting.local_queue),
                       order.size());
  }
  std::ranges::sort(order);
  std::ranges::transform(order, found_.begin(),
                         [before = found_](const auto& each) { return before[std::get<std::size_t>(each)]; });
}

Candidates by_queue(std::vector<Candidate> candidates) {
  Candidates queues;
  std::ranges::sort(candidates, {}, [](const Candidate& each) -> const Name& { return each.queue->name; });
  for (auto first = candidates.begin(); first != candidates.end();) {
    const auto end =
        std::find_if(first, candidates.end(), [&](const auto& each) { return each.queue != first->queue; });
    queues.emplace_back(std::vector(std::exchange(first, end), end));
  }
  return queues;
}

// The source of one queue's candidates. Those that would break a budget are put off to the end of their priority.
class CandidateSearch::Reader {
 public:
  Reader(CandidateSearch& search, const QuotaNode& queue, const cache::Evictable::Workloads& all)
      : search_(&search), queue_(&queue), next_(all.begin()), end_(all.end()) {}

  bool operator()(std::vector<Candidate>& found) {
    const AdmissionContext& context = search_->context_;
    const std::int64_t highest =
        cache::highest_evicted(search_->policy_for(*queue_), context.entry.accounting.order.priority);
    for (; next_ != end_; ++next_) {
      const WorkloadInfo& entry = *next_->second;
      const std::int32_t priority = entry.accounting.order.priority;
      if (entry.accounting.holds_quota() && priority > highest) break;
      if (!breakers_.empty() && priority != breakers_.front().priority()) break;
      std::optional<Candidate> candidate = search_->judge(entry, *queue_);
      if (!candidate) continue;
      candidate->breaks_budget = context.is_decision && spend_on(entry, search_->budgets_, context.nodes);
      (candidate->breaks_budget ? breakers_ : found).push_back(*candidate);
      if (candidate->breaks_budget) continue;
      ++next_;
      return true;
    }
    std::ranges::copy(breakers_, std::back_inserter(found));
    return !std::exchange(breakers_, {}).empty();
  }

 private:
  CandidateSearch* search_;
  const QuotaNode* queue_;
  cache::Evictable::Workloads::const_iterator next_;
  cache::Evictable::Workloads::const_iterator end_;
  std::vector<Candidate> breakers_;
};

CandidateSearch::CandidateSearch(const AdmissionContext& context, const ContendedResources& contended)
    : context_(context), contended_(contended), home_(*context.quota.projected), budgets_(context.nodes.catalog()) {}

api::PreemptionPolicy::Victims CandidateSearch::policy_for(const QuotaNode& queue) const {
  const api::PreemptionPolicy& policy = context_.queue().spec.preemption;
  return &queue == &home_ ? policy.within_queue : policy.reclaim;
}

Candidates CandidateSearch::in_queues(const std::function<bool(const QuotaNode&)>& may_lose) {
  const cache::QueueState& queues = context_.queues;
  Candidates found;
  const auto add = [&](const QuotaNode& queue) {
    QueueCandidates own(queue, Reader(*this, queue, queues.quota().evictable(queue.name).in_order()));
    if (!own.at(0)) return;
    found.push_back(std::move(own));
    queues_.push_back(&queue);
  };
  add(home_);
  if (context_.queue().spec.preemption.reclaim != api::PreemptionPolicy::Victims::Never) {
    home_.root().any_borrower([&](const QuotaNode& queue) {
      if (&queue != &home_ && may_lose(queue) && contended_.is_borrowed_by(queue) &&
          queues.active_condition(queue.name)->active)
        add(queue);
      return false;
    });
  }
  std::ranges::sort(queues_);
  return found;
}

std::optional<Candidate> CandidateSearch::candidate_for(const WorkloadInfo& entry) {
  const cache::Accounting& accounting = entry.accounting;
  const QuotaNode* queue = context_.queues.quota().projected().queue(accounting.cluster_queue);
  if (!std::ranges::binary_search(queues_, queue) ||
      !context_.queues.quota().evictable(queue->name).in_order().contains(cache::Evictable::order_of(accounting)))
    return std::nullopt;
  std::optional<Candidate> candidate = judge(entry, *queue);
  DisruptionBudgets alone(context_.nodes.catalog());
  if (candidate) candidate->breaks_budget = context_.is_decision && spend_on(entry, alone, context_.nodes);
  return candidate;
}

std::optional<Candidate> CandidateSearch::judge(const WorkloadInfo& entry, const QuotaNode& queue) {
  const WorkloadInfo& preemptor = context_.entry;
  const bool same_queue = &queue == &home_;
  const auto is_contended = [&](const auto& charge) { return contended_.includes(charge.first); };
  if (!cache::may_evict(policy_for(queue), preemptor.accounting.order, entry.accounting.order) ||
      (preemptor.growth && &entry == preemptor.growth->predecessor) ||
      (!(same_queue && contended_.for_room) && std::ranges::none_of(entry.accounting.usage, is_contended)))
    return std::nullopt;
  if (std::ranges::count(context_.queues.history().spared_by(preemptor, contended_.within_quota && !same_queue),
                         entry.accounting.order.uid) > 0) {
    spared_ = &entry;
    return std::nullopt;
  }
  if (const auto until = safe_until(entry, context_.queues.catalog(), context_.now); until > context_.now) {
    protected_until_ = earliest({protected_until_, until});
    return std::nullopt;
  }
  return Candidate{.entry = &entry, .queue = &queue, .same_queue = same_queue};
}

}  // namespace berth::scheduler
