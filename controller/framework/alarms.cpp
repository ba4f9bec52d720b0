#include "controller/framework/alarms.h"

#include <utility>

namespace berth::controller {

void Alarms::set(const api::ObjectKey& key, Duration delay) {
  cancel(key);
  const auto place = schedule_.emplace(now() + delay, key);
  places_.emplace(key, place);
  if (place == schedule_.begin()) await_earliest();
}

void Alarms::set_no_later(const api::ObjectKey& key, Duration delay) {
  const auto found = places_.find(key);
  if (found == places_.end() || now() + delay < found->second->first) set(key, delay);
}

void Alarms::cancel(const api::ObjectKey& key) {
  const auto place = places_.extract(key);
  if (!place) return;
  schedule_.erase(place.mapped());
  if (schedule_.empty()) timer_.reset();
}

Duration Alarms::now() const { return std::chrono::floor<Duration>(loop_.now().time_since_epoch()); }

void Alarms::await_earliest() {
  timer_ = loop_.after(schedule_.begin()->first - now(), [this] { ring_due(); });
}

void Alarms::ring_due() {
  const Duration rung_at = now();
  while (!schedule_.empty() && schedule_.begin()->first <= rung_at) {
    const api::ObjectKey key = schedule_.begin()->second;
    cancel(key);
    ring_(key);
  }
  if (!schedule_.empty()) await_earliest();
}

}  // namespace berth::controller
