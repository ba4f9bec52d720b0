#pragma once

#include "scheduler/framework/admission_context.h"

namespace berth::scheduler {

// Keeps the failing searches for victims or movers to a small share of the scheduler's time. No hint can tell when such
// a search would succeed, so any change would otherwise have all of them made again. Once they have used up their
// share, they are made again in turn. Quota or room that frees still starts a Workload at once.
class SearchPacer {
 public:
  explicit SearchPacer(Clock clock) : clock_(clock) {}

  // For a Workload that is about to be tried.
  static bool pauses(const AdmissionContext& context);
  // For a Workload that is about to be marked inadmissible with these hints.
  void pace(const AdmissionContext& context, cache::RequeueHints& hints);

 private:
  Clock clock_;
  // When the searches so far are paid for.
  Time paid_at_{};
};

}  // namespace berth::scheduler
