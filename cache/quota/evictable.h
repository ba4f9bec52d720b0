#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <tuple>

#include <boost/unordered/unordered_flat_map.hpp>

#include "cache/quota/workload_info.h"

namespace berth::cache {

// The Workloads of a ClusterQueue that hold quota or are nominated for some, and are not leaving already. The set is
// kept in order and summed, so that a search for victims reads only as many as it needs.
class Evictable {
 public:
  // Less is evicted first: the nominated, which have started nothing, then the lower priority, then the newer.
  using Order = std::tuple<bool, std::int32_t, Time::duration, std::string_view>;
  using Workloads = std::map<Order, const WorkloadInfo*>;

  static Order order_of(const Accounting& accounting);

  // A `sign` of 1 adds the Workload's present accounting, and -1 takes it out.
  void add(const WorkloadInfo& info, int sign);

  const Workloads& in_order() const { return workloads_; }
  // Whether the policy may let the preemptor evict one of them. Looks at priorities alone.
  bool has_any_for(api::PreemptionPolicy::Victims policy, std::int32_t preemptor) const {
    return !by_priority_.empty() && by_priority_.begin()->first <= highest_evicted(policy, preemptor);
  }
  // The most of that quota that such evictions could free.
  api::Total usage_for(api::PreemptionPolicy::Victims policy, std::int32_t preemptor,
                       const api::FlavorResource& key) const;

 private:
  struct Sum {
    std::int32_t workloads = 0;
    boost::unordered_flat_map<api::FlavorResource, api::Total, std::hash<api::FlavorResource>> usage;
  };

  Workloads workloads_;
  std::map<std::int32_t, Sum> by_priority_;
};

}  // namespace berth::cache
