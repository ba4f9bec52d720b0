#pragma once

#include <functional>
#include <memory>
#include <string>

#include "config/configuration.h"
#include "lifecycle/webhooks/admission.h"
#include "test/simulation/server/network.h"

namespace berth::simulation {

// One process of Berth: the real informers and Controllers, with their threads played by the one loop.
// It follows the cluster from its making. Destroying it is `kill -9`.
class Replica {
 public:
  Replica(World& world, Network& network, const config::Configuration& config, const std::string& name,
          std::function<void()> crash);
  ~Replica();

  // It is a standby until then.
  void lead();
  // Null until it serves them.
  const lifecycle::WebhookRoutes* webhooks() const;

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::simulation
