#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "client/event_loop.h"
#include "client/tls.h"
#include "controller/framework/reconciler.h"
#include "controller/server/ca_bundles.h"
#include "controller/server/certificate.h"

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

// Keeps the webhook's certificate in its Secret, and that certificate's authority in every caBundle.
//
// The Secret decides. Every write to it is conditional, and it is read again before any caBundle is overwritten, so
// replicas that race end up with the same certificate. One that is missing, invalid or about to expire is replaced.
//
// A renewal leaves no gap: the new authority includes the old, and a replica goes on serving the old certificate until
// every caBundle has shown the new authority for some seconds.
class CertificateKeeper final : public CertificateSource {
 public:
  // Registers its informers.
  CertificateKeeper(ControllerContext& ctx, Callbacks callbacks);

  void start() override;

 private:
  struct Secret {
    // Empty when there is no such Secret.
    std::string resource_version;
    ServingCertificate certificate;
  };

  ReconcileResult reconcile();
  bool can_serve(const ServingCertificate& certificate) const;
  std::optional<std::string> reason_to_replace(const ServingCertificate& certificate) const;
  ServingCertificate replacement() const;
  void serve(const ServingCertificate& certificate);
  ApiCall read_secret();
  ApiCall write_secret(const Secret& secret, std::string_view flaw);
  void take_secret(const client::Response& response);
  void follow_bundles();
  void await_trust(const ServingCertificate& stored);

  ControllerContext& ctx_;
  Callbacks callbacks_;
  api::ObjectKey secret_key_;
  std::string dns_name_;
  CaBundles bundles_;
  Reconciler reconciler_;
  // Empty when it must be read.
  std::optional<Secret> secret_;
  ServingCertificate served_;
  bool wrote_bundle_ = false;
  std::unique_ptr<client::Operation> grace_;
  std::unique_ptr<client::Operation> changeover_;
};

}  // namespace berth::controller
