#include "scheduler/holds/hold.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace berth::scheduler {
namespace {

bool is_in_another_queue_of_the_cohort(const Hold& hold, const Contender& contender) {
  const Name& queue = contender.entry.accounting.cluster_queue;
  const cache::QuotaTree& quota = contender.queues.quota().projected();
  return queue != hold.queue && quota.root_of(queue) == quota.root_of(hold.queue);
}

bool is_a_later_head_of_the_cohort(const Hold& hold, const Contender& contender) {
  return std::tie(contender.borrow_level, contender.head_order) >= std::tie(hold.borrow_level, hold.order) &&
         is_in_another_queue_of_the_cohort(hold, contender);
}

// A Reservation goes by time, and closes whole nodes in every search. See `closes_to`.
bool goes_by_tenure(const Hold& /*hold*/, const Contender& /*contender*/) { return false; }

bool would_pass_the_owner(const Hold& hold, const Contender& contender) { return contender.passes == hold.owner; }

// A contender comes first if it has a higher priority, is ahead in the same queue or among the starved, or could evict
// the owner once that had started.
bool comes_after_the_owner(const Hold& hold, const Contender& contender) {
  if (would_pass_the_owner(hold, contender)) return true;
  const cache::Accounting& own = contender.entry.accounting;
  if (own.order.priority > hold.order.priority) return false;
  if ((contender.is_starved || own.cluster_queue == hold.queue) && own.order <= hold.order) return false;
  return !hold.borrows() || !cache::may_evict(contender.reclaims, own.order, hold.order) ||
         !is_in_another_queue_of_the_cohort(hold, contender);
}

}  // namespace

const HoldRule& rule_of(HoldKind kind) {
  using enum HoldRule::Pods;
  // clang-format off
  static constexpr std::array<HoldRule, hold_kinds> rules{{
      //                  pending Workloads               unqueued pods
      /* Repair       */ {nullptr,                        NoHigherPriority},
      /* Preemptor    */ {nullptr,                        All},
      /* LentQuota    */ {is_a_later_head_of_the_cohort,  None},
      /* Starved      */ {comes_after_the_owner,          NoHigherPriority},
      /* BackfillHead */ {would_pass_the_owner,           None},
      /* Reservation  */ {goes_by_tenure,                 None},
  }};
  // clang-format on
  return rules.at(std::to_underlying(kind));
}

bool closes_to(const Hold& reservation, const cache::Tenure& tenure, Time start) {
  const std::vector<Name>& owners = reservation.window.cluster_queues;
  const Time opening = reservation.start.value();
  if (start >= reservation.end || std::ranges::count(owners, tenure.cluster_queue) > 0) return false;
  if (tenure.is_opportunistic) return owners.empty() && start >= opening;
  return start >= opening || (tenure.end ? *tenure.end > opening : start >= opening - reservation.window.lead_time);
}

bool binds(const Hold& hold, const Contender& contender) {
  const HoldRule& rule = rule_of(hold.kind);
  if (contender.entry.key() == hold.owner) return false;
  if (rule.is_permanent()) return true;
  // A preemptor has evicted for its quota and room already.
  if (contender.entry.nomination) return false;
  const bool ends_in_time = contender.end && hold.start && *contender.end <= *hold.start;
  return !ends_in_time && rule.workloads(hold, contender);
}

bool Hold::keeps_the_same_quota_as(const Hold& other) const {
  return order == other.order && start == other.start && queue == other.queue && quota == other.quota &&
         borrow_level == other.borrow_level;
}

std::vector<cache::NodeId> Hold::nodes() const {
  std::vector<cache::NodeId> found;
  for (const cache::PodPlacement& each : pods) {
    if (found.empty() || found.back() != each.node) found.push_back(each.node);
  }
  return found;
}

std::vector<cache::NodeId> Hold::nodes_unlike(const Hold& other) const {
  const auto alike = [](const cache::PodPlacement& left, const cache::PodPlacement& right) {
    return left.pod->requests == right.pod->requests &&
           left.pod->rules().resource_claims == right.pod->rules().resource_claims;
  };
  std::vector<cache::NodeId> found = nodes();
  std::erase_if(found, [&](cache::NodeId node) {
    return std::ranges::equal(on_node(pods, node), on_node(other.pods, node), alike) &&
           std::ranges::equal(on_node(nominees, node), on_node(other.nominees, node), alike);
  });
  return found;
}

}  // namespace berth::scheduler
