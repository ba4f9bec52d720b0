#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "api/meta.h"
#include "client/access.h"
#include "client/api_server.h"
#include "config/reload.h"

namespace berth::controller {

// Where the API server keeps the last good contents of one Configuration file: in the ConfigMap `berth-last-good`,
// under keys made from the file's path. So a Berth that is tried out with another file neither uses nor replaces the
// Deployment's.
class LastGood {
 public:
  // `ns` cannot come from the Configuration, which may be unreadable.
  LastGood(const Name& ns, const std::string& file);

  const api::ObjectKey& config_map() const { return config_map_; }
  client::Request reading() const;
  // Empty unless the reply to `reading` holds a Configuration that loads.
  std::optional<config::InForce> found_in(const client::Response& response) const;
  client::Request writing(const config::InForce& texts) const;

  // For a process that has no Daemon. Blocks for a few seconds at most. Throws client::AccessError.
  std::optional<config::InForce> fetch(const client::Access& access, std::string_view version) const;

 private:
  std::string reloaded_key() const { return key_ + ".reloaded"; }

  api::ObjectKey config_map_;
  std::string key_;
};

}  // namespace berth::controller
