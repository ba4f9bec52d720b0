#include "config/blocks.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

namespace berth::config {
namespace {

// The names that Kubernetes' programs accept.
constexpr auto version_12_suites = std::to_array<std::string_view>({
    "TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256",
    "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305",
    "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA",
    "TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA256",
    "TLS_ECDHE_ECDSA_WITH_AES_256_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305_SHA256",
    "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305",
    "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA",
    "TLS_ECDHE_RSA_WITH_AES_128_CBC_SHA256",
    "TLS_ECDHE_RSA_WITH_AES_256_CBC_SHA",
    "TLS_RSA_WITH_AES_128_GCM_SHA256",
    "TLS_RSA_WITH_AES_256_GCM_SHA384",
    "TLS_RSA_WITH_AES_128_CBC_SHA",
    "TLS_RSA_WITH_AES_128_CBC_SHA256",
    "TLS_RSA_WITH_AES_256_CBC_SHA",
});
constexpr auto version_13_suites = std::to_array<std::string_view>(
    {"TLS_AES_128_GCM_SHA256", "TLS_AES_256_GCM_SHA384", "TLS_CHACHA20_POLY1305_SHA256"});
constexpr auto broken_suites = std::to_array<std::string_view>(
    {"TLS_ECDHE_ECDSA_WITH_RC4_128_SHA", "TLS_ECDHE_RSA_WITH_RC4_128_SHA", "TLS_RSA_WITH_RC4_128_SHA",
     "TLS_ECDHE_RSA_WITH_3DES_EDE_CBC_SHA", "TLS_RSA_WITH_3DES_EDE_CBC_SHA"});

struct Curve {
  std::int32_t iana_number;
  std::string_view name;
};

// The curves that the API server offers too, so no choice among them shuts it out.
constexpr auto curves = std::to_array<Curve>({{23, "P-256"}, {24, "P-384"}, {25, "P-521"}, {29, "X25519"}});

// OpenSSL refuses a list that repeats a name.
void add_once(std::vector<std::string>& names, std::string_view name) {
  if (std::ranges::count(names, name) == 0) names.emplace_back(name);
}

std::vector<std::string> read_cipher_suites(const YamlField& list) {
  std::vector<std::string_view> known(version_12_suites.begin(), version_12_suites.end());
  known.insert(known.end(), version_13_suites.begin(), version_13_suites.end());
  known.insert(known.end(), broken_suites.begin(), broken_suites.end());
  std::vector<std::string> suites;
  for (const YamlField& item : list.items()) {
    const std::string name = *item.required().one_of(known);
    if (std::ranges::count(broken_suites, name) > 0) item.warn("Berth will not offer this cipher suite");
    // Go also knows two suites without the end of their names.
    if (std::ranges::count(version_12_suites, name) > 0) {
      add_once(suites, name.ends_with("POLY1305") ? name + "_SHA256" : name);
    }
  }
  return suites;
}

std::vector<std::string> read_curves(const YamlField& list) {
  std::vector<std::string> names;
  for (const YamlField& item : list.items()) {
    const std::int32_t number = *item.required().integer(0, std::numeric_limits<std::uint16_t>::max());
    if (const auto* curve = std::ranges::find(curves, number, &Curve::iana_number); curve != curves.end()) {
      add_once(names, curve->name);
    } else {
      item.warn("Berth will not offer this curve: it has 23, 24, 25 and 29");
    }
  }
  return names;
}

}  // namespace

Tls read_tls(const YamlField& block, const Certificates& certificates) {
  const YamlField version = block["minVersion"];
  const YamlField suites = block["cipherSuites"];
  // To Kueue, an empty version is one that was left out.
  const bool asks_for_13 =
      !version.text().value_or("").empty() && version.one_of({"VersionTLS12", "VersionTLS13"}) == "VersionTLS13";
  Tls tls{.allows_version_12 = !asks_for_13,
          .cipher_suites = read_cipher_suites(suites),
          .curves = read_curves(block["curvePreferences"])};
  if (suites.items().empty()) return tls;
  const auto suits_certificate = [&](const std::string& name) {
    return !certificates.internal || name.contains("_ECDSA_");
  };
  if (asks_for_13) {
    suites.warn("changes nothing: the cipher suites of TLS 1.3 cannot be chosen");
  } else if (std::ranges::none_of(tls.cipher_suites, suits_certificate)) {
    tls.allows_version_12 = false;
    suites.warn("Berth will speak only TLS 1.3: none of these suites works with TLS 1.2 and its certificate's key");
  }
  return tls;
}

}  // namespace berth::config
