#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "client/event_loop.h"
#include "controller/runtime/certificate_source.h"

namespace berth::controller {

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
