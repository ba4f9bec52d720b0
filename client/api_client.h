#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <list>
#include <memory>
#include <optional>

#include "client/api_server.h"
#include "client/credentials.h"
#include "client/transport.h"

namespace berth::client {

struct RateLimit {
  // No limit unless positive.
  double per_second = 0;
  std::int32_t burst = 0;
};

// Queues requests by urgency, and lets them out within the rate limit, `max_in_flight` at a time. Watches skip the
// queue. An event also waits until no other write is in flight, but for at most `patience_of_events`.
//
// A request is sent again only where that cannot repeat a write:
// - after a 401, once, with a renewed credential;
// - after a 429, up to ten times: as Retry-After asks, or sooner while the server fills a watch cache. An eviction that
//   a disruption budget refuses is not;
// - a GET also after a 5xx with Retry-After, and once when an idle connection turns out to be broken.
class ApiClient final : public ApiServer {
 public:
  // Enough for 1,000 requests a second to an API server that takes 30 ms to answer. Each takes a connection of 90 KiB.
  static constexpr int max_in_flight = 32;
  static constexpr std::chrono::seconds patience_of_events{1};

  ApiClient(EventLoop& loop, Transport& transport, Credentials& credentials, RateLimit limit);

  void send(Request request, OnResponse done) override;
  [[nodiscard]] std::unique_ptr<Operation> watch(std::string path, Duration deadline, OnLine on_line,
                                                 OnResponse ended) override;

 private:
  class Watch;

  struct Attempts {
    SharedCredential credential;
    int throttled = 0;
    bool renewed = false;
    bool reconnected = false;
    std::unique_ptr<Operation> pause;
  };
  struct Pending {
    Request request;
    OnResponse done;
    Instant queued;
    Attempts attempts;
  };
  using Ticket = std::list<Pending>::iterator;

  // How long until the next attempt. Empty when `reply` is final.
  std::optional<Duration> retry_delay(Method method, const Reply& reply, Attempts& attempts);
  // Takes a token, or else says how long until there is one.
  std::optional<Duration> take_token();
  std::deque<Ticket>& queue_of(Ticket ticket);
  // Whether the request must wait for others. If so, the queue is checked again later.
  bool gives_way(const Pending& pending);
  void let_out();
  void attempt(Ticket ticket);
  void settle(Ticket ticket, Reply reply);
  void count_in_flight(const Request& request, int change);

  EventLoop& loop_;
  Transport& transport_;
  Credentials& credentials_;
  RateLimit limit_;
  double tokens_;
  Instant refilled_;
  std::unique_ptr<Operation> awaiting_token_;
  std::unique_ptr<Operation> giving_way_;
  std::list<Pending> pending_;
  // By Urgency.
  std::array<std::deque<Ticket>, 3> queues_;
  int in_flight_ = 0;
  // Not counting events.
  int writes_in_flight_ = 0;
};

}  // namespace berth::client
