#pragma once

#include <memory>
#include <optional>
#include <string>

#include "controller/framework/reconciler.h"
#include "controller/server/ca_bundles.h"
#include "controller/server/certificate.h"
#include "controller/server/certificate_source.h"

namespace berth::controller {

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
