// Input: a kubeconfig. It is only read: no plugin is run, no connection opened, and its files are made up here.

#include "client/kubeconfig.h"

#include <string>

#include "test/fuzz/target.h"

namespace berth::fuzz {
namespace {

// The seeds' tokens and keys are made of this, and mutation moves them to other keys.
constexpr std::string_view secret = "S3cr3tS3cr3tS3cr3t";

void check_sendable(const client::Access& access) {
  const client::ServerUrl& url = access.cluster.url;
  require(client::ServerUrl::parse(url.string()) == url, "the server's URL reads back", url.string());
  for (const auto& [name, value] : access.user.impersonation) {
    require(is_one_line(name + value) && !name.contains(':') && !name.contains(' '), "a header stays one", name);
  }
  const client::User& user = access.user;
  require(!user.exec || (user.token.empty() && user.token_file.empty() && user.client_pair.empty()),
          "a plugin is only the last resort");
}

}  // namespace

void check(std::string_view input) {
  const auto read_file = [&](const std::string& path) { return std::string(path == "/fuzz/config" ? input : secret); };
  try {
    check_sendable(client::find_access("/fuzz/config", {.read_file = read_file}));
  } catch (const client::AccessError& error) {
    const std::string_view message = error.what();
    require(message.starts_with("kubeconfig /fuzz/config: ") && is_one_line(message),
            "an error is a line with its file", message);
    require(!message.contains(secret), "an error holds no secret", message);
  }
}

}  // namespace berth::fuzz
