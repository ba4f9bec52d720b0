#include "scheduler/gangs/spread_limit.h"

#include <algorithm>
#include <unordered_map>
#include <utility>
#include <vector>

#include "scheduler/framework/capacity.h"

namespace berth::scheduler {

SpreadLimit::SpreadLimit(const Filters& filters, std::span<const NodeId> nodes) {
  const Capacity capacity(filters);
  std::vector<std::pair<const NodeInfo*, std::int64_t>> with_room;
  for (const NodeId id : nodes) {
    const NodeInfo& node = filters.cycle_state().nodes.cluster()[id];
    if (const std::int64_t copies = capacity.now(node); copies > 0)
      with_room.emplace_back(&node, std::min<std::int64_t>(copies, largest_pod_set));
  }
  for (const Spread& spread : filters.wide().get<SpreadFilter>().spreads()) {
    if (!spread.selects_itself) continue;
    std::unordered_map<Name, std::int64_t> room;
    for (const auto& [node, copies] : with_room) room[*node->domain(spread.key)] += copies;
    const bool has_enough_domains = std::cmp_greater_equal(spread.pods->domains(), spread.min_domains);
    const std::int64_t cap = (has_enough_domains ? spread.pods->highest_minimum(room) : 0) + spread.max_skew;
    const auto allowed_in = [&](const Name& domain) {
      return std::max<std::int64_t>(0, cap - spread.pods->in(domain));
    };

    std::int64_t most = 0;
    for (const auto& [domain, copies] : room) most += std::min(copies, allowed_in(domain));
    if (most >= most_) continue;
    most_ = most;
    unfilled_.clear();
    for (const auto& [node, copies] : with_room) {
      if (const Name& domain = *node->domain(spread.key); room.at(domain) > allowed_in(domain))
        unfilled_.insert(node->id);
    }
  }
}

}  // namespace berth::scheduler
