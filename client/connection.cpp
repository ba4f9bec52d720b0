#include "client/connection.h"

#include <fmt/core.h>

#include <utility>

namespace berth::client {
namespace {

NamedValues headers_for(const User& user, std::string_view version) {
  NamedValues headers = user.impersonation;
  headers.emplace_back("User-Agent", fmt::format("berth/{}", version));
  return headers;
}

}  // namespace

Connection::Connection(AsioLoop& loop, const Access& access, std::string_view version, RateLimit limit,
                       std::function<void()> on_overdue, const Wrap& wrap)
    : transport(wrap(make_https_transport(loop, access.cluster, headers_for(access.user, version)))),
      fence(loop, *transport, std::move(on_overdue)),
      credentials(loop, access.user),
      api(loop, fence, credentials, limit) {}

}  // namespace berth::client
