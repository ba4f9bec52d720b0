#include "client/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <algorithm>

namespace berth::client {
namespace {

OpenSsl<BIO> reader(std::string_view text) {
  return OpenSsl<BIO>(BIO_new_mem_buf(text.data(), static_cast<int>(text.size())));
}

// By default OpenSSL would ask at the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

OpenSsl<EVP_PKEY> read_key(std::string_view pem) {
  if (pem.empty()) return nullptr;
  OpenSsl<EVP_PKEY> key(PEM_read_bio_PrivateKey(reader(pem).get(), nullptr, no_passphrase, nullptr));
  ERR_clear_error();
  return key;
}

unsigned char* bytes_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }
const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

std::vector<std::string> entries_in(const X509_NAME* name, int kind) {
  std::vector<std::string> entries;
  for (int at = -1; (at = X509_NAME_get_index_by_NID(name, kind, at)) >= 0;) {
    const ASN1_STRING* text = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, at));
    entries.emplace_back(reinterpret_cast<const char*>(ASN1_STRING_get0_data(text)), ASN1_STRING_length(text));
  }
  return entries;
}

}  // namespace

void OpenSslDeleter::operator()(BIO* bio) const { BIO_free(bio); }
void OpenSslDeleter::operator()(EVP_PKEY* key) const { EVP_PKEY_free(key); }
void OpenSslDeleter::operator()(X509* certificate) const { X509_free(certificate); }
void OpenSslDeleter::operator()(X509_STORE* store) const { X509_STORE_free(store); }
void OpenSslDeleter::operator()(X509_STORE_CTX* check) const { X509_STORE_CTX_free(check); }

std::vector<OpenSsl<X509>> read_certificates(std::string_view pem) {
  std::vector<OpenSsl<X509>> certificates;
  if (pem.empty()) return certificates;
  const OpenSsl<BIO> bio = reader(pem);
  while (X509* next = PEM_read_bio_X509(bio.get(), nullptr, no_passphrase, nullptr)) certificates.emplace_back(next);
  ERR_clear_error();
  return certificates;
}

std::optional<std::string_view> find_flaw(const KeyPair& pair) {
  const auto chain = read_certificates(pair.certificate);
  if (chain.empty()) return "the certificate is missing or is not PEM";
  const auto key = read_key(pair.key);
  if (!key) return "the key is missing, is encrypted or is not PEM";
  if (X509_check_private_key(chain.front().get(), key.get()) == 1) return std::nullopt;
  ERR_clear_error();
  return "the key does not belong to the certificate";
}

bool present(SSL_CTX* context, const KeyPair& pair) {
  const auto chain = read_certificates(pair.certificate);
  const auto key = read_key(pair.key);
  const auto add_intermediate = [&](const auto& link) { return SSL_CTX_add1_chain_cert(context, link.get()) == 1; };
  const bool accepted = !chain.empty() && key && SSL_CTX_use_certificate(context, chain.front().get()) == 1 &&
                        SSL_CTX_use_PrivateKey(context, key.get()) == 1 &&
                        std::all_of(chain.begin() + 1, chain.end(), add_intermediate);
  ERR_clear_error();
  return accepted;
}

void trust(X509_STORE* store, std::string_view pem) {
  X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  for (const auto& certificate : read_certificates(pem)) X509_STORE_add_cert(store, certificate.get());
}

PeerChain peer_chain_of(const SSL* connection) {
  PeerChain chain;
  X509* own = SSL_get1_peer_certificate(connection);
  if (own == nullptr) return chain;
  chain.emplace_back(own);
  const STACK_OF(X509)* links = SSL_get_peer_cert_chain(connection);
  for (int i = 0; i < sk_X509_num(links); ++i) chain.emplace_back(X509_dup(sk_X509_value(links, i)));
  return chain;
}

std::optional<Subject> verified_client(const PeerChain& chain, X509_STORE* anchors) {
  if (chain.empty()) return std::nullopt;
  X509* certificate = chain.front().get();
  const auto free_stack = [](STACK_OF(X509) * stack) { sk_X509_free(stack); };
  const std::unique_ptr<STACK_OF(X509), decltype(free_stack)> links(sk_X509_new_null());
  for (const OpenSsl<X509>& link : chain) sk_X509_push(links.get(), link.get());
  const OpenSsl<X509_STORE_CTX> check(X509_STORE_CTX_new());
  const bool is_valid = check && X509_STORE_CTX_init(check.get(), anchors, certificate, links.get()) == 1 &&
                        X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_CLIENT) == 1 &&
                        X509_verify_cert(check.get()) == 1;
  ERR_clear_error();
  if (!is_valid) return std::nullopt;
  const X509_NAME* name = X509_get_subject_name(certificate);
  const std::vector<std::string> common_names = entries_in(name, NID_commonName);
  return Subject{common_names.empty() ? "" : common_names.back(), entries_in(name, NID_organizationName)};
}

std::string encode_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(bytes_of(text), bytes_of(bytes), static_cast<int>(bytes.size()));
  return text;
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::string packed(text);
  std::erase_if(packed, [](char c) { return std::string_view(" \t\r\n").contains(c); });
  const std::size_t padding = packed.size() - std::min(packed.find('='), packed.size());
  if (packed.size() % 4 != 0 || padding > 2 || (padding > 0 && packed.back() != '=')) return std::nullopt;
  std::string bytes(packed.size() / 4 * 3, '\0');
  if (EVP_DecodeBlock(bytes_of(bytes), bytes_of(packed), static_cast<int>(packed.size())) < 0) return std::nullopt;
  bytes.resize(bytes.size() - padding);
  return bytes;
}

}  // namespace berth::client
