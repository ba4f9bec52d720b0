#include "cache/quota/evictable.h"

namespace berth::cache {

Evictable::Order Evictable::order_of(const Accounting& accounting) {
  return {accounting.holds_quota(), accounting.order.priority, -accounting.reserved.time_since_epoch(),
          accounting.order.uid.str()};
}

void Evictable::add(const WorkloadInfo& info, int sign) {
  const Accounting& accounting = info.accounting;
  sign > 0 ? void(workloads_.emplace(order_of(accounting), &info)) : void(workloads_.erase(order_of(accounting)));
  Sum& sum = by_priority_[accounting.order.priority];
  for (const auto& [key, amount] : accounting.usage) sum.usage[key] += api::Total{amount} * sign;
  sum.workloads += sign;
  if (sum.workloads == 0) by_priority_.erase(accounting.order.priority);
}

api::Total Evictable::usage_for(api::PreemptionPolicy::Victims policy, std::int32_t preemptor,
                                const api::FlavorResource& key) const {
  api::Total total = 0;
  for (const auto& [priority, sum] : by_priority_) {
    if (priority > highest_evicted(policy, preemptor)) break;
    if (const auto found = sum.usage.find(key); found != sum.usage.end()) total += found->second;
  }
  return total;
}

}  // namespace berth::cache
