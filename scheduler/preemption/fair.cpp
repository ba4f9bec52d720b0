// Preemption under fair sharing: victims come from whoever has the highest share, while that evens the shares out.

#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>

#include "cache/quota/quota_tree.h"
#include "scheduler/preemption/candidates.h"

namespace berth::scheduler {
namespace {

using cache::QuotaNode;
using cache::Share;
using cache::share_of;

// The candidates by ClusterQueue, and the choice of the queue that gives up the next one.
class Targets {
 public:
  Targets(const std::vector<Candidate>& candidates, const ContendedResources& contended, const QuotaNode& home)
      : contended_(contended), home_(home), own_path_(home.path()) {
    for (const Candidate& candidate : candidates) by_queue_[candidate.queue].push_back(candidate);
    for (auto& [queue, own] : by_queue_) {
      std::ranges::sort(own, std::less{});
      list(*queue);
    }
  }

  // The next queue's candidates, at least one, or null at the end. Until the next call, only its usage may change.
  std::deque<Candidate>* next() {
    if (last_ != nullptr) list(*last_);
    const Target* best = best_below(home_.parent == nullptr ? nullptr : &home_.root());
    last_ = best == nullptr ? nullptr : best->first.queue;
    if (last_ == nullptr) return nullptr;
    std::set<Target>& siblings = by_cohort_.at(last_->parent);
    siblings.erase(siblings.begin());
    return &by_queue_.at(last_);
  }

 private:
  struct Target {
    bool operator<(const Target& other) const {
      return share != other.share ? share > other.share : first < other.first;
    }

    Share share;
    Candidate first;
  };

  bool is_exempt(const QuotaNode& node, const Share& share) const {
    return share == Share{} && std::ranges::count(own_path_, &node) == 0;
  }

  void list(const QuotaNode& queue) {
    const std::deque<Candidate>& own = by_queue_.at(&queue);
    if (own.empty() || (&queue != &home_ && !contended_.is_borrowed_by(queue))) return;
    Target target{share_of(queue), own.front()};
    // Past usage compares only the LocalQueues of one ClusterQueue.
    target.first.past_usage = 0;
    if (!is_exempt(queue, target.share)) by_cohort_[queue.parent].insert(target);
  }

  // A cohort wins a tie with a ClusterQueue, or with a later cohort. A null `cohort` means the queues without one.
  const Target* best_below(const QuotaNode* cohort) const {
    const Target* best = nullptr;
    Share highest;
    for (const QuotaNode* child : cohort == nullptr ? std::span<const QuotaNode* const>() : cohort->children) {
      if (!child->is_cohort) break;
      const Target* target = best_below(child);
      if (target == nullptr) continue;
      const Share share = share_of(*child);
      if (is_exempt(*child, share) || (best != nullptr && share <= highest)) continue;
      best = target;
      highest = share;
    }
    const auto own = by_cohort_.find(cohort);
    if (own == by_cohort_.end() || own->second.empty()) return best;
    return best == nullptr || own->second.begin()->share > highest ? &*own->second.begin() : best;
  }

  const ContendedResources& contended_;
  const QuotaNode& home_;
  std::vector<const QuotaNode*> own_path_;
  std::unordered_map<const QuotaNode*, std::deque<Candidate>> by_queue_;
  // The ClusterQueues that have a candidate left, except `last_`.
  std::unordered_map<const QuotaNode*, std::set<Target>> by_cohort_;
  const QuotaNode* last_ = nullptr;
};

class FairOffer {
 public:
  FairOffer(const AdmissionContext& context, const cache::Usage& request, const ContendedResources& contended,
            const QuotaNode& home)
      : context_(context), contended_(contended), home_(home), strategies_(context.config.fair_sharing.value()) {
    within_nominal_ = std::ranges::none_of(request, [&](const auto& charge) {
      return contended.includes(charge.first) && home.find(charge.first)->borrowed() > 0;
    });
  }

  void make(const std::vector<Candidate>& candidates, const Take& take) const {
    std::vector<Candidate> passed_over;
    Targets targets(candidates, contended_, home_);
    while (std::deque<Candidate>* target = targets.next()) {
      const Candidate candidate = target->front();
      target->pop_front();
      if (const Name* reason = reason_against(candidate)) {
        if (take(candidate, *reason)) return;
      } else if (strategies_.up_to_final_share && strategies_.below_initial_share) {
        passed_over.push_back(candidate);
      }
    }
    // The second strategy is looser and may tip the balance the other way, so it takes at most one from each queue.
    Targets rest(passed_over, contended_, home_);
    while (std::deque<Candidate>* target = rest.next()) {
      const Candidate candidate = target->front();
      target->clear();
      if (is_below_initial_share(candidate) && take(candidate, preempted::by_fair_sharing)) return;
    }
  }

 private:
  // The reason for evicting the candidate, or null if the first strategy spares it.
  const Name* reason_against(const Candidate& candidate) const {
    if (candidate.same_queue) return &preempted::in_queue;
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
    cache::QuotaTrial without(context_.queues.quota().projected());
    without.release(candidate.queue->name, candidate.entry->accounting.usage);
    return own_share_against(candidate) <= share_behind(candidate);
  }

  const AdmissionContext& context_;
  const ContendedResources& contended_;
  const QuotaNode& home_;
  config::FairSharing strategies_;
  // Whether the preemptor's queue, with the request charged, borrows none of the contended resources.
  bool within_nominal_ = false;
};

}  // namespace

std::vector<Pass> fair_passes(const AdmissionContext& context, const cache::Usage& request,
                              const ContendedResources& contended, const std::vector<Candidate>& candidates,
                              const QuotaNode& home) {
  return {{.offer = [offer = FairOffer(context, request, contended, home), &candidates](const Take& take) {
    offer.make(candidates, take);
  }}};
}

}  // namespace berth::scheduler
