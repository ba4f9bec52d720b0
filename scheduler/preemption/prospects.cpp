#include "scheduler/preemption/prospects.h"

#include <algorithm>

#include "scheduler/preemption/policy.h"

namespace berth::scheduler {
namespace {

using cache::QuotaNode;

bool is_requested(const api::FlavorResource& key, const cache::Usage& request) {
  return std::ranges::count(request, key, &cache::Usage::value_type::first) > 0;
}

bool may_evict_a_borrower(const AdmissionContext& context, api::PreemptionPolicy::Victims policy,
                          const QuotaNode& home) {
  return policy != api::PreemptionPolicy::Victims::Never && home.root().any_borrower([&](const QuotaNode& queue) {
    return &queue != &home &&
           context.queues.quota().evictable(queue.name).has_any_for(policy, context.entry.accounting.order.priority);
  });
}

// Whether the queue, with the request charged, may be within its quota of all that is contended.
bool may_be_within_nominal(const cache::Usage& request, const QuotaNode& home) {
  const auto is_short_and_borrowed = [&](const auto& charge) {
    const cache::Account& account = *home.find(charge.first);
    return account.borrowed() > 0 && account.available() < 0;
  };
  const auto is_borrowed_only_by_others = [&](const auto& entry) {
    const auto& [key, account] = entry;
    return account.borrowers > 0 && !(is_requested(key, request) && home.find(key)->borrowed() > 0);
  };
  return std::ranges::none_of(request, is_short_and_borrowed) &&
         std::ranges::any_of(home.root().accounts, is_borrowed_only_by_others);
}

// Whether, in some cohort above the queue, another side has a higher share than the queue's.
bool is_outshared(const QuotaNode& home, EqualShares equal_shares) {
  for (const QuotaNode* side = &home; side->parent != nullptr; side = side->parent) {
    const auto& borrowers = side->parent->borrowers;
    const auto highest = std::ranges::find_if(borrowers, [&](const auto& each) { return each.second != side; });
    if (highest == borrowers.end()) continue;
    const auto order = cache::share_of(*side) <=> highest->first.first;
    if (order < 0 || (order == 0 && equal_shares == EqualShares::Count)) return true;
  }
  return false;
}

}  // namespace

bool may_preempt_for(const AdmissionContext& context, const cache::Account& account, api::Total amount) {
  // The amount would be within the quota of the queue, or of a cohort short of the root.
  if (amount <= account.nominal || account.borrow_level(amount) < account.node->root().height) return true;
  const api::PreemptionPolicy& policy = context.queue().spec.preemption;
  return policy.while_borrowing ||
         (context.config.fair_sharing && policy.reclaim != api::PreemptionPolicy::Victims::Never);
}

bool may_have_victims(const AdmissionContext& context, const cache::Usage& request, EqualShares equal_shares) {
  cache::QuotaCache& quota = context.queues.quota();
  const api::PreemptionPolicy& policy = context.queue().spec.preemption;
  const QuotaNode& home = *context.quota.projected;
  const std::int32_t priority = context.entry.accounting.order.priority;
  const cache::Evictable& own = quota.evictable(home.name);
  const bool has_own_victims = own.has_any_for(policy.within_queue, priority);
  const bool reclaims = may_evict_a_borrower(context, policy.reclaim, home);
  const auto is_out_of_reach = [&](const auto& charge) {
    const cache::Account* account = home.find(charge.first);
    return charge.second > 0 && (account == nullptr || (charge.second > account->available() &&
                                                        !may_preempt_for(context, *account, charge.second)));
  };
  if ((!has_own_victims && !reclaims) || std::ranges::any_of(request, is_out_of_reach)) return false;
  const bool goes_by_shares = reclaims && context.config.fair_sharing;

  // The best case: the request is charged, and all possible victims in the queue itself are gone.
  cache::QuotaTrial trial(quota.projected());
  trial.charge(home.name, request);
  if (has_own_victims) {
    cache::Usage freed;
    for (const auto& [key, account] : home.accounts) {
      if (goes_by_shares || is_requested(key, request))
        freed.emplace_back(key, api::saturate(own.usage_for(policy.within_queue, priority, key)));
    }
    trial.release(home.name, freed);
    if (std::ranges::all_of(request, [&](const auto& charge) { return home.find(charge.first)->available() >= 0; }))
      return true;
  }
  if (goes_by_shares) return is_outshared(home, equal_shares) || may_be_within_nominal(request, home);
  return reclaims && (policy.while_borrowing || entitled_to(request, home).parent != nullptr);
}

}  // namespace berth::scheduler
