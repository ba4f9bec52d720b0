#include "client/api_client.h"

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "client/backoff.h"

namespace berth::client {
namespace {

using namespace std::chrono_literals;
using Seconds = std::chrono::duration<double>;

constexpr int max_throttled_attempts = 10;
constexpr Duration default_retry_after = 1s;
constexpr Duration max_retry_after = 1min;
constexpr Backoff filling_cache_backoff{.initial = 25ms, .max = 1s};

bool is_disruption_budget(const Response& response) {
  try {
    JsonParser parser;
    for (const Json cause : parser.parse(response.body)["details"]["causes"].items()) {
      if (cause["reason"].text() == "DisruptionBudget") return true;
    }
    return false;
  } catch (const DecodeError&) {
    return false;
  }
}

bool asks_for_patience(Method method, const Reply& reply) {
  if (reply.response.status == status::too_many_requests) return !is_disruption_budget(reply.response);
  return method == Method::Get && reply.response.status >= status::internal_error && reply.retry_after;
}

// A kind's watch cache is filled anew whenever its CRD changes, often within milliseconds, but Retry-After cannot say
// less than a second. For that long Berth would take a new queue for missing.
Duration patience_for(const Reply& reply, int refusals) {
  const Duration asked = std::min(reply.retry_after.value_or(default_retry_after), max_retry_after);
  const bool cache_is_filling = asked == 1s && reply.response.body.contains("storage is (re)initializing");
  return cache_is_filling ? filling_cache_backoff.after(refusals) : asked;
}

}  // namespace

class ApiClient::Watch final : public Operation {
 public:
  Watch(ApiClient& client, std::string path, Duration deadline, OnLine on_line, OnResponse ended)
      : client_(client),
        path_(std::move(path)),
        deadline_(deadline),
        on_line_(std::make_shared<OnLine>(std::move(on_line))),
        ended_(std::move(ended)) {
    attempt();
  }

 private:
  void attempt() {
    // Waiting for a credential cannot be cancelled.
    client_.credentials_.get([this, alive = std::weak_ptr(on_line_)](const Credentials::Result& credential) {
      if (!alive.expired()) open(credential);
    });
  }

  void open(const Credentials::Result& credential) {
    if (!credential) {
      attempts_.pause = client_.loop_.after({}, [this, why = credential.error()] { settle({.response = {0, why}}); });
      return;
    }
    attempts_.credential = *credential;
    // The stream shares the callback, which may destroy this watch while it runs.
    stream_ = client_.transport_.stream(
        path_, *credential, deadline_, [on_line = on_line_](std::string_view line) { (*on_line)(line); },
        [this](Reply reply) { settle(std::move(reply)); });
  }

  void settle(Reply reply) {
    stream_.reset();
    if (const auto delay = client_.retry_delay(Method::Get, reply, attempts_)) {
      attempts_.pause = client_.loop_.after(*delay, [this] { attempt(); });
    } else {
      std::exchange(ended_, nullptr)(std::move(reply.response));
    }
  }

  ApiClient& client_;
  std::string path_;
  Duration deadline_;
  std::shared_ptr<OnLine> on_line_;
  OnResponse ended_;
  Attempts attempts_;
  std::unique_ptr<Operation> stream_;
};

ApiClient::ApiClient(EventLoop& loop, Transport& transport, Credentials& credentials, RateLimit limit)
    : loop_(loop),
      transport_(transport),
      credentials_(credentials),
      limit_{limit.per_second, std::max(limit.burst, 1)},
      tokens_(limit_.burst),
      refilled_(loop.now()) {}

void ApiClient::send(Request request, OnResponse done) {
  const auto ticket =
      pending_.insert(pending_.end(), {.request = std::move(request), .done = std::move(done), .queued = loop_.now()});
  queue_of(ticket).push_back(ticket);
  let_out();
}

std::unique_ptr<Operation> ApiClient::watch(std::string path, Duration deadline, OnLine on_line, OnResponse ended) {
  return std::make_unique<Watch>(*this, std::move(path), deadline, std::move(on_line), std::move(ended));
}

std::optional<Duration> ApiClient::retry_delay(Method method, const Reply& reply, Attempts& attempts) {
  if (reply.response.status == status::unauthorized && !std::exchange(attempts.renewed, true)) {
    credentials_.refused(attempts.credential);
    return Duration{};
  }
  if (reply.idle_connection_broke && method == Method::Get && !std::exchange(attempts.reconnected, true)) {
    return Duration{};
  }
  if (asks_for_patience(method, reply) && ++attempts.throttled <= max_throttled_attempts) {
    return patience_for(reply, attempts.throttled);
  }
  return std::nullopt;
}

std::optional<Duration> ApiClient::take_token() {
  if (limit_.per_second <= 0) return std::nullopt;
  const Instant now = loop_.now();
  const Seconds elapsed = now - std::exchange(refilled_, now);
  tokens_ = std::min<double>(tokens_ + (elapsed.count() * limit_.per_second), limit_.burst);
  if (tokens_ < 1)
    return std::chrono::ceil<Duration>(std::min(Seconds{(1 - tokens_) / limit_.per_second}, Seconds{1h}));
  tokens_ -= 1;
  return std::nullopt;
}

std::deque<ApiClient::Ticket>& ApiClient::queue_of(Ticket ticket) {
  return queues_.at(std::to_underlying(ticket->request.urgency));
}

bool ApiClient::gives_way(const Pending& pending) {
  if (pending.request.urgency != Urgency::Event || writes_in_flight_ == 0) return false;
  const auto patience = std::chrono::ceil<Duration>(pending.queued + patience_of_events - loop_.now());
  if (patience <= Duration{}) return false;
  if (giving_way_) return true;
  giving_way_ = loop_.after(patience, [this] {
    giving_way_.reset();
    let_out();
  });
  return true;
}

void ApiClient::let_out() {
  for (std::deque<Ticket>& queue : queues_) {
    while (!queue.empty() && in_flight_ < max_in_flight && !awaiting_token_ && !gives_way(*queue.front())) {
      if (const auto wait = take_token()) {
        awaiting_token_ = loop_.after(*wait, [this] {
          awaiting_token_.reset();
          let_out();
        });
        return;
      }
      const Ticket ticket = queue.front();
      queue.pop_front();
      attempt(ticket);
    }
  }
}

void ApiClient::attempt(Ticket ticket) {
  count_in_flight(ticket->request, 1);
  credentials_.get([this, ticket](const Credentials::Result& credential) {
    if (!credential) {
      loop_.post([this, ticket, why = credential.error()] { settle(ticket, {.response = {0, why}}); });
      return;
    }
    ticket->attempts.credential = *credential;
    transport_.exchange(ticket->request, *credential,
                        [this, ticket](Reply reply) { settle(ticket, std::move(reply)); });
  });
}

void ApiClient::settle(Ticket ticket, Reply reply) {
  if (const auto delay = retry_delay(ticket->request.method, reply, ticket->attempts)) {
    // The request keeps its slot while it waits, so that a throttling server is not sent the rest of the queue instead.
    ticket->attempts.pause = loop_.after(*delay, [this, ticket] {
      count_in_flight(ticket->request, -1);
      queue_of(ticket).push_front(ticket);
      let_out();
    });
    return;
  }
  OnResponse done = std::move(ticket->done);
  count_in_flight(ticket->request, -1);
  pending_.erase(ticket);
  done(std::move(reply.response));
  let_out();
}

void ApiClient::count_in_flight(const Request& request, int change) {
  in_flight_ += change;
  if (request.method != Method::Get && request.urgency != Urgency::Event) writes_in_flight_ += change;
}

}  // namespace berth::client
