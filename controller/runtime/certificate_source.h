#pragma once

#include <functional>

#include "client/tls.h"

namespace berth::controller {

// Where the webhook's certificate comes from. It belongs to the serving thread.
class CertificateSource {
 public:
  struct Callbacks {
    // The certificate to serve, at first and whenever it changes. Throws std::runtime_error if OpenSSL refuses it.
    std::function<void(const client::KeyPair&)> serve;
    // Once, when the API server can be expected to trust it.
    std::function<void()> trusted;
  };

  virtual ~CertificateSource() = default;
  // Once any informers that it registered have synced.
  virtual void start() = 0;
};

}  // namespace berth::controller
