#include "informers/discovery.h"

#include <optional>
#include <set>
#include <string>
#include <utility>

#include "base/json.h"

namespace berth::informers {
namespace {

using Versions = std::set<std::string, std::less<>>;

// Empty unless the response is an APIGroupList.
std::optional<Versions> versions_in(const client::Response& response) {
  if (response.outcome() != client::Outcome::Done) return std::nullopt;
  try {
    JsonParser parser;
    // The core group is always served, and never listed.
    Versions served{"v1"};
    for (const Json group : parser.parse(response.body)["groups"].items()) {
      for (const Json version : group["versions"].items()) served.insert(version["groupVersion"].string());
    }
    return served;
  } catch (const DecodeError&) {
    return std::nullopt;
  }
}

}  // namespace

void Discovery::await(std::string_view api_version, std::function<void()> on_served) {
  waiters_.push_back({api_version, std::move(on_served)});
  if (!timer_) timer_ = loop_.after(missing_kind_interval, [this] { look(); });
}

void Discovery::look() {
  api_.send({.path = "/apis"}, [this](const client::Response& response) {
    timer_.reset();
    const std::optional<Versions> served = versions_in(response);
    for (Waiter& waiter : std::exchange(waiters_, {})) {
      !served || served->contains(waiter.api_version) ? waiter.on_served()
                                                      : await(waiter.api_version, std::move(waiter.on_served));
    }
  });
}

}  // namespace berth::informers
