#pragma once

#include <functional>
#include <list>
#include <memory>
#include <unordered_map>

#include "api/meta.h"
#include "client/event_loop.h"

namespace berth::controller {

// Keys waiting to be reconciled: the urgent ones, then the rest, each oldest first. A key waits once, and is with one
// worker at a time. Nothing is kept of a key that is not waiting, in progress or due later. The queue belongs to its
// loop's thread.
class WorkQueue {
 public:
  // `on_waiting` is called whenever a key joins the line.
  WorkQueue(client::EventLoop& loop, std::function<void()> on_waiting)
      : loop_(loop), on_waiting_(std::move(on_waiting)) {}

  // A key that is in progress joins the line once it is finished.
  void add(const api::ObjectKey& key);
  // Also if it is waiting already.
  void add_urgent(const api::ObjectKey& key);
  // The earliest time wins.
  void add_after(const api::ObjectKey& key, Duration delay);

  bool has_waiting() const { return waiting() > 0; }
  std::size_t waiting() const { return urgent_line_.size() + line_.size(); }
  // Only while a key is waiting.
  [[nodiscard]] api::ObjectKey pop();
  void finish(const api::ObjectKey& key);

 private:
  using Line = std::list<api::ObjectKey>;
  struct KeyState {
    bool wanted = false;
    bool urgent = false;
    bool in_progress = false;
    // Valid only while the key is wanted and not in progress.
    Line::iterator place{};
  };
  struct Alarm {
    // Since the epoch of the monotonic clock, whose own unit could overflow.
    Duration due{};
    std::unique_ptr<client::Operation> timer;
  };

  void join_line(const api::ObjectKey& key, KeyState& state);

  client::EventLoop& loop_;
  std::function<void()> on_waiting_;
  Line urgent_line_;
  Line line_;
  std::unordered_map<api::ObjectKey, KeyState> states_;
  std::unordered_map<api::ObjectKey, Alarm> alarms_;
};

}  // namespace berth::controller
