#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "client/access.h"
#include "client/api_server.h"
#include "client/credentials.h"

namespace berth::client {

class AsioLoop;

struct Reply {
  Response response;
  std::optional<Duration> retry_after;
  // No reply came, on a connection that had been idle: a new one may fare better.
  bool idle_connection_broke = false;
};

// Single attempts at a request, with no queue and no retry. Callbacks never run from inside the call.
class Transport {
 public:
  using OnReply = std::move_only_function<void(Reply)>;

  virtual ~Transport() = default;
  virtual void exchange(const Request& request, const SharedCredential& credential, OnReply on_reply) = 0;
  // As ApiServer::watch.
  [[nodiscard]] virtual std::unique_ptr<Operation> stream(const std::string& path, const SharedCredential& credential,
                                                          Duration deadline, ApiServer::OnLine on_line,
                                                          OnReply ended) = 0;
};

// HTTP/1.1 over TLS. Exchanges share a pool of kept-alive connections. A stream has one to itself while it lasts.
// `headers` go with every request.
std::unique_ptr<Transport> make_https_transport(AsioLoop& loop, ClusterEndpoint cluster, const NamedValues& headers);

}  // namespace berth::client
