#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>

#include "controller/framework/queue_event_handlers.h"

namespace berth::controller {

// The writes that wait for a burst to end, each no longer than its patience. I/O thread only.
class LateWrites {
 public:
  // When a burst ends, `wake` is called for each object whose write it has put off.
  LateWrites(client::EventLoop& loop, const Burst& burst, std::function<void(const api::ObjectKey&)> wake)
      : loop_(loop), burst_(burst), wake_(std::move(wake)) {}

  // How much longer the object's write is to wait if the burst goes on, or empty if it is due. Of several calls for one
  // write, the earliest deadline counts.
  std::optional<Duration> put_off(const api::ObjectKey& key, Duration patience);
  void forget(const api::ObjectKey& key) { deadlines_.erase(key); }

 private:
  void await_end_of_burst();

  client::EventLoop& loop_;
  const Burst& burst_;
  std::function<void(const api::ObjectKey&)> wake_;
  std::unordered_map<api::ObjectKey, Instant> deadlines_;
  std::unique_ptr<client::Operation> end_of_burst_;
};

}  // namespace berth::controller
