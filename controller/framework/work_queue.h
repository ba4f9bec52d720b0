#pragma once

#include <functional>
#include <list>
#include <unordered_map>

#include "api/meta.h"
#include "client/event_loop.h"
#include "controller/framework/alarms.h"

namespace berth::controller {

// Keys waiting to be reconciled: the urgent ones, then the rest, each oldest first. A key waits once, and is with one
// worker at a time. Nothing is kept of a key that is not waiting, in progress or due later. The queue belongs to its
// loop's thread.
class WorkQueue {
 public:
  // `on_waiting` is called whenever a key joins the line.
  WorkQueue(client::EventLoop& loop, std::function<void()> on_waiting)
      : on_waiting_(std::move(on_waiting)), alarms_(loop, [this](const api::ObjectKey& key) { add(key); }) {}

  // A key that is in progress joins the line once it is finished.
  void add(const api::ObjectKey& key);
  // Also if it is waiting already.
  void add_urgent(const api::ObjectKey& key);
  // The earliest time wins.
  void add_after(const api::ObjectKey& key, Duration delay) { alarms_.set_no_later(key, delay); }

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

  void join_line(const api::ObjectKey& key, KeyState& state);

  std::function<void()> on_waiting_;
  Line urgent_line_;
  Line line_;
  std::unordered_map<api::ObjectKey, KeyState> states_;
  Alarms alarms_;
};

}  // namespace berth::controller
