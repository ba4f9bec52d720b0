#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "base/json.h"
#include "config/configuration.h"

namespace berth::controller {

// What the manifests that are applied expect of the Configuration. What is not known is empty, and expects nothing.
struct Installation {
  // Each throws DecodeError.
  void read_own_pod(Json pod);
  void read_webhook_configuration(Json configuration);

  // Why a replica with `configuration` would start and yet leave the webhooks unanswered. Each names its key first.
  std::vector<std::string> misfits(const config::Configuration& configuration) const;

  std::optional<std::int32_t> webhook_port;
  std::optional<std::int32_t> probe_port;
  api::ObjectKey webhook_service;
  bool cert_manager_fills_bundles = false;
};

}  // namespace berth::controller
