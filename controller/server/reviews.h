#pragma once

// Delegated authentication and authorisation: the API server says who a caller is, and what that caller may do. All of
// this belongs to one loop's thread, and lives until that loop has stopped.

#include <cstddef>
#include <expected>
#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "client/api_server.h"
#include "controller/server/http_server.h"

namespace berth::controller {

struct UserInfo {
  std::string name;
  std::string uid;
  std::vector<std::string> groups;
  std::map<std::string, std::vector<std::string>> extra;
};

// The user, or the reply that turns the caller away. A status of 500 says that the review itself has failed.
using Review = std::expected<UserInfo, HttpReply>;
using OnReview = std::move_only_function<void(Review)>;

// Empty if the Authorization header holds none.
std::string_view bearer_token(std::string_view authorization);
HttpReply unauthorized();

// The `spec` of a SubjectAccessReview. `attributes` has `resourceAttributes` or `nonResourceAttributes`.
std::string access_review_of(const UserInfo& user, nlohmann::json attributes);

class Reviewer {
 public:
  Reviewer(client::EventLoop& loop, client::ApiServer& api) : loop_(loop), api_(api) {}

  void review_token(std::string_view token, client::Urgency urgency, OnReview done);
  // A caller who is allowed gets an empty UserInfo, and any other the `refusal`.
  void review_access(std::string_view spec, HttpReply refusal, client::Urgency urgency, OnReview done);

 private:
  void send(std::string_view path, std::string_view spec, client::Urgency urgency, std::function<Review(Json)> read,
            OnReview done);
  Review fail(const std::string& why);

  client::EventLoop& loop_;
  client::ApiServer& api_;
  Instant quiet_until_ = Instant::min();
};

// Remembers reviews by a hash of their question, and asks once for all who wait for the same.
//
// New questions cannot shut out one that was allowed before: they share neither its memory nor its place in line.
class ReviewCache {
 public:
  struct Limits {
    Duration allowed_for;
    Duration refused_for;
    // The limit on allowed questions, and separately on refused ones.
    std::size_t remembered = 0;
    // Requests that wait for a review: of all new questions together, and of each known one.
    std::size_t waiting = 0;
  };
  using Ask = std::function<void(client::Urgency, OnReview)>;

  ReviewCache(client::EventLoop& loop, Limits limits) : loop_(loop), limits_(limits) {}

  // `ask` is called at once, or not at all.
  void get(std::string_view question, const Ask& ask, OnReview done);

 private:
  using Key = std::string;
  struct Answer {
    Review review;
    Instant until;
  };

  std::size_t waiting_strangers() const;
  void settle(const Key& key, const Review& review);

  client::EventLoop& loop_;
  Limits limits_;
  std::map<Key, Answer> allowed_;
  std::map<Key, Answer> refused_;
  std::map<Key, std::vector<OnReview>> waiting_;
};

}  // namespace berth::controller
