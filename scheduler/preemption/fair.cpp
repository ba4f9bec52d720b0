// Preemption under fair sharing: victims come from whoever has the highest share, while that evens the shares out.

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "cache/queues/shares.h"
#include "scheduler/preemption/candidates.h"

namespace berth::scheduler::preemption {
namespace {

using cache::QuotaNode;
using cache::Share;
using cache::share_of;

// Candidates by ClusterQueue, and which of those gives the next one.
class Targets {
 public:
  Targets(std::vector<Candidate> candidates, const Contest& contest, const QuotaNode& home)
      : contest_(contest), home_(home), own_path_(home.path()) {
    std::ranges::sort(candidates, std::less{});
    for (const Candidate& candidate : candidates) by_queue_[candidate.queue].push_back(candidate);
  }

  // Never empty, but null when there is none left.
  std::deque<Candidate>* next() { return next_below(home_.root()); }

 private:
  std::deque<Candidate>* next_below(const QuotaNode& node) {
    if (!node.is_cohort) {
      const auto found = by_queue_.find(&node);
      if (found == by_queue_.end() || found->second.empty()) return nullptr;
      return &node == &home_ || contest_.is_borrowed_by(node) ? &found->second : nullptr;
    }
    // Cohorts come first among the children, and so win a tie.
    std::deque<Candidate>* best = nullptr;
    const QuotaNode* best_child = nullptr;
    Share highest;
    for (const QuotaNode* child : node.children) {
      std::deque<Candidate>* target = next_below(*child);
      if (target == nullptr) continue;
      const Share share = share_of(*child);
      if (share == Share{} && std::ranges::count(own_path_, child) == 0) continue;
      const bool ties = best != nullptr && share == highest && !best_child->is_cohort;
      if (best != nullptr && share <= highest && !(ties && goes_before(target->front(), best->front()))) continue;
      best = target;
      best_child = child;
      highest = share;
    }
    return best;
  }

  // Past usage compares only the LocalQueues of one ClusterQueue.
  static bool goes_before(Candidate left, Candidate right) {
    left.past_usage = right.past_usage = 0;
    return left < right;
  }

  const Contest& contest_;
  const QuotaNode& home_;
  std::vector<const QuotaNode*> own_path_;
  std::unordered_map<const QuotaNode*, std::deque<Candidate>> by_queue_;
};

class FairOffer {
 public:
  FairOffer(const Applicant& applicant, const cache::Usage& request, const Contest& contest, const QuotaNode& home)
      : applicant_(applicant), contest_(contest), home_(home), strategies_(applicant.config.fair_sharing.value()) {
    within_nominal_ = std::ranges::none_of(request, [&](const auto& charge) {
      return contest.includes(charge.first) && home.find(charge.first)->borrowed() > 0;
    });
  }

  void make(const std::vector<Candidate>& candidates, const Take& take) const {
    std::vector<Candidate> passed_over;
    Targets targets(candidates, contest_, home_);
    while (std::deque<Candidate>* target = targets.next()) {
      const Candidate candidate = target->front();
      target->pop_front();
      if (const api::Name* reason = reason_against(candidate)) {
        if (take(candidate, *reason)) return;
      } else if (strategies_.up_to_final_share && strategies_.below_initial_share) {
        passed_over.push_back(candidate);
      }
    }
    // The looser test may tip the balance the other way, so it takes no more than one from each queue.
    Targets rest(std::move(passed_over), contest_, home_);
    while (std::deque<Candidate>* target = rest.next()) {
      const Candidate candidate = target->front();
      target->clear();
      if (is_below_initial_share(candidate) && take(candidate, preempted::by_fair_sharing)) return;
    }
  }

 private:
  // Null if the first strategy spares it.
  const api::Name* reason_against(const Candidate& candidate) const {
    if (candidate.at_home) return &preempted::in_queue;
    if (within_nominal_) return &preempted::by_reclamation;
    const bool fair =
        strategies_.up_to_final_share ? is_up_to_final_share(candidate) : is_below_initial_share(candidate);
    return fair ? &preempted::by_fair_sharing : nullptr;
  }

  Share own_share_against(const Candidate& candidate) const { return share_of(side_of(home_, *candidate.queue)); }
  Share share_behind(const Candidate& candidate) const { return share_of(side_of(*candidate.queue, home_)); }

  bool is_below_initial_share(const Candidate& candidate) const {
    return own_share_against(candidate) < share_behind(candidate);
  }

  bool is_up_to_final_share(const Candidate& candidate) const {
    cache::QuotaTrial without(applicant_.queues.outlook());
    without.release(candidate.queue->name, candidate.entry->filing.usage);
    return own_share_against(candidate) <= share_behind(candidate);
  }

  const Applicant& applicant_;
  const Contest& contest_;
  const QuotaNode& home_;
  config::FairSharing strategies_;
  // On all that is contested, with the request.
  bool within_nominal_ = false;
};

}  // namespace

std::vector<Pass> fair_passes(const Applicant& applicant, const cache::Usage& request, const Contest& contest,
                              const std::vector<Candidate>& candidates, const QuotaNode& home) {
  return {{.offer = [offer = FairOffer(applicant, request, contest, home), &candidates](const Take& take) {
    offer.make(candidates, take);
  }}};
}

}  // namespace berth::scheduler::preemption
