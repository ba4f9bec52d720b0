#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

#include "api/meta.h"
#include "client/event_loop.h"

namespace berth::client {

enum class Method : std::uint8_t { Get, Post, Put, Patch, Delete };
std::string_view to_string(Method method);

// When connections or the rate limit run short, earlier ones go first.
enum class Urgency : std::uint8_t { Binding, Normal, Event };

namespace content_type {
inline constexpr std::string_view json = "application/json";
inline constexpr std::string_view merge_patch = "application/merge-patch+json";
inline constexpr std::string_view strategic_merge_patch = "application/strategic-merge-patch+json";
inline constexpr std::string_view json_patch = "application/json-patch+json";
inline constexpr std::string_view apply_patch = "application/apply-patch+yaml";
inline constexpr std::string_view protobuf = "application/vnd.kubernetes.protobuf";
}  // namespace content_type

namespace status {
inline constexpr int ok = 200;
inline constexpr int see_other = 303;
inline constexpr int bad_request = 400;
inline constexpr int unauthorized = 401;
inline constexpr int forbidden = 403;
inline constexpr int not_found = 404;
inline constexpr int method_not_allowed = 405;
inline constexpr int conflict = 409;
inline constexpr int gone = 410;
// Also stands for a list or a watch line that is too large for this client.
inline constexpr int too_large = 413;
inline constexpr int unprocessable = 422;
inline constexpr int too_many_requests = 429;
inline constexpr int headers_too_large = 431;
inline constexpr int internal_error = 500;
inline constexpr int unavailable = 503;
}  // namespace status

// The API server abandons a write after 34 s, so a write that was sent this long ago can no longer be stored.
inline constexpr Duration longest_write = std::chrono::seconds{35};

struct Request {
  Method method = Method::Get;
  // With its query, already encoded.
  std::string path;
  std::string body;
  std::string_view content_type = content_type::json;
  Urgency urgency = Urgency::Normal;
  std::string_view accept = content_type::json;
};

// Creates the object if `version` is empty, and otherwise merges `body` into that very version.
Request create_or_patch(const api::Kind& kind, const api::ObjectKey& key, const std::string& version,
                        nlohmann::json body);

enum class Outcome : std::uint8_t {
  Done,
  NotFound,
  // The object changed, or exists already: read it again and decide again.
  Conflict,
  // The server did not do it.
  Refused,
  // A write may or may not have been stored, and may yet be.
  Unknown,
};

struct Response {
  // Zero when no reply came; `body` then says why.
  int status = 0;
  std::string body;

  Outcome outcome() const;
  // Whether it is refused, and sending the same again would not help.
  bool is_final_refusal() const;
  // Whether the object would be more than the API server or etcd takes.
  bool is_too_large() const;
  // One line for people: the server's own message where it gave one.
  std::string describe() const;
};

// The API server as seen from one event loop. Callbacks run on that loop, never from inside the call.
class ApiServer {
 public:
  using OnResponse = std::move_only_function<void(Response)>;
  using OnLine = std::move_only_function<void(std::string_view)>;

  virtual ~ApiServer() = default;

  // Waits out throttling and renews a refused credential. A write whose outcome is unknown is never sent again here.
  virtual void send(Request request, OnResponse done) = 0;

  // Streams whole lines until the server ends the reply, it breaks, or `deadline` passes.
  // `ended` gets status 200 only for a clean end.
  [[nodiscard]] virtual std::unique_ptr<Operation> watch(std::string path, Duration deadline, OnLine on_line,
                                                         OnResponse ended) = 0;
};

}  // namespace berth::client
