#include "controller/server/dashboard.h"

#include <fmt/core.h>
#include <openssl/crypto.h>

#include <random>
#include <utility>

#include "base/text.h"
#include "pages/pages.h"

namespace berth::controller {
namespace {

// Reading a large cluster directly takes a while.
constexpr std::chrono::minutes longest_page_request{4};

constexpr std::string_view page_headers =
    "Content-Security-Policy: default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Referrer-Policy: no-referrer\r\n"
    "Cache-Control: no-store\r\n";

std::string secret_root() {
  std::random_device random;
  return fmt::format("/{:08x}{:08x}{:08x}{:08x}/", random(), random(), random(), random());
}

// In constant time.
bool is_under(std::string_view secret, std::string_view path) {
  return !secret.empty() && path.size() >= secret.size() &&
         CRYPTO_memcmp(path.data(), secret.data(), secret.size()) == 0;
}

}  // namespace

Dashboard::Dashboard(client::AsioLoop& loop, std::uint16_t port, Source source)
    : source_(std::move(source)),
      root_(secret_root()),
      http_(
          loop, {"127.0.0.1", port}, HttpServer::Scheme::Http,
          [this](const HttpRequest& request) {
            HttpReply reply = answer(request);
            reply.headers += page_headers;
            return reply;
          },
          longest_page_request) {}

std::string Dashboard::url() const { return fmt::format("http://127.0.0.1:{}{}", http_.port(), root_); }

std::string Dashboard::single_use_url() {
  single_use_path_ = secret_root();
  return fmt::format("http://127.0.0.1:{}{}", http_.port(), single_use_path_);
}

bool Dashboard::is_own(std::string_view host) const {
  return host == fmt::format("127.0.0.1:{}", http_.port()) || host == fmt::format("localhost:{}", http_.port());
}

HttpReply Dashboard::answer(const HttpRequest& request) {
  namespace status = client::status;
  const std::string_view host = request.header("host");
  const std::string_view origin = request.header("origin");
  if (!is_own(host) || (!origin.empty() && origin != fmt::format("http://{}", host)))
    return {status::forbidden, "this page answers only to its own address\n"};
  if (is_under(single_use_path_, request.path)) {
    single_use_path_.clear();
    return {.status = status::see_other, .headers = fmt::format("Location: {}\r\n", root_)};
  }
  if (!is_under(root_, request.path))
    return {status::not_found, "open the address that `berth dashboard` has printed\n"};
  if (request.method != "GET" && request.method != "HEAD") return {status::method_not_allowed, "use GET\n"};

  const std::string_view name = request.path.substr(root_.size());
  if (name.empty()) return {.body = std::string(pages::dashboard), .content_type = "text/html; charset=utf-8"};
  try {
    if (name == "board") return {.body = source_.board(), .content_type = client::content_type::json};
    if (name == "explain") return {.body = source_.explain(api::parse_query(request.query))};
  } catch (const std::exception& error) {
    return {status::unavailable, printable(error.what()) + "\n"};
  }
  return {status::not_found, "no such page\n"};
}

}  // namespace berth::controller
