#include "controller/visibility/authenticator.h"

#include <openssl/x509.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <span>

#include "base/json.h"

namespace berth::controller::visibility {
namespace {

using Headers = std::vector<std::pair<std::string, std::string>>;

constexpr std::size_t most_tokens = 1024;
constexpr std::size_t most_unknown_callers = 128;

const api::ObjectKey& authorities_key() {
  static const api::ObjectKey key{"kube-system", "extension-apiserver-authentication"};
  return key;
}

std::vector<std::string> values_in(const Headers& headers, std::span<const std::string> names) {
  std::vector<std::string> values;
  for (const std::string& wanted : names) {
    for (const auto& [name, value] : headers) {
      if (name == wanted && !value.empty()) values.push_back(value);
    }
  }
  return values;
}

std::string first_in(const Headers& headers, std::span<const std::string> names) {
  const std::vector<std::string> values = values_in(headers, names);
  return values.empty() ? "" : values.front();
}

}  // namespace

Authenticator::Authorities Authenticator::Authorities::decode(Json config_map) {
  const Json data = config_map["data"];
  const auto anchors = [&](std::string_view key) {
    client::OpenSsl<X509_STORE> store(X509_STORE_new());
    client::trust(store.get(), data[key].text());
    return store;
  };
  const auto list = [&](std::string_view key, const auto& read) {
    return JsonParser().parse(data[key].text().empty() ? "[]" : data[key].text()).list(read);
  };
  const auto header_name = [](Json name) { return api::lower_case(name.text()); };
  return {anchors("requestheader-client-ca-file"),
          anchors("client-ca-file"),
          list("requestheader-allowed-names", std::mem_fn(&Json::string)),
          list("requestheader-username-headers", header_name),
          list("requestheader-uid-headers", header_name),
          list("requestheader-group-headers", header_name),
          list("requestheader-extra-headers-prefix", header_name)};
}

Authenticator::Authenticator(client::EventLoop& loop, client::ApiServer& api, Reviewer& reviewer)
    : loop_(loop),
      api_(api),
      reviewer_(reviewer),
      tokens_(loop, {remembered_for, remembered_for, most_tokens, most_unknown_callers}) {}

void Authenticator::authenticate(const HttpRequest& request, OnReview done) {
  Caller caller{request.peer, Headers(request.headers.begin(), request.headers.end()),
                std::string(bearer_token(request.header("authorization"))), std::move(done)};
  // Authorities that have expired are not used while they are read again, since one may have been withdrawn.
  if (caller.chain && loop_.now() >= next_reading_) read_authorities();
  if (!caller.chain || !is_reading_) return identify(std::move(caller));
  if (waiting_.size() < most_unknown_callers) return waiting_.push_back(std::move(caller));
  caller.done(std::unexpected(HttpReply{client::status::too_many_requests, "too many callers await a review\n"}));
}

void Authenticator::read_authorities() {
  if (std::exchange(is_reading_, true)) return;
  api_.send({.path = api::config_maps.path(authorities_key()), .urgency = client::Urgency::Binding},
            [this](const client::Response& response) {
              take_authorities(response);
              is_reading_ = false;
              next_reading_ = loop_.now() + remembered_for;
              for (Caller& caller : std::exchange(waiting_, {})) identify(std::move(caller));
            });
}

void Authenticator::take_authorities(const client::Response& response) {
  try {
    if (response.outcome() != client::Outcome::Done) throw DecodeError(response.describe());
    authorities_ = Authorities::decode(JsonParser().parse(response.body));
  } catch (const DecodeError& error) {
    spdlog::warn("the visibility API cannot read ConfigMap {}: {}", authorities_key().string(), error.what());
  }
}

void Authenticator::identify(Caller caller) {
  if (std::optional<UserInfo> user = user_by_certificate(caller)) return caller.done(std::move(*user));
  if (!caller.token.empty()) {
    const auto ask = [&](client::Urgency urgency, OnReview done) {
      reviewer_.review_token(caller.token, urgency, std::move(done));
    };
    return tokens_.get(caller.token, ask, std::move(caller.done));
  }
  // To the API server's own client, a 401 would say that the user's credentials are bad.
  const HttpReply blind{client::status::unavailable, "Berth cannot read the cluster's authorities: see its log\n"};
  caller.done(std::unexpected(caller.chain && !authorities_ ? blind : unauthorized()));
}

std::optional<UserInfo> Authenticator::user_by_certificate(const Caller& caller) const {
  if (!caller.chain || !authorities_) return std::nullopt;
  const Authorities& known = *authorities_;
  const auto proxy = client::verified_client(*caller.chain, known.front_proxy.get());
  const bool is_front_proxy =
      proxy && (known.proxy_names.empty() || std::ranges::count(known.proxy_names, proxy->common_name) > 0);
  if (std::string name = first_in(caller.headers, known.name_headers); is_front_proxy && !name.empty()) {
    UserInfo user{std::move(name),
                  first_in(caller.headers, known.uid_headers),
                  values_in(caller.headers, known.group_headers),
                  {}};
    for (const auto& [header, value] : caller.headers) {
      for (const std::string& prefix : known.extra_prefixes) {
        if (!header.starts_with(prefix)) continue;
        const std::string key = header.substr(prefix.size());
        user.extra[api::percent_decode(key).value_or(key)].push_back(value);
      }
    }
    return user;
  }
  auto subject = client::verified_client(*caller.chain, known.clients.get());
  if (!subject || subject->common_name.empty()) return std::nullopt;
  subject->organizations.emplace_back("system:authenticated");
  return UserInfo{.name = std::move(subject->common_name), .groups = std::move(subject->organizations)};
}

}  // namespace berth::controller::visibility
