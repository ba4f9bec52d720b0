#include "client/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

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
