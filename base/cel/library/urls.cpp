// URLs as Go's net/url reads them. Boost.URL keeps to RFC 3986, and so refuses some that Kubernetes accepts.

#include <algorithm>
#include <map>

#include "base/cel/characters.h"
#include "base/cel/functions.h"

namespace berth::cel {
namespace {

struct UrlParts {
  std::string scheme;
  std::string host;
  // Both are still escaped.
  std::string_view path;
  std::string_view query;
};

bool is_plain(char letter, std::string_view marks) {
  return is_letter(letter) || is_digit(letter) || marks.contains(letter);
}

bool all_plain(std::string_view text, std::string_view marks) {
  return std::ranges::all_of(text, [&](char letter) { return is_plain(letter, marks); });
}

std::optional<std::string> unescape(std::string_view text, char plus = '+') {
  std::string result;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      result += text[i] == '+' ? plus : text[i];
      continue;
    }
    const auto byte = read_number<std::uint8_t>(text.substr(i + 1, 2), 16);
    if (!byte || i + 2 >= text.size()) return std::nullopt;
    result += static_cast<char>(*byte);
    i += 2;
  }
  return result;
}

// With its colon. Empty if the host has none.
std::string_view port_of(std::string_view host) {
  const std::size_t colon = host.rfind(':');
  return colon == std::string_view::npos || host.substr(colon).contains(']') ? "" : host.substr(colon);
}

std::optional<std::string> parse_host(std::string_view authority) {
  if (const std::size_t at = authority.rfind('@'); at != std::string_view::npos) {
    const std::string_view user = authority.substr(0, at);
    if (!all_plain(user, "-._:~!$&'()*+,;=%@") || !unescape(user)) return std::nullopt;
    authority.remove_prefix(at + 1);
  }
  const std::string_view port = port_of(authority);
  const std::string_view name = authority.substr(0, authority.size() - port.size());
  if (port.find_first_not_of("0123456789", 1) != std::string_view::npos) return std::nullopt;
  const bool bracketed = name.starts_with('[') && name.ends_with(']');
  if (name.substr(bracketed ? 1 : 0).find_first_of(" [\\^`{|}#") != std::string_view::npos) return std::nullopt;
  // Of ASCII, a host may escape only the percent sign.
  for (std::size_t at = name.find('%'); at != std::string_view::npos; at = name.find('%', at + 1)) {
    if (name.substr(at + 1, 2) != "25" && name.substr(at + 1, 1) < "8") return std::nullopt;
  }
  return unescape(authority);
}

// Whether `//a/b`, which has no scheme, starts with a host.
enum class TwoSlashes : std::uint8_t { StartPath, StartHost };

// Takes an absolute URL or an absolute path. A fragment is not told apart.
std::optional<UrlParts> parse_parts(std::string_view text, TwoSlashes slashes) {
  if (std::ranges::any_of(text, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }))
    return std::nullopt;
  if (text == "*") return UrlParts{.path = text};
  UrlParts url;
  const auto around_mark = pieces_of(text, "?", 2);
  if (around_mark.size() == 2) url.query = around_mark[1];
  std::string_view rest = around_mark[0];
  if (!rest.starts_with('/')) {
    const auto around_colon = pieces_of(rest, ":", 2);
    if (around_colon.size() != 2 || !is_letter(rest.front()) || !all_plain(around_colon[0], "+-.")) return std::nullopt;
    for (const char letter : around_colon[0]) url.scheme += to_lower(letter);
    rest = around_colon[1];
    // Such as `mailto:someone`.
    if (!rest.starts_with('/')) return url;
  }
  const bool may_have_host = !url.scheme.empty() || (slashes == TwoSlashes::StartHost && !rest.starts_with("///"));
  if (may_have_host && rest.starts_with("//")) {
    const std::string_view authority = rest.substr(2, rest.find('/', 2) - 2);
    auto host = parse_host(authority);
    if (!host) return std::nullopt;
    url.host = *std::move(host);
    rest.remove_prefix(2 + authority.size());
  }
  url.path = rest;
  if (!unescape(url.path)) return std::nullopt;
  return url;
}

// Kubernetes checks a URL as the target of a request, but then reads it as a reference.
bool is_request(std::string_view text) { return parse_parts(text, TwoSlashes::StartPath).has_value(); }

std::optional<UrlParts> parse_url(std::string_view text) {
  const auto around_hash = pieces_of(text, "#", 2);
  if (around_hash.size() == 2 && !unescape(around_hash[1])) return std::nullopt;
  return parse_parts(around_hash[0], TwoSlashes::StartHost);
}

Value url_from_string(const Call& call) {
  const std::string_view text = call.text(0);
  return is_request(text) && parse_url(text) ? Value(Kind::Url, std::string(text)) : invalid("URL", text);
}

Value host_name(const Call& call) {
  std::string host = parse_url(call.text(0))->host;
  host.resize(host.size() - port_of(host).size());
  return host.starts_with('[') && host.ends_with(']') ? host.substr(1, host.size() - 2) : host;
}

Value port_number(const Call& call) {
  const std::string host = parse_url(call.text(0))->host;
  return port_of(host).empty() ? "" : port_of(host).substr(1);
}

Value escaped_path(const Call& call) {
  const std::string_view path = parse_url(call.text(0))->path;
  if (all_plain(path, "-_.~$&+,/:;=@!'()*[]%")) return path;
  const std::string plain = *unescape(path);
  std::string escaped;
  for (const char letter : plain) {
    escaped += is_plain(letter, "-_.~$&+,/:;=@") ? std::string(1, letter)
                                                 : fmt::format("%{:02X}", static_cast<unsigned char>(letter));
  }
  return escaped;
}

// A pair that is malformed is left out.
Value query_values(const Call& call) {
  const std::string_view query = parse_url(call.text(0))->query;
  if (!call.budget.spend_on_new_values(static_cast<std::size_t>(std::ranges::count(query, '&')))) return {};
  std::map<std::string, List> values;
  for (const std::string_view pair : pieces_of(query, "&")) {
    const auto halves = pieces_of(pair, "=", 2);
    const auto key = unescape(halves[0], ' ');
    const auto value = unescape(halves.size() == 2 ? halves[1] : "", ' ');
    if (!pair.empty() && !pair.contains(';') && key && value) values[*key].emplace_back(*value);
  }
  return make_map(Entries(values.begin(), values.end()), call.budget);
}

}  // namespace

void add_urls(Library& library) {
  library.add("url(string)", url_from_string);
  library.add("isURL(string)", [](const Call& call) -> Value { return is_request(call.text(0)); });
  library.add("<url>.getScheme()", [](const Call& call) -> Value { return parse_url(call.text(0))->scheme; });
  library.add("<url>.getHost()", [](const Call& call) -> Value { return parse_url(call.text(0))->host; });
  library.add("<url>.getHostname()", host_name);
  library.add("<url>.getPort()", port_number);
  library.add("<url>.getEscapedPath()", escaped_path);
  library.add("<url>.getQuery()", query_values);
}

}  // namespace berth::cel
