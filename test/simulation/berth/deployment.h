#pragma once

#include <memory>
#include <optional>
#include <string>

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
  Deployment(World& world, Network& network);
  ~Deployment();

  // A user's Job or pod as the webhooks leave it. Empty if they refuse it, or are not served just now.
  // `old` is empty for a new object.
  std::optional<std::string> review(const Key& key, std::string object, std::string_view old = {}) const;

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
