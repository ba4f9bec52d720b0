#pragma once

#include <string>

#include "controller/runtime/installation.h"
#include "controller/runtime/review.h"

namespace berth::controller {

// Refuses a ConfigMap whose Configuration is missing or would not load, unless an update leaves that as it was.
// A misfit with `installation` only gets a warning, since the manifests may be changing in the same apply.
// `file_name` is that of the running Berth's file, which is the key to look for besides `config.yaml`.
Verdict validate_config_map(const Review& review, const std::string& file_name, const Installation& installation);

}  // namespace berth::controller
