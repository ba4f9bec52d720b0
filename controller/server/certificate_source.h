#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>

#include "client/event_loop.h"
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

// Serves the `tls.crt` and `tls.key` that something else, such as cert-manager, keeps in a folder. They are read again
// every two seconds. While they are missing or do not belong together, the last good pair stays in use.
class CertificateFiles final : public CertificateSource {
 public:
  CertificateFiles(client::EventLoop& loop, std::filesystem::path folder, Callbacks callbacks)
      : loop_(loop), folder_(std::move(folder)), callbacks_(std::move(callbacks)) {}

  void start() override;

 private:
  void read();

  client::EventLoop& loop_;
  std::filesystem::path folder_;
  Callbacks callbacks_;
  client::KeyPair served_;
  std::string last_problem_;
  std::unique_ptr<client::Operation> next_reading_;
};

}  // namespace berth::controller
