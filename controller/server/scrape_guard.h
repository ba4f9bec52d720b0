#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "client/api_server.h"
#include "controller/server/http_server.h"

namespace berth::controller::metrics {

// Lets through a bearer token that the API server knows (TokenReview) and that may get /metrics
// (SubjectAccessReview). Only hashes of tokens are kept. It belongs to its loop's thread, and lives until that loop
// has stopped.
//
// Unknown tokens cannot shut out one that was allowed before: they share neither its cache nor its place in line.
class ScrapeGuard {
 public:
  static constexpr std::chrono::seconds allowed_for{60};
  static constexpr std::chrono::seconds refused_for{10};
  // The limit on allowed tokens, and separately on refused tokens.
  static constexpr std::size_t max_remembered = 256;
  // Requests that wait for a review: of all unknown tokens together, and of each known one.
  static constexpr std::size_t max_waiting = 16;

  ScrapeGuard(client::EventLoop& loop, client::ApiServer& api) : loop_(loop), api_(api) {}

  // As an HttpServer::Guard.
  void check(std::string_view authorization, HttpServer::OnGuarded done);

 private:
  // The hash of a token.
  using Key = std::string;
  struct Answer {
    std::optional<HttpReply> refusal;
    Instant until;
  };

  std::size_t waiting_strangers() const;
  void take_identity(const Key& key, const client::Response& response);
  void take_permission(const Key& key, const client::Response& response);
  void send(const Key& key, std::string_view path, std::string body,
            void (ScrapeGuard::*take)(const Key&, const client::Response&));
  void settle(const Key& key, const std::optional<HttpReply>& refusal);
  void fail(const Key& key, const std::string& why);
  void answer_waiting(const Key& key, const std::optional<HttpReply>& refusal);

  client::EventLoop& loop_;
  client::ApiServer& api_;
  std::map<Key, Answer> allowed_;
  std::map<Key, Answer> refused_;
  std::map<Key, std::vector<HttpServer::OnGuarded>> waiting_;
  Instant quiet_until_ = Instant::min();
};

}  // namespace berth::controller::metrics
