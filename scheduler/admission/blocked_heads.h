#pragma once

#include <map>
#include <optional>

#include "scheduler/admission/flavors.h"
#include "scheduler/admission/head_order.h"

namespace berth::scheduler {

// The heads of StrictFIFO queues that wait for quota which their cohort has lent out. Heads that come after them may
// not borrow it again as it frees, or they could wait for ever.
class BlockedHeads {
 public:
  // For a head that has been judged by quota alone.
  void note(const Applicant& applicant, const Finding& finding, const HeadOrder& order);
  // Forgets the queue's head if another Workload is first now.
  void review(const api::Name& queue, cache::QueueState& queues);

  // Why a head that has this precedence must leave `request` to one of them.
  std::optional<cache::Wait> objection(const Applicant& applicant, const Precedence& precedence,
                                       const cache::Usage& request) const;

 private:
  struct Head {
    Precedence precedence;
    cache::Usage request;

    bool operator==(const Head&) const = default;
  };

  void set(const api::Name& queue, std::optional<Head> head, cache::QueueState& queues);

  std::map<api::Name, Head> by_queue_;
};

}  // namespace berth::scheduler
