#include "client/proxy.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/algorithm/string/trim.hpp>
#include <boost/asio/ip/network_v4.hpp>
#include <boost/asio/ip/network_v6.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <ranges>

#include "api/meta.h"

namespace berth::client {
namespace {

namespace ip = boost::asio::ip;
using boost::asio::awaitable;
using boost::asio::use_awaitable;
using namespace std::string_view_literals;

// SOCKS gives each a length of one byte.
constexpr std::size_t longest_socks_field = 255;

std::string decode_credential(std::string_view text) {
  std::optional<std::string> plain = api::percent_decode(text);
  if (!plain) throw AccessError("has a % in its user or password that must be written %25");
  return std::move(*plain);
}

std::optional<ip::address> address_in(const std::string& text) {
  boost::system::error_code malformed;
  const ip::address address = ip::make_address(text, malformed);
  return malformed ? std::nullopt : std::optional(address);
}

bool is_in_network(const ip::address& address, const std::string& cidr) {
  boost::system::error_code malformed;
  if (address.is_v4()) {
    const ip::network_v4 network = ip::make_network_v4(cidr, malformed);
    return !malformed && ip::network_v4(address.to_v4(), network.prefix_length()).network() == network.network();
  }
  const ip::network_v6 network = ip::make_network_v6(cidr, malformed);
  return !malformed && ip::network_v6(address.to_v6(), network.prefix_length()).network() == network.network();
}

// An entry is `*`, a network, or an address or a domain with an optional port. A domain covers its subdomains, and
// with a leading `.` or `*.` only those.
bool covers(std::string entry, const ServerUrl& server) {
  const std::string host = api::lower_case(server.host);
  const std::optional<ip::address> address = address_in(host);
  if (entry == "*") return true;
  if (entry.contains('/')) return address && is_in_network(*address, entry);
  if (const std::string port = fmt::format(":{}", server.port); entry.ends_with(port) && !address_in(entry))
    entry.resize(entry.size() - port.size());
  boost::algorithm::trim_if(entry, [](char c) { return c == '[' || c == ']'; });
  if (address) return address == address_in(entry);
  if (entry.starts_with("*.")) entry.erase(0, 1);
  return !entry.empty() && (entry == host || host.ends_with(entry.starts_with('.') ? entry : "." + entry));
}

awaitable<void> tunnel_by_http(ip::tcp::socket& socket, const Proxy& proxy, const ServerUrl& server) {
  namespace http = boost::beast::http;
  const std::string target = fmt::format("{}:{}", server.bracketed_host(), server.port);
  std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", target);
  if (!proxy.user.empty())
    request += fmt::format("Proxy-Authorization: Basic {}\r\n", encode_base64(proxy.user + ":" + proxy.password));
  request += "\r\n";
  co_await boost::asio::async_write(socket, boost::asio::buffer(request), use_awaitable);
  // Nothing is read past the header, since in TLS the client speaks first.
  boost::beast::flat_buffer buffer;
  http::response_parser<http::string_body> parser;
  parser.skip(true);
  co_await http::async_read_header(socket, buffer, parser, use_awaitable);
  if (http::to_status_class(parser.get().result_int()) != http::status_class::successful)
    throw AccessError(fmt::format("the proxy answered HTTP {}", parser.get().result_int()));
}

// Sends `request`, and returns the next `size` bytes.
awaitable<std::string> converse(ip::tcp::socket& socket, std::string request, std::size_t size) {
  co_await boost::asio::async_write(socket, boost::asio::buffer(request), use_awaitable);
  std::string reply(size, '\0');
  co_await boost::asio::async_read(socket, boost::asio::buffer(reply), use_awaitable);
  co_return reply;
}

std::string with_length(std::string_view text) {
  if (text.size() > longest_socks_field) throw AccessError("a name or password is too long for a SOCKS proxy");
  return fmt::format("{}{}", static_cast<char>(text.size()), text);
}

// RFC 1928, with the passwords of RFC 1929. The proxy resolves the server's name.
awaitable<void> tunnel_by_socks(ip::tcp::socket& socket, const Proxy& proxy, const ServerUrl& server) {
  const std::string_view offer = proxy.user.empty() ? "\5\1\0"sv : "\5\2\0\2"sv;
  const std::string method = co_await converse(socket, std::string(offer), 2);
  if (method == "\5\2") {
    const std::string verdict =
        co_await converse(socket, "\1" + with_length(proxy.user) + with_length(proxy.password), 2);
    if (verdict[1] != 0) throw AccessError("the proxy refused the user or password");
  } else if (method != "\5\0"sv) {
    throw AccessError("the proxy does not speak SOCKS 5, or wants a password");
  }
  const std::string request = fmt::format("{}{}{}{}", "\5\1\0\3"sv, with_length(server.host),
                                          static_cast<char>(server.port >> 8U), static_cast<char>(server.port));
  // The reply ends with an address and a port. The address's kind, or else its first byte, gives its length.
  const std::string reply = co_await converse(socket, request, 5);
  if (reply[1] != 0) throw AccessError(fmt::format("the proxy answered with SOCKS error {}", int{reply[1]}));
  constexpr std::size_t rest_of_ipv4 = 3;
  constexpr std::size_t rest_of_ipv6 = 15;
  const std::size_t rest =
      reply[3] == 1 ? rest_of_ipv4 : (reply[3] == 4 ? rest_of_ipv6 : static_cast<unsigned char>(reply[4]));
  co_await converse(socket, "", rest + 2);
}

}  // namespace

Proxy parse_proxy(std::string_view url) {
  const std::size_t scheme_end = url.find("://");
  const std::string scheme = scheme_end == std::string_view::npos ? "http" : api::lower_case(url.substr(0, scheme_end));
  if (scheme != "http" && scheme != "socks5" && scheme != "socks5h")
    throw AccessError("only http:// and socks5:// proxies are supported");
  if (scheme_end != std::string_view::npos) url.remove_prefix(scheme_end + 3);

  Proxy proxy{.speaks_socks = scheme != "http"};
  if (const std::size_t at = url.rfind('@'); at != std::string_view::npos) {
    const std::size_t colon = std::min(url.find(':'), at);
    proxy.user = decode_credential(url.substr(0, colon));
    if (colon < at) proxy.password = decode_credential(url.substr(colon + 1, at - colon - 1));
    url.remove_prefix(at + 1);
  }
  constexpr std::uint16_t http_port = 80;
  constexpr std::uint16_t socks_port = 1080;
  proxy.address = ServerUrl::parse(url, proxy.speaks_socks ? socks_port : http_port);
  return proxy;
}

bool bypasses_proxy(const ServerUrl& server, std::string_view no_proxy) {
  const std::optional<ip::address> address = address_in(server.host);
  if (server.host == "localhost" || (address && address->is_loopback())) return true;
  return std::ranges::any_of(std::views::split(no_proxy, ','), [&](const auto& entry) {
    return covers(boost::algorithm::trim_copy(api::lower_case(std::string_view(entry))), server);
  });
}

awaitable<void> tunnel(ip::tcp::socket& socket, const Proxy& proxy, const ServerUrl& server) {
  return proxy.speaks_socks ? tunnel_by_socks(socket, proxy, server) : tunnel_by_http(socket, proxy, server);
}

}  // namespace berth::client
