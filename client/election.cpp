#include "client/election.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

namespace berth::client {
namespace {

Lease lease_in(const Response& response) { return Lease::decode(JsonParser().parse(response.body)); }

}  // namespace

Election::Election(EventLoop& loop, ApiServer& api, Terms terms, Callbacks callbacks)
    : loop_(loop), api_(api), terms_(std::move(terms)), callbacks_(std::move(callbacks)) {
  attempt();
}

void Election::attempt() {
  next_attempt_ = loop_.after(terms_.retry_period, [this] { attempt(); });
  end_of_term_ ? write() : read();
}

void Election::read() {
  send({.path = Lease::kind.path(terms_.lease)}, [this](const Response& response) { take_reading(response); });
}

void Election::take_reading(const Response& response) {
  if (response.outcome() == Outcome::NotFound) {
    if (!std::exchange(lease_.meta.resource_version, {}).empty()) changed_at_ = loop_.now();
  } else if (response.outcome() != Outcome::Done) {
    return callbacks_.failed(response.describe());
  } else if (Lease found = lease_in(response); found.meta.resource_version != lease_.meta.resource_version) {
    lease_ = std::move(found);
    changed_at_ = loop_.now();
    if (!lease_.holder.empty() && lease_.holder != terms_.identity) {
      return end_of_term_ ? lose(fmt::format("{} has taken it", lease_.holder)) : callbacks_.following(lease_.holder);
    }
  }
  if (is_up_for_taking()) write();
}

bool Election::is_up_for_taking() const {
  return lease_.holder.empty() || lease_.holder == terms_.identity || loop_.now() - changed_at_ >= lease_.duration;
}

void Election::write() {
  const std::string now = format_micro_time(loop_.wall_time());
  nlohmann::json spec{{"holderIdentity", terms_.identity},
                      {"leaseDurationSeconds", std::chrono::ceil<std::chrono::seconds>(terms_.lease_duration).count()},
                      {"renewTime", now}};
  if (lease_.holder != terms_.identity) {
    spec["acquireTime"] = now;
    spec["leaseTransitions"] = std::int64_t{lease_.transitions} + (lease_.meta.uid.empty() ? 0 : 1);
  }
  send(create_or_patch(Lease::kind, terms_.lease, lease_.meta.resource_version, {{"spec", std::move(spec)}}),
       [this, sent = loop_.now()](const Response& response) { take_written(sent, response); });
}

void Election::take_written(Instant sent, const Response& response) {
  const bool was_created = lease_.meta.resource_version.empty();
  if (response.outcome() == Outcome::Conflict || (response.outcome() == Outcome::NotFound && !was_created)) {
    return read();
  }
  if (response.outcome() != Outcome::Done) return callbacks_.failed(response.describe());
  lease_ = lease_in(response);
  const Instant until = sent + terms_.renew_deadline;
  if (until <= loop_.now()) return callbacks_.failed("the reply came too late");
  end_of_term_ = loop_.after(std::chrono::ceil<Duration>(until - loop_.now()), [this] {
    lose(fmt::format("it was not renewed within {}", format_duration(terms_.renew_deadline)));
  });
  callbacks_.leading(until);
}

// A reply that has been overtaken describes the past.
void Election::send(Request request, std::function<void(const Response&)> then) {
  request.urgency = Urgency::Binding;
  api_.send(std::move(request), [this, serial = ++sent_, then = std::move(then)](const Response& response) {
    if (over_ || serial < answered_) return;
    if (response.outcome() == Outcome::Done) answered_ = serial;
    try {
      then(response);
    } catch (const DecodeError& error) {
      callbacks_.failed(fmt::format("the Lease is malformed: {}", error.what()));
    }
  });
}

void Election::lose(const std::string& why) {
  over_ = true;
  next_attempt_.reset();
  end_of_term_.reset();
  callbacks_.lost(why);
}

void Election::resign(std::function<void()> done) {
  over_ = true;
  next_attempt_.reset();
  if (!std::exchange(end_of_term_, nullptr)) return done();
  // A renewal may be under way, so the condition is the holder, not the version.
  const nlohmann::json patch{{{"op", "test"}, {"path", "/spec/holderIdentity"}, {"value", terms_.identity}},
                             {{"op", "replace"}, {"path", "/spec/holderIdentity"}, {"value", ""}}};
  api_.send({Method::Patch, Lease::kind.path(terms_.lease), patch.dump(), content_type::json_patch, Urgency::Binding},
            [done = std::move(done)](const Response& /*response*/) { done(); });
}

}  // namespace berth::client
