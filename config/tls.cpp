#include "config/blocks.h"

#include <algorithm>
#include <array>
#include <cstdint>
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
  std::vector<std::string> suites;
  for (const YamlField& item : list.items()) {
    const std::string name = *item.required().text();
    if (std::ranges::count(version_12_suites, name) > 0) {
      // Go also knows two suites without the end of their names.
      add_once(suites, name.ends_with("POLY1305") ? name + "_SHA256" : name);
    } else if (std::ranges::count(version_13_suites, name) == 0) {
      item.warn("Berth will not offer this cipher suite: it is unknown or unsafe");
    }
  }
  return suites;
}

std::vector<std::string> read_curves(const YamlField& list) {
  std::vector<std::string> names;
  for (const YamlField& item : list.items()) {
    const std::int32_t number = *item.required().integer(0);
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
  const std::string name = version.text().value_or("");
  const bool asks_for_13 = !name.empty() && name != "VersionTLS12";
  if (asks_for_13 && name != "VersionTLS13")
    version.warn("is neither VersionTLS12 nor VersionTLS13, so Berth will speak only TLS 1.3");
  Tls tls{.allows_version_12 = !asks_for_13,
          .cipher_suites = read_cipher_suites(suites),
          .curves = read_curves(block["curvePreferences"])};
  if (suites.items().empty()) return tls;
  const auto suits_certificate = [&](const std::string& suite) {
    return !certificates.internal || suite.contains("_ECDSA_");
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
