#pragma once

#include <functional>
#include <map>
#include <memory>
#include <unordered_map>

#include "api/meta.h"
#include "client/event_loop.h"

namespace berth::controller {

// At most one alarm for each key. They share a timer, since every Workload has an alarm and a timer takes 370 bytes.
// The alarms belong to their loop's thread.
class Alarms {
 public:
  // `ring` is called once for each alarm that is due, earliest first, and must not destroy the alarms.
  Alarms(client::EventLoop& loop, std::function<void(const api::ObjectKey&)> ring)
      : loop_(loop), ring_(std::move(ring)) {}

  // Replaces the key's alarm.
  void set(const api::ObjectKey& key, Duration delay);
  // Keeps the key's alarm if that is earlier.
  void set_no_later(const api::ObjectKey& key, Duration delay);
  void cancel(const api::ObjectKey& key);

 private:
  // Since the epoch of the monotonic clock, whose own unit could overflow.
  using Schedule = std::multimap<Duration, api::ObjectKey>;

  Duration now() const;
  void await_earliest();
  void ring_due();

  client::EventLoop& loop_;
  std::function<void(const api::ObjectKey&)> ring_;
  Schedule schedule_;
  std::unordered_map<api::ObjectKey, Schedule::iterator> places_;
  // Never later than the earliest alarm.
  std::unique_ptr<client::Operation> timer_;
};

}  // namespace berth::controller
