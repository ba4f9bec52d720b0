// An IP is stored as its 4 or 16 bytes. A CIDR has one more, for the length of its prefix.

#include <arpa/inet.h>

#include <algorithm>
#include <array>

#include "base/cel/characters.h"
#include "base/cel/functions.h"

namespace berth::cel {
namespace {

unsigned byte_at(std::string_view bytes, std::size_t i) { return static_cast<unsigned char>(bytes[i]); }
bool is_v4(std::string_view address) { return address.size() == 4; }
std::string_view address_of(std::string_view cidr) { return cidr.substr(0, cidr.size() - 1); }
unsigned prefix_of(std::string_view cidr) { return byte_at(cidr, cidr.size() - 1); }

// Kubernetes refuses zones, leading zeros, and IPv4 mapped into IPv6.
std::optional<std::string> parse_address(std::string_view text) {
  const bool v6 = text.contains(':');
  std::string bytes(v6 ? 16 : 4, '\0');
  if (text.contains('\0') || inet_pton(v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) != 1)
    return std::nullopt;
  if (bytes.starts_with(std::string(10, '\0') + "\xff\xff")) return std::nullopt;
  return bytes;
}

std::string address_text(std::string_view address) {
  // inet_ntop would write these in the obsolete form `::1.2.3.4`.
  const auto group = [&](std::size_t i) { return byte_at(address, 2 * i) << 8U | byte_at(address, 2 * i + 1); };
  if (address.starts_with(std::string(12, '\0')) && group(6) != 0)
    return fmt::format("::{:x}:{:x}", group(6), group(7));
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(is_v4(address) ? AF_INET : AF_INET6, address.data(), text.data(), text.size());
}

Value ip_from(const Value& value) {
  if (value.kind() == Kind::Ip) return value;
  auto address = parse_address(value.text());
  return address ? Value(Kind::Ip, *std::move(address)) : invalid("IP address", value.text());
}

Value cidr_from(const Value& value) {
  if (value.kind() == Kind::Cidr) return value;
  const auto parts = pieces_of(value.text(), "/", 2);
  const auto address = parse_address(parts.front());
  const auto prefix = read_number<std::uint8_t>(parts.back());
  if (!address || !prefix || *prefix > address->size() * 8 || std::to_string(*prefix) != parts.back())
    return invalid("CIDR", value.text());
  return {Kind::Cidr, *address + static_cast<char>(*prefix)};
}

std::string masked(std::string_view address, unsigned prefix) {
  std::string bytes(address);
  for (char& byte : bytes) {
    const unsigned kept = std::min(prefix, 8U);
    byte = static_cast<char>(static_cast<unsigned char>(byte) & (0xff00U >> kept));
    prefix -= kept;
  }
  return bytes;
}

bool covers(std::string_view cidr, std::string_view address) {
  return masked(address_of(cidr), prefix_of(cidr)) == masked(address, prefix_of(cidr));
}

// Whether the receiver lies in the range of its own family.
bool lies_in(const Call& call, const char* v4_range, const char* v6_range) {
  call.budget.spend_on_new_values(4);
  return covers(cidr_from(is_v4(call.text(0)) ? v4_range : v6_range).text(), call.text(0));
}

Value is_unspecified(const Call& call) { return lies_in(call, "0.0.0.0/32", "::/128"); }
Value is_loopback(const Call& call) { return lies_in(call, "127.0.0.0/8", "::1/128"); }
Value is_link_local_unicast(const Call& call) { return lies_in(call, "169.254.0.0/16", "fe80::/10"); }

Value is_link_local_multicast(const Call& call) {
  return lies_in(call, "224.0.0.0/24", "ff00::/8") && (is_v4(call.text(0)) || (byte_at(call.text(0), 1) & 0xfU) == 2);
}

Value is_global_unicast(const Call& call) {
  return is(is_unspecified(call), false) && is(is_loopback(call), false) && is(is_link_local_unicast(call), false) &&
         !lies_in(call, "224.0.0.0/4", "ff00::/8") && call.text(0) != "\xff\xff\xff\xff";
}

Value is_canonical(const Call& call) {
  Value ip = ip_from(call[0]);
  return failed(ip) ? ip : Value(address_text(ip.text()) == call.text(0));
}

Value contains_ip(const Call& call) {
  Value ip = ip_from(call[1]);
  return failed(ip) ? ip : Value(covers(call.text(0), ip.text()));
}

Value contains_cidr(const Call& call) {
  Value inner = cidr_from(call[1]);
  if (failed(inner)) return inner;
  return prefix_of(call.text(0)) <= prefix_of(inner.text()) && covers(call.text(0), address_of(inner.text()));
}

}  // namespace

void add_addresses(Library& library) {
  library.add("ip(string)", [](const Call& call) { return ip_from(call[0]); });
  library.add("isIP(string)", [](const Call& call) -> Value { return !failed(ip_from(call[0])); });
  library.add("ip.isCanonical(string)", is_canonical);
  library.add("string(ip)", [](const Call& call) -> Value { return address_text(call.text(0)); });
  library.add("<ip>.family()", [](const Call& call) -> Value { return is_v4(call.text(0)) ? 4 : 6; });
  library.add("<ip>.isUnspecified()", is_unspecified);
  library.add("<ip>.isLoopback()", is_loopback);
  library.add("<ip>.isLinkLocalMulticast()", is_link_local_multicast);
  library.add("<ip>.isLinkLocalUnicast()", is_link_local_unicast);
  library.add("<ip>.isGlobalUnicast()", is_global_unicast);

  library.add("cidr(string)", [](const Call& call) { return cidr_from(call[0]); });
  library.add("isCIDR(string)", [](const Call& call) -> Value { return !failed(cidr_from(call[0])); });
  library.add("string(cidr)", [](const Call& call) -> Value {
    return fmt::format("{}/{}", address_text(address_of(call.text(0))), prefix_of(call.text(0)));
  });
  library.add("<cidr>.containsIP(ip)", contains_ip);
  library.add("<cidr>.containsIP(string)", contains_ip);
  library.add("<cidr>.containsCIDR(cidr)", contains_cidr);
  library.add("<cidr>.containsCIDR(string)", contains_cidr);
  library.add("<cidr>.ip()", [](const Call& call) { return Value(Kind::Ip, std::string(address_of(call.text(0)))); });
  library.add("<cidr>.prefixLength()", [](const Call& call) -> Value { return std::int64_t{prefix_of(call.text(0))}; });
  library.add("<cidr>.masked()", [](const Call& call) {
    return Value(Kind::Cidr, masked(address_of(call.text(0)), prefix_of(call.text(0))) + call.text(0).back());
  });
}

}  // namespace berth::cel
