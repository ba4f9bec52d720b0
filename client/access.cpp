#include "client/access.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <memory>
#include <system_error>

#include "client/secrets.h"

namespace berth::client {
namespace {

constexpr std::size_t max_file_mebibytes = 16;

std::uint16_t parse_port(std::string_view text) {
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), port);
  if (error != std::errc{} || end != text.end() || port == 0) throw AccessError("the port must be from 1 to 65535");
  return port;
}

}  // namespace

ServerUrl ServerUrl::parse(std::string_view url, std::uint16_t default_port) {
  constexpr std::string_view scheme = "https://";
  if (url.starts_with(scheme)) {
    url.remove_prefix(scheme.size());
  } else if (url.contains("://")) {
    throw AccessError("only https:// is supported");
  }
  const std::string_view authority = url.substr(0, url.find('/'));
  if (!fits_header(url) || url.find_first_of(" ?#") != std::string_view::npos || authority.contains('@')) {
    throw AccessError("must have the form https://HOST[:PORT][/PREFIX]");
  }
  ServerUrl parsed{.port = default_port, .prefix = std::string(url.substr(authority.size()))};
  parsed.prefix.erase(parsed.prefix.find_last_not_of('/') + 1);

  std::string_view host = authority;
  if (const std::size_t colon = host.rfind(':'); colon != std::string_view::npos && !host.ends_with(']')) {
    parsed.port = parse_port(host.substr(colon + 1));
    host = host.substr(0, colon);
  }
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  parsed.host = bracketed ? host.substr(1, host.size() - 2) : host;
  if (parsed.host.empty() || parsed.host.contains(':') != bracketed) throw AccessError("names no valid host");
  return parsed;
}

std::string ServerUrl::bracketed_host() const { return host.contains(':') ? fmt::format("[{}]", host) : host; }

std::string ServerUrl::authority() const {
  return port == https_port ? bracketed_host() : fmt::format("{}:{}", bracketed_host(), port);
}

std::string ServerUrl::string() const { return fmt::format("https://{}{}", authority(), prefix); }

std::string read_text_file(const std::string& path) {
  const auto unreadable = [&] {
    const std::string cause = std::generic_category().message(errno);
    return AccessError(fmt::format("cannot read {}: {}", without_secrets(path), cause));
  };
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) throw unreadable();
  std::string text;
  std::array<char, 4096> block{};
  while (std::feof(file.get()) == 0) {
    const std::size_t size = std::fread(block.data(), 1, block.size(), file.get());
    if (std::ferror(file.get()) != 0) throw unreadable();
    text.append(block.data(), size);
    if (text.size() > max_file_mebibytes << 20U) {
      throw AccessError(fmt::format("{} is larger than {} MiB", path, max_file_mebibytes));
    }
  }
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  return text;
}

bool fits_header(std::string_view text) {
  return std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == '\x7F'; });
}

}  // namespace berth::client
