#pragma once

#include <map>
#include <optional>

#include "scheduler/admission/flavors.h"
#include "scheduler/admission/head_order.h"

namespace berth::scheduler {

// The heads of StrictFIFO queues that wait for quota which their cohort has lent out. Heads that come after them may
// not borrow it again as it frees, or they could wait for ever.
class LentQuotaPolicy {
 public:
  // For a head that has been judged by quota alone. `lacks_only_quota` is false if it has that, or could never start.
  void note(const AdmissionContext& context, bool lacks_only_quota, const HeadOrder& order);
  // For when quota has been freed, which may be a gain for some.
  void note_gains(cache::QueueState& queues, const config::Scheduler& config, Time now) const;
  // Forgets the queue's head if another Workload is first now.
  void review(const Name& queue, cache::QueueState& queues);

  // Why a head that has this precedence must leave `request` to one of them.
  std::optional<cache::Inadmissibility> objection(const AdmissionContext& context, const HeadOrderKey& order_key,
                                                  const cache::Usage& request) const;

 private:
  struct Head {
    api::ObjectKey key;
    HeadOrderKey order_key;
    cache::Usage request;

    bool operator==(const Head&) const = default;
  };

  // Whether the quota is still kept for it.
  static bool stands(const Name& queue, const Head& head, cache::QueueState& queues, const config::Scheduler& config,
                     Time now);
  void set(const Name& queue, std::optional<Head> head, cache::QueueState& queues);

  std::map<Name, Head> by_queue_;
};

}  // namespace berth::scheduler
