#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/tls.h"

namespace berth::client {

// The way to the cluster is missing, malformed or unsupported. The message is one line, and holds no secret.
class AccessError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

using NamedValues = std::vector<std::pair<std::string, std::string>>;

struct ServerUrl {
  static constexpr std::uint16_t https_port = 443;

  // An IPv6 address has no brackets.
  std::string host;
  std::uint16_t port = https_port;
  // Goes before every API path. Empty, or with a slash at its start and none at its end.
  std::string prefix;

  // Throws AccessError.
  static ServerUrl parse(std::string_view url, std::uint16_t default_port = https_port);
  std::string bracketed_host() const;
  // As the Host header has it.
  std::string authority() const;
  std::string string() const;
  bool operator==(const ServerUrl&) const = default;
};

struct Proxy {
  bool speaks_socks = false;
  // Only its host and port count.
  ServerUrl address;
  std::string user;
  std::string password;
};

struct ClusterEndpoint {
  ServerUrl url;
  // PEM. The system's roots when empty.
  std::string authorities;
  // The name to expect in the certificate, when it is not the URL's host.
  std::string tls_server_name;
  bool skip_verification = false;
  // Where `authorities` came from, if that was a file. A cluster's authority is replaced now and then.
  std::string authorities_file;
  std::optional<Proxy> proxy;
};

struct ExecPlugin {
  std::string api_version;
  std::string command;
  std::vector<std::string> args;
  NamedValues env;
  std::string install_hint;
  // The value of KUBERNETES_EXEC_INFO.
  std::string exec_info;
};

// A file wins over the value beside it, whenever it can be read.
struct User {
  std::string token;
  std::string token_file;
  KeyPair client_pair;
  std::string certificate_file;
  std::string key_file;
  // Only without all of the above.
  std::optional<ExecPlugin> exec;
  // HTTP headers.
  NamedValues impersonation;
};

struct Access {
  ClusterEndpoint cluster;
  User user;
};

// Without a byte order mark. Throws AccessError, also for a file too large to be a credential or a kubeconfig.
std::string read_text_file(const std::string& path);

// Whether `text` can be an HTTP header's value.
bool fits_header(std::string_view text);

}  // namespace berth::client
