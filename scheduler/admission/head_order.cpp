#include "scheduler/admission/head_order.h"

#include <algorithm>

namespace berth::scheduler {

HeadOrderKey HeadOrderKey::of(const cache::WorkloadInfo& head, int borrow_level, const config::Configuration& config) {
  HeadOrderKey order_key{borrow_level, head.accounting.order};
  if (!config.features.priority_sorting_within_cohort) order_key.order.priority = 0;
  return order_key;
}

void HeadOrder::enter(const cache::WorkloadInfo& head, int least_borrow_level) {
  insert({.order_key = HeadOrderKey::of(head, least_borrow_level, config_), .queue = head.accounting.cluster_queue});
}

void HeadOrder::enter(const cache::WorkloadInfo& head, int borrow_level, cache::Usage request,
                      cache::QuotaTree& projected) {
  Head tried{.order_key = HeadOrderKey::of(head, borrow_level, config_),
             .queue = head.accounting.cluster_queue,
             .request = std::move(request)};
  if (const cache::QuotaNode& queue = *projected.queue(tried.queue); config_.fair_sharing && queue.parent != nullptr) {
    tried.cohort = queue.parent->name;
    tried.score = score_of(tried, queue, projected);
  }
  insert(std::move(tried));
}

void HeadOrder::insert(Head head) {
  withdraw(head.queue);
  const auto entered = heads_.insert(std::move(head)).first;
  by_queue_[entered->queue] = entered;
  if (!entered->request && config_.fair_sharing) untried_.insert(entered->queue);
  if (!entered->cohort.empty()) by_cohort_[entered->cohort].emplace(entered->score, &*entered);
}

void HeadOrder::withdraw(const Name& queue) {
  const auto entered = by_queue_.extract(queue);
  if (!entered) return;
  if (const auto rivals = by_cohort_.find(entered.mapped()->cohort); rivals != by_cohort_.end()) {
    rivals->second.erase(entered.mapped()->score);
    if (rivals->second.empty()) by_cohort_.erase(rivals);
  }
  untried_.erase(queue);
  heads_.erase(entered.mapped());
}

Name HeadOrder::first(cache::QuotaTree& projected) const {
  if (!untried_.empty()) return *untried_.begin();
  const Head& earliest = *heads_.begin();
  return earliest.cohort.empty() ? earliest.queue : winner_below(*projected.root_of(earliest.queue), projected)->queue;
}

HeadOrder::Score HeadOrder::score_of(const Head& head, const cache::QuotaNode& node, cache::QuotaTree& projected) {
  const cache::Usage& request = head.request.value();
  cache::QuotaTrial admitted(projected);
  admitted.charge(head.queue, request);
  const auto is_borrowed = [&](const auto& charge) { return node.find(charge.first)->borrowed() > 0; };
  return {std::ranges::any_of(request, is_borrowed), cache::share_of(node), head.order_key.order};
}

// Each cohort picks among its children's winners, by the share that each child would have with its winner admitted.
const HeadOrder::Head* HeadOrder::winner_below(const cache::QuotaNode& node, cache::QuotaTree& projected) const {
  const auto own = by_cohort_.find(node.name);
  const Head* winner = own == by_cohort_.end() ? nullptr : own->second.begin()->second;
  Score best = winner == nullptr ? Score() : winner->score;
  for (const cache::QuotaNode* child : node.children) {
    if (!child->is_cohort) break;
    const Head* head = winner_below(*child, projected);
    if (head == nullptr) continue;
    Score score = score_of(*head, *child, projected);
    if (winner != nullptr && best < score) continue;
    winner = head;
    best = std::move(score);
  }
  return winner;
}

}  // namespace berth::scheduler
