// Makes and applies the LentQuota holds. The head of a StrictFIFO queue may wait for quota that its cohort has lent
// out. Later heads must not borrow that quota again as it frees, or the head could wait for ever.
#pragma once

#include <optional>

#include "scheduler/admission/flavors.h"

namespace berth::scheduler {

// For the first Workload of a queue, once it has been judged by quota alone. `lacks_only_quota` is false if it has the
// quota, or could never start.
void update_lent_quota_hold(const AdmissionContext& context, bool lacks_only_quota);

// For a dirty queue: ends its hold if another Workload is first now.
void review_lent_quota_hold(const Name& queue, const SchedulingContext& context);

// For when quota has been freed, which may bring an owner closer to starting.
void extend_lent_quota_holds(const SchedulingContext& context);

// Why a head at this position must leave `request` to the owner of a hold. Empty if it need not.
std::optional<cache::Inadmissibility> check_lent_quota(const AdmissionContext& context, int borrow_level,
                                                       const cache::Usage& request);
// Whether a request that `check_lent_quota` has refused could be met by now.
bool is_clear_of_lent_quota(const AdmissionContext& context, const cache::Usage& request);

}  // namespace berth::scheduler
