#pragma once

#include <openssl/types.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth::client {

struct OpenSslDeleter {
  void operator()(BIO* bio) const;
  void operator()(EVP_PKEY* key) const;
  void operator()(X509* certificate) const;
  void operator()(X509_STORE* store) const;
  void operator()(X509_STORE_CTX* check) const;
};

template <typename T>
using OpenSsl = std::unique_ptr<T, OpenSslDeleter>;

// A certificate, followed by any intermediates, and its private key. Both are PEM.
struct KeyPair {
  std::string certificate;
  std::string key;

  bool empty() const { return certificate.empty() && key.empty(); }
  bool operator==(const KeyPair&) const = default;
};

// Empty when `pem` holds none.
std::vector<OpenSsl<X509>> read_certificates(std::string_view pem);

// Why `pair` cannot be used, if so.
std::optional<std::string_view> find_flaw(const KeyPair& pair);

// Makes `context` present `pair`. False when OpenSSL refuses it.
[[nodiscard]] bool present(SSL_CTX* context, const KeyPair& pair);

// Makes each certificate in `pem` an anchor, whether or not it is a root.
void trust(X509_STORE* store, std::string_view pem);

// Who a client certificate stands for.
struct Subject {
  std::string common_name;
  std::vector<std::string> organizations;
};

// A peer's certificate, and then the intermediates that it sent. Nothing but the peer's hold on the key is checked yet.
using PeerChain = std::vector<OpenSsl<X509>>;
PeerChain peer_chain_of(const SSL* connection);

// Empty unless the chain is valid for a client, and leads to one of the `anchors`.
std::optional<Subject> verified_client(const PeerChain& chain, X509_STORE* anchors);

std::string encode_base64(std::string_view bytes);
// Ignores white space. Empty when malformed.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace berth::client
