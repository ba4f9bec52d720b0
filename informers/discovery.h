#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string_view>
#include <vector>

#include "client/api_server.h"
#include "client/event_loop.h"

namespace berth::informers {

inline constexpr Duration missing_kind_interval = std::chrono::minutes{1};

// Looks for all the API groups that are not installed with one request a minute.
class Discovery {
 public:
  Discovery(client::EventLoop& loop, client::ApiServer& api) : loop_(loop), api_(api) {}

  // `on_served` runs once, after a look that has not ruled the version out. The text must outlive this object.
  void await(std::string_view api_version, std::function<void()> on_served);

 private:
  struct Waiter {
    std::string_view api_version;
    std::function<void()> on_served;
  };

  void look();

  client::EventLoop& loop_;
  client::ApiServer& api_;
  std::vector<Waiter> waiters_;
  // Set from the first waiter's arrival until the look is answered.
  std::unique_ptr<client::Operation> timer_;
};

}  // namespace berth::informers
