#include "controller/visibility/routes.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <ranges>
#include <span>
#include <vector>

#include "api/kueue/encode.h"
#include "inspect/reports.h"

namespace berth::controller::visibility {
namespace {

namespace served = inspect::served;

// Kueue's two versions have the same fields.
constexpr std::array<std::string_view, 3> api_versions{"visibility.kueue.x-k8s.io/v1beta2",
                                                       "visibility.kueue.x-k8s.io/v1beta1", served::version};

nlohmann::json resource_entry(std::string_view name, bool namespaced, std::string_view kind, std::string_view verb) {
  return {{"name", name},
          {"singularName", ""},
          {"namespaced", namespaced},
          {"kind", kind},
          {"verbs", verb.empty() ? nlohmann::json::array() : nlohmann::json::array({verb})}};
}

// None has `list` or `delete`, so the namespace controller and the garbage collector leave them alone.
nlohmann::json resources_of(std::string_view api_version) {
  if (api_version == served::version) {
    return {resource_entry(served::explanations.plural, true, served::explanations.name, "create"),
            resource_entry(served::reports.plural, true, served::reports.name, "get")};
  }
  constexpr std::string_view summary = "PendingWorkloadsSummary";
  return {resource_entry("clusterqueues", false, summary, ""),
          resource_entry("clusterqueues/pendingworkloads", false, summary, "get"),
          resource_entry("localqueues", true, summary, ""),
          resource_entry("localqueues/pendingworkloads", true, summary, "get")};
}

// `rest` follows the namespace, if there is one.
std::optional<Route> route_within(std::string_view api_version, const Name& ns, std::span<const std::string> rest) {
  using enum Route::Target;
  if (api_version != served::version) {
    const std::string_view queues = ns.empty() ? "clusterqueues" : "localqueues";
    if (rest.size() != 3 || rest[0] != queues || rest[2] != pending_workloads) return std::nullopt;
    return Route{PendingWorkloads, api_version, queues, "get", {ns, rest[1]}};
  }
  if (rest.size() == 1 && rest[0] == served::explanations.plural)
    return Route{Explanation, api_version, served::explanations.plural, "create", {ns, {}}};
  if (rest.size() != 2 || rest[0] != served::reports.plural) return std::nullopt;
  if (rest[1] != served::queues && rest[1] != served::board && rest[1] != served::usage) return std::nullopt;
  return Route{Report, api_version, served::reports.plural, "get", {ns, rest[1]}};
}

std::string_view reason_of(int code) {
  namespace status = client::status;
  switch (code) {
    case status::bad_request: return "BadRequest";
    case status::unauthorized: return "Unauthorized";
    case status::forbidden: return "Forbidden";
    case status::not_found: return "NotFound";
    case status::method_not_allowed: return "MethodNotAllowed";
    case status::too_large: return "RequestEntityTooLarge";
    case status::too_many_requests: return "TooManyRequests";
    case status::unavailable: return "ServiceUnavailable";
    default: return "InternalError";
  }
}

}  // namespace

std::optional<Route> Route::of(std::string_view path) {
  for (const std::string_view version : api_versions) {
    const std::string root = fmt::format("/apis/{}/", version);
    if (!path.starts_with(root)) continue;
    std::vector<std::string> parts;
    for (const auto part : path.substr(root.size()) | std::views::split('/'))
      parts.push_back(api::percent_decode(std::string_view(part)).value_or(""));
    if (std::ranges::any_of(parts, &std::string::empty)) return std::nullopt;
    const bool is_namespaced = parts.size() > 2 && parts[0] == "namespaces";
    return route_within(version, is_namespaced ? parts[1] : "", std::span(parts).subspan(is_namespaced ? 2 : 0));
  }
  return std::nullopt;
}

std::string Route::describe() const {
  return fmt::format("{} {}{}.{} {}", verb, resource, target == Target::PendingWorkloads ? "/pendingworkloads" : "",
                     api::group_of(api_version),
                     key.ns.empty() ? "across the cluster" : "in namespace " + key.ns.string());
}

std::optional<HttpReply> discovery_at(std::string_view path) {
  const auto* version =
      std::ranges::find_if(api_versions, [&](std::string_view each) { return path == fmt::format("/apis/{}", each); });
  if (version == api_versions.end()) return std::nullopt;
  return HttpReply{.body = api::to_body({{"kind", "APIResourceList"},
                                         {"apiVersion", "v1"},
                                         {"groupVersion", *version},
                                         {"resources", resources_of(*version)}}),
                   .content_type = client::content_type::json};
}

HttpReply failure(int status, std::string_view message) {
  if (message.ends_with('\n')) message.remove_suffix(1);
  return {status,
          api::to_body({{"kind", "Status"},
                        {"apiVersion", "v1"},
                        {"status", "Failure"},
                        {"message", message},
                        {"reason", reason_of(status)},
                        {"code", status}}),
          client::content_type::json};
}

}  // namespace berth::controller::visibility
