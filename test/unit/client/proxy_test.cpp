#include "client/proxy.h"

#include <fmt/core.h>

#include <catch2/catch.hpp>

namespace berth::client::proxy_test {
namespace {

std::string described(std::string_view url) {
  try {
    const Proxy proxy = parse_proxy(url);
    return fmt::format("{} {} {} [{}] [{}]", proxy.speaks_socks ? "socks" : "http", proxy.address.host,
                       proxy.address.port, proxy.user, proxy.password);
  } catch (const AccessError& error) {
    return error.what();
  }
}

TEST_CASE("a proxy's URL is read as kubectl reads it") {
  const auto [url, want] = GENERATE(table<std::string, std::string>({
      {"proxy.example:3128", "http proxy.example 3128 [] []"},
      {"HTTP://proxy.example/", "http proxy.example 80 [] []"},
      {"socks5://[::1]", "socks ::1 1080 [] []"},
      {"http://ada@proxy:8", "http proxy 8 [ada] []"},
      {"http://ada:p%40ss:w@rd@proxy:8", "http proxy 8 [ada] [p@ss:w@rd]"},
      {"http://ada:100%@proxy", "has a % in its user or password that must be written %25"},
      {"https://ada:secret@proxy", "only http:// and socks5:// proxies are supported"},
      {"http://proxy:none", "the port must be from 1 to 65535"},
  }));
  CHECK(described(url) == want);
}

TEST_CASE("NO_PROXY covers domains, addresses and networks") {
  const auto [server, no_proxy, want] = GENERATE(table<std::string, std::string, bool>({
      {"api.example", "", false},
      {"localhost", "", true},
      {"127.0.0.2", "", true},
      {"api.example", "*", true},
      {"API.example", "other, Api.Example ,", true},
      {"api.example", "example", true},
      {"api.example", "ample", false},
      {"api.example", ".api.example", false},
      {"api.example", "*.example", true},
      {"api.example:6443", "api.example:6443", true},
      {"api.example:6443", "api.example:443", false},
      {"10.96.0.1", "10.96.0.0/12", true},
      {"10.96.0.1", "10.0.0.0/16,0.1,::/0", false},
      {"[fd00::1]", "fd00::/8", true},
      {"[fd00::1]", "[fd00:0::1]:443", true},
  }));
  CAPTURE(server, no_proxy);
  CHECK(bypasses_proxy(ServerUrl::parse(server), no_proxy) == want);
}

}  // namespace
}  // namespace berth::client::proxy_test
