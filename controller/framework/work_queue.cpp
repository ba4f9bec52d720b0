#include "controller/framework/work_queue.h"

#include <utility>

namespace berth::controller {

void WorkQueue::add(const api::ObjectKey& key) {
  KeyState& state = states_[key];
  if (!std::exchange(state.wanted, true) && !state.in_progress) join_line(key, state);
}

void WorkQueue::add_urgent(const api::ObjectKey& key) {
  KeyState& state = states_[key];
  if (std::exchange(state.urgent, true)) return;
  if (state.wanted && !state.in_progress) urgent_line_.splice(urgent_line_.end(), line_, state.place);
  add(key);
}

api::ObjectKey WorkQueue::pop() {
  Line& line = urgent_line_.empty() ? line_ : urgent_line_;
  api::ObjectKey key = std::move(line.front());
  line.pop_front();
  states_[key] = {.in_progress = true};
  return key;
}

void WorkQueue::finish(const api::ObjectKey& key) {
  KeyState& state = states_.at(key);
  state.in_progress = false;
  if (state.wanted) {
    join_line(key, state);
  } else {
    states_.erase(key);
  }
}

void WorkQueue::join_line(const api::ObjectKey& key, KeyState& state) {
  Line& line = state.urgent ? urgent_line_ : line_;
  state.place = line.insert(line.end(), key);
  on_waiting_();
}

}  // namespace berth::controller
