#pragma once

#include <map>

#include "scheduler/framework/admission_context.h"

namespace berth::scheduler {

using RequestTotals = NameMap<api::Total>;

// The sum of the requests of all the pods that the Workload needs.
RequestTotals total_requests_of(const api::Workload& workload);

// The free room that is held for nobody, as it was at construction. The answers ignore every filter but that of
// resources, so only a no is certain.
class UnheldRoom {
 public:
  explicit UnheldRoom(const SchedulingContext& context);

  // Whether the nodes have enough between them. What is held for the Workload itself counts.
  bool may_add_up_to(const api::Workload& workload) const;
  // Whether some node has enough for each of the Workload's pods.
  bool may_take_each_pod_of(const api::Workload& workload) const;

 private:
  RequestTotals total_;
  RequestTotals largest_;
  // The free room that is held, by owner.
  std::map<api::ObjectKey, RequestTotals> held_;
};

}  // namespace berth::scheduler
