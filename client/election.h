#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "api/meta.h"
#include "base/json.h"
#include "client/api_server.h"

namespace berth::client {

struct Lease {
  static constexpr api::Kind kind{"coordination.k8s.io/v1", "Lease", "leases"};

  static Lease decode(Json json) {
    const Json spec = json["spec"];
    return {.meta = api::decode_meta(json),
            .holder = spec["holderIdentity"].string(),
            .duration = std::chrono::seconds{spec["leaseDurationSeconds"].int32()},
            .renewed = spec["renewTime"].time(),
            .transitions = spec["leaseTransitions"].int32()};
  }

  api::ObjectMeta meta;
  // Empty once it has been given up.
  std::string holder;
  Duration duration{};
  // By the holder's clock.
  std::optional<Time> renewed;
  std::int32_t transitions = 0;
};

// One replica's bid for a Lease. It lives until its loop has stopped.
//
// No two machines' clocks are compared. Another's Lease has ended once it has stood unchanged for its whole duration,
// counted from when this replica saw it change. This replica's term counts from when it *sent* its last good renewal,
// and is shorter than that duration. So one term is over before the next begins.
class Election {
 public:
  struct Terms {
    api::ObjectKey lease;
    // Unique to this process.
    std::string identity;
    Duration lease_duration;
    Duration renew_deadline;
    Duration retry_period;
  };

  struct Callbacks {
    // On winning and on each renewal, with the end of the term.
    std::function<void(Instant until)> leading;
    // Each time that another is seen to take or renew the Lease.
    std::function<void(const std::string& holder)> following;
    // An attempt came to nothing. The next follows by itself.
    std::function<void(const std::string& why)> failed;
    // The term is over, and so is the election.
    std::function<void(const std::string& why)> lost;
  };

  // Makes the first attempt.
  Election(EventLoop& loop, ApiServer& api, Terms terms, Callbacks callbacks);

  // Ends the bid, and frees the Lease if it is held. `done` runs on any outcome, perhaps before this returns.
  void resign(std::function<void()> done);

 private:
  // Attempts overlap, so that one on a dead connection does not cost the term.
  using Serial = std::uint64_t;

  void attempt();
  void read();
  void take_reading(const Response& response);
  bool is_up_for_taking() const;
  void write();
  void take_written(Instant sent, const Response& response);
  void send(Request request, std::function<void(const Response&)> then);
  void lose(const std::string& why);

  EventLoop& loop_;
  ApiServer& api_;
  Terms terms_;
  Callbacks callbacks_;
  // As last seen. It keeps its holder if it is deleted, since the holder may not know.
  Lease lease_;
  Instant changed_at_;
  Serial sent_ = 0;
  Serial answered_ = 0;
  bool over_ = false;
  std::unique_ptr<Operation> next_attempt_;
  // Set while leading.
  std::unique_ptr<Operation> end_of_term_;
};

}  // namespace berth::client
