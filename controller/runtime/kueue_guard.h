#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>

#include "client/lease.h"
#include "informers/informer.h"

namespace berth::controller {

// Tells whether a Kueue is running, by its Lease in any namespace. Two admitters would each hand out the whole quota.
class KueueGuard {
 public:
  // `own` is Berth's Lease, which a file written for Kueue may give the same name. `on_change` runs whenever the answer
  // of `rival` may have changed. Registers its informer.
  KueueGuard(client::EventLoop& loop, informers::InformerSet& informers, std::optional<api::ObjectKey> own,
             std::function<void()> on_change);

  // A Lease of Kueue's that is being renewed, or null.
  std::shared_ptr<const client::Lease> rival() const;

 private:
  void follow(const client::Lease* before, const client::Lease* after);

  client::EventLoop& loop_;
  std::optional<api::ObjectKey> own_;
  std::function<void()> on_change_;
  informers::Informer<client::Lease> leases_;
  // The live ones, each until it runs out.
  std::unordered_map<api::ObjectKey, std::unique_ptr<client::Operation>> live_;
};

}  // namespace berth::controller
