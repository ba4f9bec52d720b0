#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "client/api_server.h"
#include "controller/framework/controller_context.h"
#include "controller/framework/events.h"
#include "informers/informer.h"

namespace berth::controller {

// Writes events.k8s.io/v1 events, behind every other request. It lives until its loop has stopped.
//
// An event that finds the queue empty waits for `first_pause`, since the next write of the same job is on its way.
// Events stop giving way to other writes once they are `longest_wait` late, or the queue is three quarters full.
//
// Behind a backlog, an event that tells of a wait is left out if the object's next step comes before it is written.
//
// An event that equals a recent one, note included, becomes that one's series: the first repeat is written at once,
// and later ones every half minute. Events that overflow the queue, are refused or cannot be delivered in about two
// minutes are dropped, counted and mentioned in the log.
class Recorder final : public EventSink {
 public:
  static constexpr std::size_t max_waiting = 20'000;
  // Few, since events take the API server from the work that they tell of. Once none has come for `lull`, more at a
  // time cost fewer wake-ups.
  static constexpr std::size_t max_in_flight = 4;
  static constexpr std::size_t max_in_flight_in_lull = 16;
  static constexpr std::chrono::seconds lull{1};
  static constexpr std::size_t backlog = 20;
  static constexpr std::chrono::milliseconds first_pause{300};
  static constexpr std::chrono::minutes longest_wait{1};

  // `instance` tells replicas apart.
  Recorder(client::EventLoop& loop, client::ApiServer& api, std::string_view instance);

  void record(Event event) override;
  std::uint64_t dropped() const { return dropped_; }

 private:
  // An Event in under half the memory, since thousands may wait, and most repeat the words of others.
  struct CompactEvent {
    explicit CompactEvent(const Event& event);
    bool operator==(const CompactEvent&) const = default;

    Name api_version;
    Name kind;
    api::ObjectKey subject;
    Name uid;
    Name reason;
    Name action;
    Name note;
    Event::Type type;
  };
  struct EventSeries {
    CompactEvent event;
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
  using Position = std::list<EventSeries>::iterator;

  struct Hash {
    std::size_t operator()(const CompactEvent& event) const;
  };

  void drop_outdated_by(const CompactEvent& event);
  void leave_line(Position series);
  void enqueue(Position series);
  void pause_if_idle();
  void write_waiting();
  void write(Position series);
  client::Request creation_of(const EventSeries& series) const;
  void take_response(Position series, std::int32_t count, const client::Response& response);
  void rest(Position series);
  void forget(std::list<EventSeries>& list, Position series);
  void count_drop(std::string cause);
  void sweep_soon();
  void sweep();

  client::EventLoop& loop_;
  client::ApiServer& api_;
  std::string instance_;
  // Each series is in one of these, oldest first.
  std::list<EventSeries> waiting_;
  std::list<EventSeries> in_flight_;
  std::list<EventSeries> resting_;
  std::unordered_map<std::reference_wrapper<const CompactEvent>, Position, Hash, std::equal_to<CompactEvent>> places_;
  // By the UID of its object, an event of a wait that has never left `waiting_`.
  std::unordered_map<Name, Position> waits_;
  std::int64_t last_serial_ = 0;
  Instant lull_from_;
  std::unique_ptr<client::Operation> next_sweep_;
  std::unique_ptr<client::Operation> pause_;
  std::uint64_t dropped_ = 0;
  std::uint64_t drops_logged_ = 0;
  std::string drop_cause_;
};

// This machine's name, which in a cluster is the pod's.
std::string host_name();

// Logs each object that cannot be decoded, and gives it an event.
informers::InformerSet::OnUndecodable report_undecodable_to(EventSink& events);

// Keeps a standby's events back. When it takes over, it sends those that the leader may not have lived to send.
class HeldEvents final : public EventSink {
 public:
  static constexpr std::size_t max_held = 10'000;

  HeldEvents(Elected& elected, EventSink& sink) : elected_(elected), sink_(sink) {
    elected.when_set([this] {
      for (Event& event : std::exchange(held_, {})) sink_.record(std::move(event));
    });
  }

  void record(Event event) override {
    if (elected_.is_set()) {
      sink_.record(std::move(event));
    } else if (held_.size() < max_held) {
      held_.push_back(std::move(event));
    }
  }

  // The leader is alive, and has seen what this replica has.
  void leave_to_leader() { held_ = {}; }

 private:
  const Elected& elected_;
  EventSink& sink_;
  std::vector<Event> held_;
};

}  // namespace berth::controller
