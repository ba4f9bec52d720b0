#include "controller/runtime/work_queue.h"

#include <utility>

namespace berth::controller {

void WorkQueue::add(const api::ObjectKey& key) {
  State& state = states_[key];
  if (!std::exchange(state.wanted, true) && !state.claimed) join_line(key);
}

void WorkQueue::add_after(const api::ObjectKey& key, api::Duration delay) {
  const api::Duration due = std::chrono::floor<api::Duration>(loop_.now().time_since_epoch()) + delay;
  Alarm& alarm = alarms_[key];
  if (alarm.timer && alarm.due <= due) return;
  alarm = {due, loop_.after(delay, [this, key] {
             alarms_.erase(key);
             add(key);
           })};
}

api::ObjectKey WorkQueue::claim() {
  api::ObjectKey key = std::move(line_.front());
  line_.pop_front();
  states_[key] = {.claimed = true};
  return key;
}

void WorkQueue::finish(const api::ObjectKey& key) {
  State& state = states_.at(key);
  state.claimed = false;
  if (state.wanted) {
    join_line(key);
  } else {
    states_.erase(key);
  }
}

void WorkQueue::join_line(const api::ObjectKey& key) {
  line_.push_back(key);
  on_waiting_();
}

}  // namespace berth::controller
