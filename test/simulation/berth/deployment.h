#pragma once

#include <memory>

#include "lifecycle/webhooks/admission.h"
#include "test/simulation/server/network.h"

namespace berth::config {
struct Configuration;
}

namespace berth::simulation {

class Replica;

// Berth as it is installed: a Configuration drawn from the seed, and a leader that is replaced when it dies, by a new
// process or by a standby.
class Deployment {
 public:
  static constexpr Duration short_hold_timeout = 40s;

  Deployment(World& world, Network& network);
  ~Deployment();

  // Null while no process serves them.
  const lifecycle::WebhookRoutes* webhooks() const;
  // Whether `scheduler.holdTimeout` is short enough to run out before the cluster is taken to be at rest.
  bool lets_holds_lapse() const;

 private:
  std::unique_ptr<Replica> launch();
  void elect();
  void kill_leader();

  World& world_;
  Network& network_;
  std::unique_ptr<const config::Configuration> config_;
  int launched_ = 0;
  std::unique_ptr<Replica> leader_;
  // Null in a run that has none.
  std::unique_ptr<Replica> standby_;
};

}  // namespace berth::simulation
