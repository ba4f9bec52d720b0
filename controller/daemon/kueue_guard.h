#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <unordered_map>

#include "client/election.h"
#include "informers/informer.h"

namespace berth::controller {

// Tells whether a Kueue is running, by its Lease in any namespace. Two admitters would each hand out the whole quota.
//
// A Lease that has run out or was given up counts a little longer, so that Kueue's own failover is not taken for its
// end. It is then read once more, since a watch may have gone silent. It lives until its loop has stopped.
class KueueGuard {
 public:
  // `own` is Berth's Lease, which a file written for Kueue may give the same name. `on_change` runs whenever the answer
  // of `rival` may have changed. Registers its informer.
  KueueGuard(client::EventLoop& loop, client::ApiServer& api, informers::InformerSet& informers,
             std::optional<api::ObjectKey> own, std::function<void()> on_change);

  // A Lease of Kueue's that counts as being renewed, or null. The pointer lasts until the loop's next task.
  const client::Lease* rival() const { return live_.empty() ? nullptr : &live_.begin()->second.lease; }

 private:
  struct Live {
    client::Lease lease;
    std::unique_ptr<client::Operation> expiry;
  };

  void follow(const client::Lease* before, const client::Lease& lease);
  void confirm_end_after(const api::ObjectKey& key, Duration delay);
  void take_reading(const api::ObjectKey& key, const client::Response& response);

  client::EventLoop& loop_;
  client::ApiServer& api_;
  std::optional<api::ObjectKey> own_;
  std::function<void()> on_change_;
  informers::Informer<client::Lease> leases_;
  std::unordered_map<api::ObjectKey, Live> live_;
};

}  // namespace berth::controller
