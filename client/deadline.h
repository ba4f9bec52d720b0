#pragma once

#include <memory>
#include <utility>

#include "client/event_loop.h"

namespace berth::client {

// A time limit that is set anew far more often than it expires, as a connection's is. Putting it off costs no timer.
class Deadline {
 public:
  // `expire` must not destroy the deadline.
  Deadline(EventLoop& loop, EventLoop::Task expire) : loop_(loop), expire_(std::move(expire)) {}
  Deadline(const Deadline&) = delete;
  Deadline& operator=(const Deadline&) = delete;

  // Counts from now, and replaces the last one.
  void set(Duration limit) {
    due_ = loop_.now() + limit;
    if (!timer_ || due_ < rings_at_) wait(limit);
  }

 private:
  void wait(Duration time) {
    rings_at_ = due_;
    timer_ = loop_.after(time, [this] { ring(); });
  }

  void ring() {
    const auto left = std::chrono::ceil<Duration>(due_ - loop_.now());
    if (left > Duration{}) return wait(left);
    timer_.reset();
    expire_();
  }

  EventLoop& loop_;
  EventLoop::Task expire_;
  Instant due_;
  Instant rings_at_;
  std::unique_ptr<Operation> timer_;
};

}  // namespace berth::client
