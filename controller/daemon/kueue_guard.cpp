#include "controller/daemon/kueue_guard.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace berth::controller {
namespace {

using client::Lease;

constexpr std::string_view kueue_lease_name = "c1f6bfd2.kueue.x-k8s.io";

// Kueue's standby looks every 2 to 4.4 s.
constexpr Duration failover_grace = std::chrono::seconds{5};
constexpr Duration retry_pause = std::chrono::seconds{1};

// A renewal that was seen to happen is fresh, whatever its holder's clock says.
Duration time_left(const Lease* before, const Lease& lease, Time now) {
  if (!lease.renewed) return {};
  const Duration whole = (lease.holder.empty() ? Duration{} : lease.duration) + failover_grace;
  if (before != nullptr && before->renewed != lease.renewed) return whole;
  return std::min(whole, *lease.renewed + whole - now);
}

}  // namespace

KueueGuard::KueueGuard(client::EventLoop& loop, client::ApiServer& api, informers::InformerSet& informers,
                       std::optional<api::ObjectKey> own, std::function<void()> on_change)
    : loop_(loop),
      api_(api),
      own_(std::move(own)),
      on_change_(std::move(on_change)),
      leases_(informers,
              {.field_selector = "metadata.name=" + std::string(kueue_lease_name), .need = informers::Need::Optional}) {
  leases_.on_change([this](const auto& before, const auto& after) {
    if (after && after->meta.key != own_) follow(before.get(), *after);
    if (!after && live_.contains(before->meta.key)) confirm_end_after(before->meta.key, failover_grace);
  });
}

void KueueGuard::follow(const Lease* before, const Lease& lease) {
  const Duration left = time_left(before, lease, loop_.wall_time());
  if (left <= Duration{} && !live_.contains(lease.meta.key)) return;
  live_[lease.meta.key].lease = lease;
  confirm_end_after(lease.meta.key, left);
  on_change_();
}

void KueueGuard::confirm_end_after(const api::ObjectKey& key, Duration delay) {
  live_.at(key).expiry = loop_.after(delay, [this, key] {
    const auto ended = std::move(live_.at(key).expiry);
    api_.send({.path = Lease::kind.path(key)},
              [this, key](const client::Response& response) { take_reading(key, response); });
  });
}

void KueueGuard::take_reading(const api::ObjectKey& key, const client::Response& response) {
  const auto live = live_.find(key);
  // The watch has reported the Lease since the request.
  if (live == live_.end() || live->second.expiry) return;
  const auto ask_again = [&](std::string_view why) {
    spdlog::warn("cannot tell whether Kueue has stopped: {}", why);
    confirm_end_after(key, retry_pause);
  };
  if (response.outcome() == client::Outcome::Done) {
    try {
      const Lease found = Lease::decode(JsonParser().parse(response.body));
      if (found.renewed != live->second.lease.renewed) return follow(&live->second.lease, found);
    } catch (const DecodeError& error) {
      return ask_again(error.what());
    }
  } else if (response.outcome() != client::Outcome::NotFound) {
    return ask_again(response.describe());
  }
  live_.erase(live);
  on_change_();
}

}  // namespace berth::controller
