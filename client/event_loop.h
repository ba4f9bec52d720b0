#pragma once

#include <functional>
#include <memory>

#include "base/time.h"

namespace berth::client {

// Something under way. Destroying it cancels it: its callbacks never run afterwards.
// An Operation may be destroyed from inside one of its callbacks.
class Operation {
 public:
  Operation() = default;
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;
  virtual ~Operation() = default;
};

// One thread's clocks and callbacks. What runs on a loop shares its state without locks.
class EventLoop {
 public:
  using Task = std::move_only_function<void()>;

  virtual ~EventLoop() = default;

  virtual Instant now() const = 0;
  virtual Time wall_time() const = 0;
  // Runs `task` soon, in the order of posting. Unlike `after`, it may be called from any thread.
  virtual void post(Task task) = 0;
  [[nodiscard]] virtual std::unique_ptr<Operation> after(Duration delay, Task task) = 0;
};

}  // namespace berth::client
