#include "scheduler/admission/search_pacer.h"

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace berth::scheduler {
namespace {

// Some twenty times what a unit of effort takes. A simulation runs far faster than its clock, and so pauses longer.
constexpr Duration real_pause_per_effort = std::chrono::microseconds{50};
constexpr Duration virtual_pause_per_effort = std::chrono::milliseconds{100};
// The most search effort that may be spent at once after a quiet time.
constexpr std::int64_t effort_saved_up = 10'000;

void pause_until(Time time, cache::RequeueHints& hints) {
  hints.preempts_for.clear();
  hints.events_if_victims = {};
  hints.may_move_others = false;
  hints.searches_from = time;
  hints.retry_by(time);
}

}  // namespace

bool SearchPacer::pauses(const AdmissionContext& context) {
  const cache::Waiter& waiter = context.queues.pending().group_of(context.entry).waiter();
  return waiter.state == cache::Waiter::State::Recheck && waiter.hints.searches_from > context.now;
}

void SearchPacer::pace(const AdmissionContext& context, cache::RequeueHints& hints) {
  if (context.is_paused)
    return pause_until(context.queues.pending().group_of(context.entry).waiter().hints.searches_from, hints);
  if (hints.effort_in_vain == 0) return;
  const Duration pause = clock_ == Clock::Real ? real_pause_per_effort : virtual_pause_per_effort;
  paid_at_ = std::max(paid_at_, context.now - (pause * effort_saved_up)) +
             (pause * static_cast<std::int64_t>(hints.effort_in_vain));
  hints.searched_at = context.queues.quota().freed_generation() + context.nodes.inputs();
  // If nothing has changed since the last search, the next one waits for a change, or searching would never end.
  const bool is_at_rest = context.queues.pending().group_of(context.entry).hints.searched_at == hints.searched_at;
  if (paid_at_ > context.now && !is_at_rest) pause_until(std::chrono::ceil<std::chrono::seconds>(paid_at_), hints);
}

}  // namespace berth::scheduler
