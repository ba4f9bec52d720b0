#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "client/transport.h"

namespace berth::client {

// Lets writes out only during this replica's term. It stands below every queue and retry, and reads the clock for each
// write, so that a process that was frozen sends nothing when it thaws. Reads always pass.
//
// A write that is stopped is never answered: there is nothing left for its sender to do.
class Fence final : public Transport {
 public:
  // `on_overdue` is called for a write outside the term, unless the fence has been closed.
  Fence(EventLoop& loop, Transport& inner, std::function<void()> on_overdue)
      : loop_(loop), inner_(inner), on_overdue_(std::move(on_overdue)) {}

  // The next four methods are safe on any thread.
  void open_until(Instant end) { end_ = end; }
  // For good.
  void close() { closed_ = true; }
  // Whether a write that was let out has yet to be answered. Once closed, false is final.
  bool has_writes_out() const { return writes_out_ > 0; }
  // When a write last ended without saying whether it was stored.
  Instant last_doubt() const { return last_doubt_; }

  void exchange(const Request& request, const SharedCredential& credential, OnReply on_reply) override;
  [[nodiscard]] std::unique_ptr<Operation> stream(const std::string& path, const SharedCredential& credential,
                                                  Duration deadline, ApiServer::OnLine on_line, OnReply ended) override;

 private:
  EventLoop& loop_;
  Transport& inner_;
  std::function<void()> on_overdue_;
  std::atomic<Instant> end_ = Instant::min();
  std::atomic<bool> closed_ = false;
  std::atomic<int> writes_out_ = 0;
  std::atomic<Instant> last_doubt_ = Instant::min();
};

}  // namespace berth::client
