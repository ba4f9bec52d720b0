#pragma once

#include <optional>
#include <stop_token>
#include <string>

#include "base/time.h"
#include "client/access.h"

namespace berth::client {

// A token, a client certificate, both or neither.
struct Credential {
  std::string token;
  KeyPair client_pair;
  std::optional<Time> expires;
};

// Blocks until the plugin has answered. It is killed, with its children, after `limit` or on a stop.
// Throws AccessError, which never quotes the plugin's output.
Credential run_exec_plugin(const ExecPlugin& plugin, Duration limit, const std::stop_token& stop);

}  // namespace berth::client
