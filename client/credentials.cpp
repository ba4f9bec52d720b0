#include "client/credentials.h"

#include <spdlog/spdlog.h>

#include <utility>

namespace berth::client {
namespace {

using namespace std::chrono_literals;

constexpr Duration reload_interval = 1min;
constexpr Duration plugin_interval = 1s;
constexpr Duration plugin_time_limit = 30s;

std::string clean_token(std::string token, std::string_view origin) {
  constexpr std::string_view space = " \t\r\n";
  token.erase(token.find_last_not_of(space) + 1);
  token.erase(0, token.find_first_not_of(space));
  if (!fits_header(token)) throw AccessError(fmt::format("the token in {} holds a control character", origin));
  return token;
}

std::string read_token(const User& user) {
  try {
    if (!user.token_file.empty()) {
      std::string token = clean_token(read_text_file(user.token_file), user.token_file);
      if (token.empty()) throw AccessError(fmt::format("{} holds no token", user.token_file));
      return token;
    }
  } catch (const AccessError&) {
    if (user.token.empty()) throw;
  }
  return clean_token(user.token, "the kubeconfig");
}

KeyPair read_client_pair(const User& user) {
  KeyPair pair = user.client_pair;
  if (!user.certificate_file.empty()) pair.certificate = read_text_file(user.certificate_file);
  if (!user.key_file.empty()) pair.key = read_text_file(user.key_file);
  if (user.certificate_file.empty() && user.key_file.empty()) return pair;
  if (const auto flaw = find_flaw(pair)) throw AccessError(fmt::format("client certificate: {}", *flaw));
  return pair;
}

}  // namespace

Credentials::Credentials(EventLoop& loop, User user)
    : loop_(loop), user_(std::move(user)), current_(user_.exec ? nullptr : read_files()), renewed_(loop.now()) {}

void Credentials::get(OnResult on_result) {
  if (user_.exec && plugin_is_due()) {
    waiting_.push_back(std::move(on_result));
    if (waiting_.size() == 1) run_plugin(*user_.exec);
    return;
  }
  if (!user_.exec && (refused_ || loop_.now() - renewed_ >= reload_interval)) reload_files();
  on_result(current_);
}

void Credentials::refused(const SharedCredential& credential) {
  if (current_ && *current_ == credential) refused_ = true;
}

SharedCredential Credentials::read_files() const {
  return std::make_shared<const Credential>(Credential{read_token(user_), read_client_pair(user_), std::nullopt});
}

void Credentials::reload_files() {
  renewed_ = loop_.now();
  refused_ = false;
  try {
    current_ = read_files();
  } catch (const AccessError& error) {
    spdlog::warn("keeping the last credential: {}", error.what());
  }
}

bool Credentials::plugin_is_due() const {
  if (current_ && *current_ == nullptr) return true;
  if (loop_.now() - renewed_ < plugin_interval) return false;
  if (!current_ || refused_ || !waiting_.empty()) return true;
  const std::optional<Time>& expires = (*current_)->expires;
  return expires && *expires <= loop_.wall_time();
}

void Credentials::run_plugin(const ExecPlugin& plugin) {
  plugin_thread_ = std::jthread([this, &plugin](const std::stop_token& stop) {
    Result result;
    try {
      result = std::make_shared<const Credential>(run_exec_plugin(plugin, plugin_time_limit, stop));
    } catch (const AccessError& error) {
      result = std::unexpected(std::string(error.what()));
    }
    loop_.post([this, result = std::move(result)]() mutable { accept(std::move(result)); });
  });
}

void Credentials::accept(Result result) {
  current_ = std::move(result);
  renewed_ = loop_.now();
  refused_ = false;
  for (OnResult& on_result : std::exchange(waiting_, {})) on_result(current_);
}

}  // namespace berth::client
