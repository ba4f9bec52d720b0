#include "controller/server/reviews.h"

#include <openssl/sha.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "api/kueue/encode.h"
#include "base/json.h"

namespace berth::controller {
namespace {

constexpr std::chrono::minutes between_warnings{1};

std::string sha256_of(std::string_view text) {
  std::string hash(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(),
         reinterpret_cast<unsigned char*>(hash.data()));
  return hash;
}

Review user_in(Json status) {
  if (!status["authenticated"].boolean()) return std::unexpected(unauthorized());
  const auto texts = [](Json list) { return list.list(std::mem_fn(&Json::string)); };
  const Json found = status["user"];
  UserInfo user{found["username"].string(), found["uid"].string(), texts(found["groups"]), {}};
  for (const Json extra : found["extra"].members()) user.extra.emplace(extra.key(), texts(extra));
  return user;
}

}  // namespace

std::string_view bearer_token(std::string_view authorization) {
  constexpr std::string_view scheme = "bearer ";
  if (api::lower_case(authorization.substr(0, scheme.size())) != scheme) return {};
  const std::string_view token = authorization.substr(scheme.size());
  return std::ranges::all_of(token, [](char letter) { return letter > ' ' && letter <= '~'; }) ? token : "";
}

HttpReply unauthorized() { return {client::status::unauthorized, "send a bearer token that the API server accepts\n"}; }

std::string access_review_of(const UserInfo& user, nlohmann::json attributes) {
  attributes.update({{"user", user.name}, {"uid", user.uid}, {"groups", user.groups}, {"extra", user.extra}});
  return api::to_body(attributes);
}

void Reviewer::review_token(std::string_view token, client::Urgency urgency, OnReview done) {
  send("/apis/authentication.k8s.io/v1/tokenreviews", api::to_body({{"token", token}}), urgency, user_in,
       std::move(done));
}

void Reviewer::review_access(std::string_view spec, HttpReply refusal, client::Urgency urgency, OnReview done) {
  const auto read = [refusal = std::move(refusal)](Json status) {
    return status["allowed"].boolean() ? Review() : std::unexpected(refusal);
  };
  send("/apis/authorization.k8s.io/v1/subjectaccessreviews", spec, urgency, read, std::move(done));
}

void Reviewer::send(std::string_view path, std::string_view spec, client::Urgency urgency,
                    std::function<Review(Json)> read, OnReview done) {
  const auto review_in = [this, read = std::move(read)](const client::Response& response) {
    if (response.outcome() != client::Outcome::Done) return fail(response.describe());
    try {
      return read(JsonParser().parse(response.body)["status"]);
    } catch (const DecodeError& error) {
      return fail(error.what());
    }
  };
  api_.send(
      {client::Method::Post, std::string(path), fmt::format(R"({{"spec":{}}})", spec), client::content_type::json,
       urgency},
      [review_in, done = std::move(done)](const client::Response& response) mutable { done(review_in(response)); });
}

// The cause may name accounts and addresses, so the caller is not told.
Review Reviewer::fail(const std::string& why) {
  if (loop_.now() >= quiet_until_) {
    quiet_until_ = loop_.now() + between_warnings;
    spdlog::warn("cannot review the token or the rights of a caller: {}", why);
  }
  return std::unexpected(HttpReply{client::status::internal_error, "cannot review the caller: see Berth's log\n"});
}

void ReviewCache::get(std::string_view question, const Ask& ask, OnReview done) {
  const Key key = sha256_of(question);
  for (const auto* answers : {&allowed_, &refused_}) {
    const auto found = answers->find(key);
    if (found != answers->end() && loop_.now() < found->second.until) return done(found->second.review);
  }
  const auto review = waiting_.find(key);
  const bool is_under_way = review != waiting_.end();
  const bool is_known = allowed_.contains(key);
  const std::size_t ahead = !is_known ? waiting_strangers() : is_under_way ? review->second.size() : 0;
  if (ahead >= limits_.waiting)
    return done(std::unexpected(HttpReply{client::status::too_many_requests, "too many callers await a review\n"}));
  waiting_[key].push_back(std::move(done));
  if (is_under_way) return;
  ask(is_known ? client::Urgency::Binding : client::Urgency::Normal,
      [this, key](const Review& made) { settle(key, made); });
}

std::size_t ReviewCache::waiting_strangers() const {
  std::size_t count = 0;
  for (const auto& [key, requests] : waiting_) count += allowed_.contains(key) ? 0 : requests.size();
  return count;
}

void ReviewCache::settle(const Key& key, const Review& review) {
  if (review || review.error().status != client::status::internal_error) {
    allowed_.erase(key);
    refused_.erase(key);
    std::map<Key, Answer>& answers = review ? allowed_ : refused_;
    if (answers.size() >= limits_.remembered)
      answers.erase(std::ranges::min_element(answers, {}, [](const auto& entry) { return entry.second.until; }));
    answers[key] = {review, loop_.now() + (review ? limits_.allowed_for : limits_.refused_for)};
  }
  auto requests = waiting_.extract(key);
  for (OnReview& done : requests.mapped()) done(review);
}

}  // namespace berth::controller
