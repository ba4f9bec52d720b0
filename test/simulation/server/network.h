#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "test/simulation/server/faults.h"
#include "test/simulation/server/rest.h"
#include "test/simulation/world.h"

namespace berth::simulation {

class WatchStream;

// What lies between Berth's processes and the Store.
class Network {
 public:
  // How long a dead process's writes may still be stored. Berth relies on this being shorter than a takeover, as
  // anything does that is elected through a Lease.
  static constexpr Duration afterlife = 2s;

  Network(World& world, const Faults& faults);

  // One process's way to the API server. `crash` is called right after a write of its own, and must destroy the process
  // soon, but not from inside that call.
  std::unique_ptr<client::ApiServer> connect(std::string actor, std::function<void()> crash);

  // When a request, other than a watch, last changed nothing.
  Duration last_idle_request() const { return last_idle_request_; }

 private:
  class Connection;

  World& world_;
  Faults faults_;
  Rest rest_;
  std::vector<std::weak_ptr<WatchStream>> streams_;
  Duration last_idle_request_{};
};

}  // namespace berth::simulation
