#include "scheduler/admission/head_order.h"

#include <algorithm>
#include <tuple>

#include "cache/queues/shares.h"

namespace berth::scheduler {

Precedence HeadOrder::precedence_of(const cache::WorkloadEntry& head, int borrow_level) const {
  Precedence precedence{borrow_level, head.filing.rank};
  if (!config_.features.priority_sorting_within_cohort) precedence.rank.priority = 0;
  return precedence;
}

void HeadOrder::enter(const cache::WorkloadEntry& head) {
  insert({.precedence = precedence_of(head, 0), .queue = head.filing.cluster_queue});
}

void HeadOrder::enter(const cache::WorkloadEntry& head, int borrow_level, cache::Usage request) {
  insert({precedence_of(head, borrow_level), head.filing.cluster_queue, std::move(request)});
}

void HeadOrder::insert(Head head) {
  const api::Name queue = head.queue;
  withdraw(queue);
  if (!head.request) untried_.insert(queue);
  by_queue_[queue] = heads_.insert(std::move(head)).first;
}

void HeadOrder::withdraw(const api::Name& queue) {
  if (const auto entered = by_queue_.extract(queue)) heads_.erase(entered.mapped());
  untried_.erase(queue);
}

api::Name HeadOrder::first(cache::QuotaTree& outlook) const {
  if (!config_.fair_sharing) return heads_.begin()->queue;
  if (!untried_.empty()) return *untried_.begin();
  return winner_below(*outlook.root_of(heads_.begin()->queue), outlook)->queue;
}

// Each cohort picks among its children's winners, by the share that each child would have with its winner admitted.
const HeadOrder::Head* HeadOrder::winner_below(const cache::QuotaNode& node, cache::QuotaTree& outlook) const {
  if (!node.is_cohort) {
    const auto found = by_queue_.find(node.name);
    return found == by_queue_.end() ? nullptr : &*found->second;
  }
  const Head* winner = nullptr;
  std::tuple<bool, cache::Share, cache::Rank> best;
  for (const cache::QuotaNode* child : node.children) {
    const Head* head = winner_below(*child, outlook);
    if (head == nullptr) continue;
    const cache::Usage& request = head->request.value();
    cache::QuotaTrial admitted(outlook);
    admitted.charge(head->queue, request);
    const bool borrows =
        std::ranges::any_of(request, [&](const auto& charge) { return child->find(charge.first)->borrowed() > 0; });
    std::tuple score(borrows, cache::share_of(*child), head->precedence.rank);
    if (winner != nullptr && best < score) continue;
    winner = head;
    best = std::move(score);
  }
  return winner;
}

}  // namespace berth::scheduler
