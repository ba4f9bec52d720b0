#include "controller/daemon/leadership.h"

#include <spdlog/spdlog.h>

#include <utility>

#include "controller/framework/events.h"

namespace berth::controller {
namespace {

api::ObjectKey lease_key(const config::Configuration& config) {
  const config::LeaderElection election = config.leader_election.value_or(config::LeaderElection{});
  return {election.lease_namespace.empty() ? config.own_namespace : election.lease_namespace, election.lease_name};
}

Event about_lease(const config::Configuration& config, Event::Type type, std::string reason, std::string note) {
  return {{client::Lease::kind, lease_key(config), {}}, type, std::move(reason), "Electing", std::move(note)};
}

}  // namespace

Leadership::Leadership(ControllerContext& ctx, std::string identity, Callbacks callbacks)
    : ctx_(ctx),
      identity_(std::move(identity)),
      callbacks_(std::move(callbacks)),
      lease_(ctx.config.leader_election ? std::optional(lease_key(ctx.config)) : std::nullopt),
      guard_(ctx.loop, ctx.api, ctx.informers, lease_, [this] { reconsider(); }) {}

void Leadership::start() {
  started_ = true;
  reconsider();
}

void Leadership::resign(std::function<void()> done) {
  started_ = false;
  election_ ? election_->resign(std::move(done)) : done();
}

void Leadership::reconsider() {
  if (!started_) return;
  const client::Lease* rival = guard_.rival();
  callbacks_.kueue(rival != nullptr);
  if (rival == nullptr) {
    if (!std::exchange(bidding_, true)) bid();
  } else if (bidding_) {
    started_ = false;
    spdlog::warn("Kueue has started: Berth stops acting, and starts afresh");
    callbacks_.kueue_returned();
  } else {
    defer_to(*rival);
  }
}

void Leadership::defer_to(const client::Lease& rival) {
  const std::string why =
      fmt::format("Kueue is running: {} is renewing the Lease {}. Stop Kueue, and Berth takes over by itself",
                  rival.holder.empty() ? "it" : rival.holder, rival.meta.key.string());
  wait("Kueue is running", why, true);
  if (ctx_.loop.now() < remind_at_) return;
  remind_at_ = ctx_.loop.now() + EventRenewal::interval;
  ctx_.events.record(about_lease(ctx_.config, Event::Type::Warning, "KueueRunning", "Berth is not acting: " + why));
}

void Leadership::bid() {
  if (!lease_) return lead(Instant::max());
  const config::LeaderElection& terms = ctx_.config.leader_election.value();
  const std::string name = lease_->string();
  election_.emplace(
      ctx_.loop, ctx_.api,
      client::Election::Terms{*lease_, identity_, terms.lease_duration, terms.renew_deadline, terms.retry_period},
      client::Election::Callbacks{
          .leading = [this](Instant until) { lead(until); },
          .following =
              [this, name](const std::string& holder) {
                wait("another replica holds the Lease", fmt::format("{} holds the Lease {}", holder, name), false);
                callbacks_.leader_seen();
              },
          .failed =
              [this, name](const std::string& why) {
                if (leading_) return spdlog::warn("cannot renew the Lease {}: {}", name, why);
                wait("it cannot take the Lease", fmt::format("it cannot take the Lease {}: {}", name, why), true);
              },
          .lost = callbacks_.lease_lost});
}

void Leadership::lead(Instant until) {
  if (!started_) return;
  if (!std::exchange(leading_, true) && lease_) {
    spdlog::info("leading as {}", identity_);
    ctx_.events.record(about_lease(ctx_.config, Event::Type::Normal, "LeaderElection", identity_ + " became leader"));
  }
  callbacks_.leading(until);
}

// `details` says the same with names, for the log.
void Leadership::wait(const std::string& why, const std::string& details, bool is_trouble) {
  if (std::exchange(last_said_, details) != details) {
    spdlog::log(is_trouble ? spdlog::level::warn : spdlog::level::info, "not acting: {}", details);
  }
  callbacks_.waiting(why);
}

}  // namespace berth::controller
