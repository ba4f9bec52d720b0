#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "client/election.h"
#include "controller/daemon/kueue_guard.h"
#include "controller/framework/controller_context.h"

namespace berth::controller {

// Decides when this replica acts: while no Kueue is running and, if there is an election, the replica holds the Lease.
// Says in the log and in events why the replica does not act. Belongs to the thread of its ControllerContext.
class Leadership {
 public:
  struct Callbacks {
    // The replica may write until then. Called again for each renewal.
    std::function<void(Instant until)> leading;
    // Not now: `why` completes "Berth is not acting:", and holds no names. Called again whenever that is confirmed.
    std::function<void(const std::string& why)> waiting;
    // Another replica has just been seen to be at work.
    std::function<void()> leader_seen;
    std::function<void(bool running)> kueue;
    // Either callback ends the leadership: the first after `leading`, the second once its bid has begun.
    std::function<void(const std::string& why)> lease_lost;
    std::function<void()> kueue_returned;
  };

  // Registers its informer.
  Leadership(ControllerContext& ctx, std::string identity, Callbacks callbacks);

  // Once the informer has synced.
  void start();
  // As Election::resign.
  void resign(std::function<void()> done);

 private:
  void reconsider();
  void defer_to(const client::Lease& rival);
  void bid();
  void lead(Instant until);
  void wait(const std::string& why, const std::string& details, bool is_trouble);

  ControllerContext& ctx_;
  std::string identity_;
  Callbacks callbacks_;
  // Empty without an election.
  std::optional<api::ObjectKey> lease_;
  KueueGuard guard_;
  std::optional<client::Election> election_;
  bool started_ = false;
  bool bidding_ = false;
  bool leading_ = false;
  std::string last_said_;
  // When the event about Kueue is due again.
  Instant remind_at_ = Instant::min();
};

}  // namespace berth::controller
