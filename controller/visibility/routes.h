#pragma once

// The paths of the two API groups, and their documents that never change.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "controller/server/http_server.h"

namespace berth::controller::visibility {

// A request's target, in the terms of RBAC.
struct Route {
  enum class Target : std::uint8_t { PendingWorkloads, Report, Explanation };

  // Empty for a path that is not served.
  static std::optional<Route> of(std::string_view path);

  std::string_view method() const { return verb == "create" ? "POST" : "GET"; }
  // For a refusal, such as `get reports.visibility.berth.dev in namespace lab`.
  std::string describe() const;

  Target target = Target::Report;
  std::string_view api_version;
  std::string_view resource;
  std::string_view verb;
  api::ObjectKey key;
};

inline constexpr std::string_view pending_workloads = "pendingworkloads";

// Empty unless the path is one that discovery reads.
std::optional<HttpReply> discovery_at(std::string_view path);

// A `Status`, which is how Kubernetes' clients expect an error.
HttpReply failure(int status, std::string_view message);

}  // namespace berth::controller::visibility
