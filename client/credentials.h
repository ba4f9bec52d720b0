#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "client/access.h"
#include "client/event_loop.h"
#include "client/exec_plugin.h"

namespace berth::client {

using SharedCredential = std::shared_ptr<const Credential>;

// The user's current credential. Files are read again every minute, and a failed read keeps the old value.
// An exec plugin runs on a thread of its own: when its credential expires or is refused, at most once a second.
class Credentials {
 public:
  using Result = std::expected<SharedCredential, std::string>;
  using OnResult = std::move_only_function<void(const Result&)>;

  // Throws AccessError if the user's files cannot be used.
  Credentials(EventLoop& loop, User user);

  // Calls back before it returns, unless the plugin has to run.
  void get(OnResult on_result);
  // The server answered 401. Unless `credential` has been replaced since, the next `get` renews it.
  void refused(const SharedCredential& credential);

 private:
  SharedCredential read_files() const;
  void reload_files();
  bool plugin_is_due() const;
  void run_plugin(const ExecPlugin& plugin);
  void accept(Result result);

  EventLoop& loop_;
  User user_;
  Result current_;
  Instant renewed_;
  bool refused_ = false;
  std::vector<OnResult> waiting_;
  std::jthread plugin_thread_;
};

}  // namespace berth::client
