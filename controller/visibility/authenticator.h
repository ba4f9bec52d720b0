#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/tls.h"
#include "controller/server/reviews.h"

namespace berth::controller::visibility {

// Says who a caller of an aggregated API is. In this order, it goes by the API server's front-proxy certificate and
// the headers that come with that, by a client certificate, and by a bearer token. It belongs to its loop's thread.
class Authenticator {
 public:
  // How long the authorities and each token's review are remembered.
  static constexpr std::chrono::seconds remembered_for{10};

  Authenticator(client::EventLoop& loop, client::ApiServer& api, Reviewer& reviewer);

  void authenticate(const HttpRequest& request, OnReview done);

 private:
  // As the ConfigMap kube-system/extension-apiserver-authentication has them. The headers' names are in lower case.
  struct Authorities {
    static Authorities decode(Json config_map);

    client::OpenSsl<X509_STORE> front_proxy;
    client::OpenSsl<X509_STORE> clients;
    // Empty for any.
    std::vector<std::string> proxy_names;
    std::vector<std::string> name_headers;
    std::vector<std::string> uid_headers;
    std::vector<std::string> group_headers;
    std::vector<std::string> extra_prefixes;
  };

  struct Caller {
    std::shared_ptr<const client::PeerChain> chain;
    std::vector<std::pair<std::string, std::string>> headers;
    std::string token;
    OnReview done;
  };

  void read_authorities();
  void take_authorities(const client::Response& response);
  void identify(Caller caller);
  std::optional<UserInfo> user_by_certificate(const Caller& caller) const;

  client::EventLoop& loop_;
  client::ApiServer& api_;
  Reviewer& reviewer_;
  ReviewCache tokens_;
  // The last that could be read.
  std::optional<Authorities> authorities_;
  Instant next_reading_ = Instant::min();
  bool is_reading_ = false;
  // The callers who came with a certificate while the authorities were being read.
  std::vector<Caller> waiting_;
};

}  // namespace berth::controller::visibility
