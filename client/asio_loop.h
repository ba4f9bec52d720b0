#pragma once

#include <memory>

#include "client/event_loop.h"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming): Asio's name.
}

namespace berth::client {

// The real event loop. It outlives whatever uses it, and is not run again once any of that is destroyed.
class AsioLoop final : public EventLoop {
 public:
  AsioLoop();
  ~AsioLoop() override;

  api::Instant now() const override;
  api::Time wall_time() const override;
  void post(Task task) override;
  [[nodiscard]] std::unique_ptr<Operation> after(api::Duration delay, Task task) override;

  // Runs tasks on the calling thread until `stop`. What a task throws comes out here.
  void run();
  // From any thread. It ends the run under way, or else the next.
  void stop();

  boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
};

}  // namespace berth::client
