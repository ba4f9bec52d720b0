// Preemption under fair sharing: victims come from whoever has the highest share, while that evens the shares out.

#include <algorithm>
#include <set>
#include <unordered_map>

#include "cache/quota/quota_tree.h"
#include "scheduler/preemption/policy.h"

namespace berth::scheduler {
namespace {

using cache::QuotaNode;
using cache::Share;
using cache::share_of;

// A queue whose share is barely above the preemptor's can spare only a tiny Workload. Looking for one ends here.
constexpr int most_spared_in_a_row = 32;

// The choice of the ClusterQueue that gives up the next candidate.
class Targets {
 public:
  struct Target {
    bool operator<(const Target& other) const {
      return share != other.share ? share > other.share : candidate < other.candidate;
    }

    Share share;
    Candidate candidate;
    QueueCandidates* source;
    std::size_t index = 0;
    int spared_in_a_row = 0;
  };

  Targets(Candidates& candidates, const ContendedResources& contended, const QuotaNode& home)
      : contended_(contended), home_(home), own_path_(home.path()) {
    for (QueueCandidates& each : candidates) list({.candidate = each.at(0).value(), .source = &each});
  }

  // Empty at the end. The queue is left out from then on, unless it is resumed.
  std::optional<Target> next() {
    const Target* best = best_below(home_.parent == nullptr ? nullptr : &home_.root());
    if (best == nullptr) return std::nullopt;
    std::set<Target>& siblings = by_cohort_.at(best->candidate.queue->parent);
    return siblings.extract(siblings.begin()).value();
  }

  void resume_after(Target target) {
    const std::optional<Candidate> following = target.source->at(++target.index);
    if (!following) return;
    target.candidate = *following;
    list(target);
  }

 private:
  bool is_exempt(const QuotaNode& node, const Share& share) const {
    return share == Share{} && std::ranges::count(own_path_, &node) == 0;
  }

  void list(Target target) {
    const QuotaNode& queue = *target.candidate.queue;
    if (&queue != &home_ && !contended_.is_borrowed_by(queue)) return;
    target.share = share_of(queue);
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
  std::unordered_map<const QuotaNode*, std::set<Target>> by_cohort_;
};

class FairPolicy final : public VictimPolicy {
 public:
  FairPolicy(const AdmissionContext& context, const cache::Usage& request, const ContendedResources& contended,
             const QuotaNode& home)
      : context_(context), contended_(contended), home_(home), strategies_(context.config.fair_sharing.value()) {
    within_nominal_ = std::ranges::none_of(request, [&](const auto& charge) {
      return contended.includes(charge.first) && home.find(charge.first)->borrowed() > 0;
    });
    const api::PreemptionPolicy::Victims policy = context.queue().spec.preemption.within_queue;
    may_lower_own_share_ =
        context.queues.quota().evictable(home.name).has_any_for(policy, context.entry.accounting.order.priority);
  }

  // The share of the preemptor's side falls as that side loses Workloads.
  bool may_lose(const QuotaNode& queue) const override {
    if (within_nominal_ || may_lower_own_share_ || &side_of(home_, queue) != &home_) return true;
    return own_share_ <= side_of(queue, home_).listed_share;
  }

  std::vector<Pass> passes_for(Candidates& candidates) const override {
    for (QueueCandidates& each : candidates) each.order_by_past_usage(context_.queues);
    return {{.offer = std::bind_front(&FairPolicy::offer, this), .show = std::bind_front(&FairPolicy::show, this)}};
  }

 private:
  void offer(Candidates& candidates, const Pass::Take& take) const {
    // The first candidate of each queue that the first strategy spares.
    std::unordered_map<const QuotaNode*, Candidate> spared;
    Targets targets(candidates, contended_, home_);
    while (std::optional<Targets::Target> target = targets.next()) {
      const Candidate& candidate = target->candidate;
      if (const Name* reason = reason_against(candidate)) {
        if (take(candidate, *reason)) return;
        target->spared_in_a_row = 0;
      } else {
        spared.try_emplace(candidate.queue, candidate);
        if (++target->spared_in_a_row == most_spared_in_a_row || !may_lose_now(*candidate.queue)) continue;
      }
      targets.resume_after(*target);
    }
    if (!strategies_.up_to_final_share || !strategies_.below_initial_share) return;

    // The second strategy is looser and may tip the balance the other way, so it takes at most one from each queue.
    Candidates firsts;
    for (const auto& [queue, candidate] : spared) firsts.emplace_back(std::vector{candidate});
    Targets rest(firsts, contended_, home_);
    while (const std::optional<Targets::Target> target = rest.next()) {
      if (is_below_initial_share(target->candidate) && take(target->candidate, api::preempted::by_fair_sharing)) return;
    }
  }

  void show(Candidates& candidates, const Pass::Look& look) const {
    Targets targets(candidates, contended_, home_);
    while (std::optional<Targets::Target> target = targets.next()) {
      const Candidate& candidate = target->candidate;
      const bool is_open = reason_against(candidate) != nullptr ||
                           (strategies_.below_initial_share && is_below_initial_share(candidate));
      if (is_open && look(candidate)) return;
      target->spared_in_a_row = is_open ? 0 : target->spared_in_a_row + 1;
      if (target->spared_in_a_row < most_spared_in_a_row && may_lose_now(*candidate.queue))
        targets.resume_after(*target);
    }
  }

  bool may_lose_now(const QuotaNode& queue) const {
    return &queue == &home_ || within_nominal_ || own_share_against(queue) <= share_behind(queue);
  }

  // The reason for evicting the candidate, or null if the first strategy spares it.
  const Name* reason_against(const Candidate& candidate) const {
    if (candidate.same_queue) return &api::preempted::in_queue;
    if (within_nominal_) return &api::preempted::by_reclamation;
    const bool fair =
        strategies_.up_to_final_share ? is_up_to_final_share(candidate) : is_below_initial_share(candidate);
    return fair ? &api::preempted::by_fair_sharing : nullptr;
  }

  Share own_share_against(const QuotaNode& queue) const { return share_of(side_of(home_, queue)); }
  Share share_behind(const QuotaNode& queue) const { return share_of(side_of(queue, home_)); }

  bool is_below_initial_share(const Candidate& candidate) const {
    return own_share_against(*candidate.queue) < share_behind(*candidate.queue);
  }

  bool is_up_to_final_share(const Candidate& candidate) const {
    cache::QuotaTrial without(context_.queues.quota().projected());
    without.release(candidate.queue->name, candidate.entry->accounting.usage);
    return own_share_against(*candidate.queue) <= share_behind(*candidate.queue);
  }

  const AdmissionContext& context_;
  const ContendedResources& contended_;
  const QuotaNode& home_;
  config::FairSharing strategies_;
  // Whether the preemptor's queue, with the request charged, borrows none of the contended resources.
  bool within_nominal_ = false;
  bool may_lower_own_share_ = false;
  Share own_share_ = share_of(home_);
};

}  // namespace

std::unique_ptr<VictimPolicy> fair_policy(const AdmissionContext& context, const cache::Usage& request,
                                          const ContendedResources& contended, const QuotaNode& home) {
  return std::make_unique<FairPolicy>(context, request, contended, home);
}

}  // namespace berth::scheduler
