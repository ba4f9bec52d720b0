#pragma once

#include <memory>
#include <string>

#include "test/simulation/server/faults.h"
#include "test/simulation/server/rest.h"
#include "test/simulation/world.h"

namespace berth::simulation {

// One watch. Its lines keep their order, but each watch has its own lag, so kinds overtake each other.
// Nothing is delivered once its owner has let go of it.
class WatchStream : public std::enable_shared_from_this<WatchStream> {
 public:
  WatchStream(World& world, std::string actor, Target target, client::ApiServer::OnLine on_line,
              client::ApiServer::OnResponse ended);

  // Settles its fate, and sends what has changed since the version that it asks for.
  void open(const Faults& faults, Duration deadline);
  // Sends the changes that it has not sent yet.
  void catch_up();

 private:
  using Step = std::function<void(WatchStream&)>;

  void after(Duration delay, Step step);
  // Behind all that has been sent.
  void in_turn(Step step);
  void send(std::string line);
  void end(int status);
  void time_out();
  void fall_silent(std::string_view how);

  World& world_;
  std::string actor_;
  Target target_;
  client::ApiServer::OnLine on_line_;
  // Null once it has been called.
  client::ApiServer::OnResponse ended_;
  // The last version that it has looked at.
  std::size_t version_;
  Duration lag_{};
  Duration last_arrival_{};
  bool silent_ = false;
};

}  // namespace berth::simulation
