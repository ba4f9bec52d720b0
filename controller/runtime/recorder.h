#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>

#include "client/api_server.h"
#include "controller/runtime/events.h"

namespace berth::controller {

// Writes events.k8s.io/v1 events, behind every other request. It lives until its loop has stopped.
//
// An event that finds the queue empty waits for `first_pause`, since the next write of the same job is on its way.
// Events stop giving way to other writes once they are `longest_wait` late, or the queue is three quarters full.
//
// An event that equals a recent one, note included, becomes that one's series: the first repeat is written at once,
// and later ones every half minute. Events that overflow the queue, are refused or cannot be delivered in about two
// minutes are dropped, counted and mentioned in the log.
class Recorder final : public EventSink {
 public:
  static constexpr std::size_t max_waiting = 20'000;
  static constexpr std::size_t max_in_flight = 4;
  static constexpr std::chrono::milliseconds first_pause{300};
  static constexpr std::chrono::minutes longest_wait{1};

  // `instance` tells replicas apart.
  Recorder(client::EventLoop& loop, client::ApiServer& api, std::string_view instance);

  void record(Event event) override;
  std::uint64_t dropped() const { return dropped_; }

 private:
  struct Series {
    Event event;
    // Makes the name, so a create that is sent twice stores one event.
    std::int64_t serial = 0;
    Time first;
    Time last;
    std::int32_t count = 1;
    // The count that the API server has.
    std::int32_t stored = 0;
    bool resting = false;
    int failures = 0;
    std::unique_ptr<client::Operation> pause;
  };
  using Place = std::list<Series>::iterator;

  struct Hash {
    std::size_t operator()(const Event& event) const;
  };

  void enqueue(Place series);
  void pause_if_idle();
  void write_waiting();
  void write(Place series);
  client::Request creation_of(const Series& series) const;
  void take_response(Place series, std::int32_t count, const client::Response& response);
  void rest(Place series);
  void forget(std::list<Series>& list, Place series);
  void count_drop(std::string cause);
  void sweep_soon();
  void sweep();

  client::EventLoop& loop_;
  client::ApiServer& api_;
  std::string instance_;
  // Each series is in one of these, oldest first.
  std::list<Series> waiting_;
  std::list<Series> in_flight_;
  std::list<Series> resting_;
  std::unordered_map<std::reference_wrapper<const Event>, Place, Hash, std::equal_to<Event>> places_;
  std::int64_t last_serial_ = 0;
  std::unique_ptr<client::Operation> next_sweep_;
  std::unique_ptr<client::Operation> pause_;
  std::uint64_t dropped_ = 0;
  std::uint64_t drops_logged_ = 0;
  std::string drop_cause_;
};

}  // namespace berth::controller
