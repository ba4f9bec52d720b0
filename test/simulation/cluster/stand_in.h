#pragma once

#include <memory>

#include "test/simulation/world.h"

namespace berth::simulation {

// One of the cluster's other controllers. It acts a little after a change, on the Store as it is then.
class StandIn {
 public:
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  virtual ~StandIn() = default;

 protected:
  explicit StandIn(World& world) : world_(world) {
    world.store.on_change([this](const Change& change) {
      if (notice(change)) sync_soon();
    });
  }

  // Whether the change calls for a `sync`. It must not write.
  virtual bool notice(const Change& change) = 0;
  virtual void sync() {}

  void sync_soon() {
    if (std::exchange(due_, true)) return;
    world_.clock.later(10ms + world_.dice.skewed(4s), [this] {
      due_ = false;
      sync();
    });
  }

  World& world_;

 private:
  bool due_ = false;
};

// For batch/v1 Jobs.
std::unique_ptr<StandIn> make_job_controller(World& world);
// Of all nodes.
std::unique_ptr<StandIn> make_kubelet(World& world);
// Follows owners, empties deleted namespaces, and removes the pods of nodes that are gone.
std::unique_ptr<StandIn> make_garbage_collector(World& world);
// Makes ResourceClaims from templates, and releases them after their pods.
std::unique_ptr<StandIn> make_claim_controller(World& world);
// Binds the pods that do not name Berth, gives them devices, and knows nothing of held room.
std::unique_ptr<StandIn> make_default_scheduler(World& world);
// Answers ProvisioningRequests, and then adds their nodes one by one.
std::unique_ptr<StandIn> make_autoscaler(World& world);
// Answers admission checks.
std::unique_ptr<StandIn> make_check_controller(World& world);

}  // namespace berth::simulation
