#include "controller/runtime/kueue_guard.h"

#include <algorithm>
#include <utility>

namespace berth::controller {
namespace {

using client::Lease;

constexpr std::string_view kueue_lease_name = "c1f6bfd2.kueue.x-k8s.io";

// A renewal that was seen to happen is fresh, whatever its holder's clock says.
api::Duration time_left(const Lease* before, const Lease& lease, api::Time now) {
  if (lease.holder.empty() || !lease.renewed) return {};
  if (before != nullptr && before->renewed != lease.renewed) return lease.duration;
  return std::min(lease.duration, *lease.renewed + lease.duration - now);
}

}  // namespace

KueueGuard::KueueGuard(client::EventLoop& loop, informers::InformerSet& informers, std::optional<api::ObjectKey> own,
                       std::function<void()> on_change)
    : loop_(loop),
      own_(std::move(own)),
      on_change_(std::move(on_change)),
      leases_(informers,
              {.field_selector = "metadata.name=" + std::string(kueue_lease_name), .need = informers::Need::Optional}) {
  leases_.on_change([this](const auto& before, const auto& after) { follow(before.get(), after.get()); });
}

std::shared_ptr<const Lease> KueueGuard::rival() const {
  return live_.empty() ? nullptr : leases_.get(live_.begin()->first);
}

void KueueGuard::follow(const Lease* before, const Lease* after) {
  const api::ObjectKey& key = (after != nullptr ? after : before)->meta.key;
  if (key == own_) return;
  const api::Duration left = after != nullptr ? time_left(before, *after, loop_.wall_time()) : api::Duration{};
  if (left > api::Duration{}) {
    live_[key] = loop_.after(left, [this, key] {
      const auto ended = live_.extract(key);
      on_change_();
    });
  } else {
    live_.erase(key);
  }
  on_change_();
}

}  // namespace berth::controller
