#pragma once

// Rules out a search for victims by sums of quota, without looking at any Workload.

#include <cstdint>

#include "scheduler/framework/admission_context.h"

namespace berth::scheduler {

// Whether the Workload's queue may evict anyone for that much of a quota.
bool may_preempt_for(const AdmissionContext& context, const cache::Account& account, api::Total amount);

// Under fair sharing, a queue with the very share that the preemptor would have can lose only a Workload that does not
// count in that share. That is worth a look, but not a wake-up.
enum class EqualShares : std::uint8_t { Count, DoNotCount };

// False if no victims that the policy allows could leave the Workload with that quota, or with any more than that.
bool may_have_victims(const AdmissionContext& context, const cache::Usage& request, EqualShares equal_shares);

}  // namespace berth::scheduler
