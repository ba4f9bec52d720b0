#include "controller/server/certificate.h"

#include <fmt/format.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include <cstdint>
#include <ctime>
#include <stdexcept>

namespace berth::controller {
namespace {

using client::OpenSsl;

constexpr Duration lifetime = std::chrono::years{10};

// Other machines' clocks may be behind.
constexpr Duration backdating = std::chrono::days{1};
// What OpenSSL asks of a certificate that it serves: no RSA key under 2048 bits, no SHA-1.
constexpr int security_level = 2;

void require(bool succeeded) {
  if (!succeeded) throw std::runtime_error("OpenSSL cannot make the webhook's certificate");
}

std::time_t to_time_t(Time time) { return std::chrono::system_clock::to_time_t(time); }

void add_extension(X509* certificate, int id, const std::string& value) {
  X509V3_CTX context;
  X509V3_set_ctx(&context, certificate, certificate, nullptr, nullptr, 0);
  X509_EXTENSION* extension = X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str());
  const bool added = extension != nullptr && X509_add_ext(certificate, extension, -1) == 1;
  X509_EXTENSION_free(extension);
  require(added);
}

void set_identity(X509* certificate) {
  std::uint64_t serial = 0;
  require(RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1);
  require(ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1U) == 1);
  X509_NAME* name = X509_get_subject_name(certificate);
  // A bundle holds two during a renewal, and some verifiers try only the first of a name.
  const std::string unique_name = fmt::format("Berth webhook {:016x}", serial);
  const auto* common_name = reinterpret_cast<const unsigned char*>(unique_name.c_str());
  require(X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC, common_name, -1, -1, 0) == 1);
  require(X509_set_issuer_name(certificate, name) == 1);
}

template <typename Write>
std::string to_pem(Write write) {
  const OpenSsl<BIO> bio(BIO_new(BIO_s_mem()));
  require(bio && write(bio.get()) == 1);
  std::string pem(BIO_ctrl_pending(bio.get()), '\0');
  require(BIO_read(bio.get(), pem.data(), static_cast<int>(pem.size())) > 0);
  return pem;
}

std::string certificate_pem(X509* certificate) {
  return to_pem([&](BIO* bio) { return PEM_write_bio_X509(bio, certificate); });
}

Time end_of(const X509* certificate) {
  std::tm end{};
  if (ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &end) != 1) return {};
  return Time{std::chrono::seconds{timegm(&end)}};
}

// An X509_V_ code.
int verify(const ServingCertificate& certificate, const std::string& dns_name, Time when) {
  const OpenSsl<X509_STORE> store(X509_STORE_new());
  const OpenSsl<X509_STORE_CTX> check(X509_STORE_CTX_new());
  require(store && check);
  client::trust(store.get(), certificate.authority);
  const auto chain = client::read_certificates(certificate.pair.certificate);
  require(X509_STORE_CTX_init(check.get(), store.get(), chain.front().get(), nullptr) == 1);
  X509_VERIFY_PARAM* terms = X509_STORE_CTX_get0_param(check.get());
  X509_VERIFY_PARAM_set_time(terms, to_time_t(when));
  X509_VERIFY_PARAM_set_auth_level(terms, security_level);
  X509_VERIFY_PARAM_set_purpose(terms, X509_PURPOSE_SSL_SERVER);
  X509_VERIFY_PARAM_set_hostflags(terms, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
  require(X509_VERIFY_PARAM_set1_host(terms, dns_name.data(), dns_name.size()) == 1);
  X509_verify_cert(check.get());
  ERR_clear_error();
  return X509_STORE_CTX_get_error(check.get());
}

}  // namespace

ServingCertificate make_certificate(const std::string& dns_name, Time now) {
  const OpenSsl<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"));
  const OpenSsl<X509> owner(X509_new());
  X509* certificate = owner.get();
  require(key && owner && X509_set_version(certificate, X509_VERSION_3) == 1);
  require(X509_set_pubkey(certificate, key.get()) == 1);
  require(ASN1_TIME_set(X509_getm_notBefore(certificate), to_time_t(now - backdating)) != nullptr);
  require(ASN1_TIME_set(X509_getm_notAfter(certificate), to_time_t(now + lifetime)) != nullptr);
  set_identity(certificate);
  add_extension(certificate, NID_subject_alt_name, "DNS:" + dns_name);
  add_extension(certificate, NID_subject_key_identifier, "hash");
  add_extension(certificate, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
  add_extension(certificate, NID_key_usage, "critical,digitalSignature,keyCertSign");
  add_extension(certificate, NID_ext_key_usage, "serverAuth");
  require(X509_sign(certificate, key.get(), EVP_sha256()) > 0);

  const std::string pem = certificate_pem(certificate);
  const std::string key_pem =
      to_pem([&](BIO* bio) { return PEM_write_bio_PrivateKey(bio, key.get(), nullptr, nullptr, 0, nullptr, nullptr); });
  return {.pair = {pem, key_pem}, .authority = pem};
}

std::optional<std::string> find_flaw(const ServingCertificate& certificate, const std::string& dns_name, Time when) {
  if (const auto flaw = client::find_flaw(certificate.pair)) return std::string(*flaw);
  const int verdict = verify(certificate, dns_name, when);
  if (verdict == X509_V_OK) return std::nullopt;
  return verdict == X509_V_ERR_HOSTNAME_MISMATCH ? "it is not for " + dns_name : X509_verify_cert_error_string(verdict);
}

std::string unexpired(std::string_view pem, Time now) {
  std::string kept;
  for (const OpenSsl<X509>& certificate : client::read_certificates(pem)) {
    if (end_of(certificate.get()) > now) kept += certificate_pem(certificate.get());
  }
  return kept;
}

std::optional<Time> expiry_of(std::string_view pem) {
  const auto chain = client::read_certificates(pem);
  return chain.empty() ? std::nullopt : std::optional(end_of(chain.front().get()));
}

}  // namespace berth::controller
