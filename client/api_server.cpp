#include "client/api_server.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/json.h"

namespace berth::client {
namespace {

constexpr std::size_t max_description_bytes = 800;

// The message of a Status, or else the body itself: not every error is JSON.
std::string message_in(const std::string& body) {
  try {
    JsonParser parser;
    return parser.parse(body)["message"].string();
  } catch (const DecodeError&) {
    return body;
  }
}

}  // namespace

std::string_view to_string(Method method) {
  switch (method) {
    case Method::Get: return "GET";
    case Method::Post: return "POST";
    case Method::Put: return "PUT";
    case Method::Patch: return "PATCH";
    case Method::Delete: return "DELETE";
  }
  std::unreachable();
}

Request create_or_patch(const api::Kind& kind, const api::ObjectKey& key, const std::string& version,
                        nlohmann::json body) {
  if (!version.empty()) {
    body["metadata"]["resourceVersion"] = version;
    return {Method::Patch, kind.path(key), body.dump(), content_type::merge_patch};
  }
  body.update({{"apiVersion", kind.api_version}, {"kind", kind.name}});
  body["metadata"]["name"] = key.name.str();
  return {Method::Post, kind.collection_path(key.ns), body.dump()};
}

Outcome Response::outcome() const {
  if (status >= 200 && status < 300) return Outcome::Done;
  if (status == status::not_found) return Outcome::NotFound;
  if (status == status::conflict) return Outcome::Conflict;
  // Admission webhooks are called before anything is stored.
  if (is_too_large() || (status == status::internal_error && body.contains("failed calling webhook")))
    return Outcome::Refused;
  return status >= 300 && status < 500 ? Outcome::Refused : Outcome::Unknown;
}

bool Response::is_final_refusal() const {
  return outcome() == Outcome::Refused && status != status::unauthorized && status != status::too_many_requests;
}

bool Response::is_too_large() const {
  // The API server passes etcd's refusal on as an internal error.
  if (status != status::internal_error) return status == status::too_large;
  return body.contains("etcdserver: request is too large") || body.contains("trying to send message larger than max");
}

std::string Response::describe() const {
  if (status == 0) return body;
  std::string message(api::truncate_utf8(message_in(body), max_description_bytes));
  for (char& c : message) {
    if (c == '\n' || c == '\r') c = ' ';
  }
  message.erase(message.find_last_not_of(' ') + 1);
  return message.empty() ? fmt::format("HTTP {}", status) : fmt::format("{} (HTTP {})", message, status);
}

}  // namespace berth::client
