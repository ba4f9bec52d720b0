#include <catch2/catch.hpp>

#include "config/blocks.h"
#include "config/load.h"

namespace berth::config::tls_test {
namespace {

auto load(const std::string& body) { return load_text("apiVersion: berth.dev/v1\nkind: Configuration\n" + body, "f"); }

TEST_CASE("the tls block is read as far as OpenSSL can follow it") {
  struct Row {
    std::string body;
    Tls want;
    std::size_t warnings = 0;
  };
  const std::string ecdsa = "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305";
  const std::string rsa = "TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256";
  const Row row = GENERATE_COPY(values<Row>({
      {"tls: {minVersion: ''}", {}},
      {"tls: {minVersion: VersionTLS13}", {.allows_version_12 = false}},
      {"tls: {minVersion: VersionTLS13}\nfeatureGates: {TLSOptions: false}", {}},
      {"tls: {cipherSuites: [" + ecdsa + ", TLS_AES_128_GCM_SHA256]}", {.cipher_suites = {ecdsa + "_SHA256"}}},
      {"tls: {cipherSuites: [" + rsa + "]}", {.allows_version_12 = false, .cipher_suites = {rsa}}, 1},
      {"tls: {cipherSuites: [" + rsa + "]}\ninternalCertManagement: {enable: false}", {.cipher_suites = {rsa}}},
      {"tls: {cipherSuites: [TLS_RSA_WITH_RC4_128_SHA]}", {.allows_version_12 = false}, 2},
      {"tls: {minVersion: TLS1.3}", {.allows_version_12 = false}, 1},
      {"tls: {cipherSuites: [AES256, " + ecdsa + "]}", {.cipher_suites = {ecdsa + "_SHA256"}}, 1},
      {"tls: {curvePreferences: [70000]}", {}, 1},
      {"tls: {curvePreferences: [4588, 29, 23, 29]}", {.curves = {"X25519", "P-256"}}, 1},
  }));
  CAPTURE(row.body);
  const Loaded loaded = load(row.body).value();
  CHECK(loaded.configuration.tls.allows_version_12 == row.want.allows_version_12);
  CHECK(loaded.configuration.tls.cipher_suites == row.want.cipher_suites);
  CHECK(loaded.configuration.tls.curves == row.want.curves);
  CHECK(loaded.warnings.size() == row.warnings);
}

TEST_CASE("only an address that nothing outside can reach counts as loopback") {
  for (const char* host : {"127.0.0.1", "127.3.2.1", "::1", "localhost"}) CHECK(is_loopback({host}));
  for (const char* host : {"", "0.0.0.0", "::", "10.0.0.127", "127.example.com"}) CHECK_FALSE(is_loopback({host}));
}

}  // namespace
}  // namespace berth::config::tls_test
