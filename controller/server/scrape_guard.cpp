#include "controller/server/scrape_guard.h"

#include <openssl/sha.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "api/kinds/job_kind.h"
#include "base/json.h"

namespace berth::controller::metrics {
namespace {

namespace status = client::status;

constexpr std::chrono::minutes log_interval{1};

// Empty if the header holds none.
std::string_view bearer_token(std::string_view authorization) {
  constexpr std::string_view scheme = "bearer ";
  if (api::lower_case(authorization.substr(0, scheme.size())) != scheme) return {};
  const std::string_view token = authorization.substr(scheme.size());
  return std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; }) ? token : "";
}

std::string hash_of(std::string_view token) {
  std::string hash(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(),
         reinterpret_cast<unsigned char*>(hash.data()));
  return hash;
}

HttpReply unauthorized() { return {status::unauthorized, "send a bearer token that the API server accepts\n"}; }

}  // namespace

void ScrapeGuard::check(std::string_view authorization, HttpServer::OnGuarded done) {
  const std::string_view token = bearer_token(authorization);
  if (token.empty()) return done(unauthorized());
  const Key key = hash_of(token);
  for (const auto* answers : {&allowed_, &refused_}) {
    const auto found = answers->find(key);
    if (found != answers->end() && loop_.now() < found->second.until) return done(found->second.refusal);
  }
  const auto review = waiting_.find(key);
  const bool is_under_way = review != waiting_.end();
  const std::size_t ahead = !allowed_.contains(key) ? waiting_strangers() : is_under_way ? review->second.size() : 0;
  if (ahead >= max_waiting) return done(HttpReply{status::too_many_requests, "too many tokens await a review\n"});
  waiting_[key].push_back(std::move(done));
  if (is_under_way) return;
  send(key, "/apis/authentication.k8s.io/v1/tokenreviews", nlohmann::json{{"spec", {{"token", token}}}}.dump(),
       &ScrapeGuard::take_identity);
}

std::size_t ScrapeGuard::waiting_strangers() const {
  std::size_t count = 0;
  for (const auto& [key, requests] : waiting_) count += allowed_.contains(key) ? 0 : requests.size();
  return count;
}

void ScrapeGuard::take_identity(const Key& key, const client::Response& response) {
  JsonParser parser;
  const Json found = parser.parse(response.body)["status"];
  if (!found["authenticated"].boolean()) return settle(key, unauthorized());
  const Json user = found["user"];
  nlohmann::json spec{{"user", user["username"].text()},
                      {"nonResourceAttributes", {{"path", "/metrics"}, {"verb", "get"}}}};
  for (const char* field : {"uid", "groups", "extra"}) {
    if (user[field]) spec[field] = nlohmann::json::parse(user[field].dump());
  }
  send(key, "/apis/authorization.k8s.io/v1/subjectaccessreviews", nlohmann::json{{"spec", spec}}.dump(),
       &ScrapeGuard::take_permission);
}

void ScrapeGuard::take_permission(const Key& key, const client::Response& response) {
  if (JsonParser().parse(response.body)["status"]["allowed"].boolean()) return settle(key, std::nullopt);
  settle(key, HttpReply{status::forbidden, "this account may not get /metrics: bind it to berth-metrics-reader\n"});
}

void ScrapeGuard::send(const Key& key, std::string_view path, std::string body,
                       void (ScrapeGuard::*take)(const Key&, const client::Response&)) {
  const client::Urgency urgency = allowed_.contains(key) ? client::Urgency::Binding : client::Urgency::Normal;
  api_.send({client::Method::Post, std::string(path), std::move(body), client::content_type::json, urgency},
            [this, key, take](const client::Response& response) {
              if (response.outcome() != client::Outcome::Done) return fail(key, response.describe());
              try {
                (this->*take)(key, response);
              } catch (const DecodeError& error) {
                fail(key, error.what());
              }
            });
}

void ScrapeGuard::settle(const Key& key, const std::optional<HttpReply>& refusal) {
  allowed_.erase(key);
  refused_.erase(key);
  std::map<Key, Answer>& answers = refusal ? refused_ : allowed_;
  if (answers.size() >= max_remembered) {
    answers.erase(std::ranges::min_element(answers, {}, [](const auto& entry) { return entry.second.until; }));
  }
  answers[key] = {refusal, loop_.now() + (refusal ? refused_for : allowed_for)};
  answer_waiting(key, refusal);
}

// The cause may name accounts and addresses, so the caller is not told.
void ScrapeGuard::fail(const Key& key, const std::string& why) {
  if (loop_.now() >= quiet_until_) {
    quiet_until_ = loop_.now() + log_interval;
    spdlog::warn("cannot review the token of a metrics scrape: {}", why);
  }
  answer_waiting(key, HttpReply{status::internal_error, "cannot review the token: see Berth's log\n"});
}

void ScrapeGuard::answer_waiting(const Key& key, const std::optional<HttpReply>& refusal) {
  auto requests = waiting_.extract(key);
  for (HttpServer::OnGuarded& done : requests.mapped()) done(refusal);
}

}  // namespace berth::controller::metrics
