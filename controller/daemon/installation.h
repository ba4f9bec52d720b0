#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "base/json.h"
#include "config/configuration.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::controller {

// What the manifests that are applied expect of the Configuration. What is not known is empty, and expects nothing.
struct Installation {
  // These two methods throw DecodeError.
  void read_own_pod(Json pod);
  void read_webhook_configuration(Json configuration);

  // Why a replica with `configuration` would start and yet leave the webhooks unanswered. Each names its key first.
  std::vector<std::string> misfits(const config::Configuration& configuration) const;

  std::optional<std::int32_t> webhook_port;
  std::optional<std::int32_t> probe_port;
  api::ObjectKey webhook_service;
  bool cert_manager_fills_bundles = false;
};

// Refuses a ConfigMap whose Configuration is missing or would not load, unless an update leaves that as it was.
// A misfit with `installation` only gets a warning, since the manifests may be changing in the same apply.
// `file_name` is that of the running Berth's file, which is the key to look for besides `config.yaml`.
lifecycle::AdmissionResponse validate_config_map(const lifecycle::AdmissionRequest& request,
                                                 const std::string& file_name, const Installation& installation);

}  // namespace berth::controller
