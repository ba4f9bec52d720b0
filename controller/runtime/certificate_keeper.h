#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "controller/runtime/certificate.h"
#include "controller/runtime/reconciler.h"
#include "informers/informer.h"

namespace berth::controller {

// A webhook configuration, as far as the keeper needs it.
struct WebhookRegistration {
  struct Entry {
    std::string name;
    // Base64.
    std::string ca_bundle;
  };

  api::ObjectMeta meta;
  std::vector<Entry> webhooks;
};

// Keeps the webhook's certificate in its Secret, and that certificate's authority in both webhook configurations.
//
// The Secret decides. Every write to it is conditional, and it is read again before any caBundle is overwritten, so
// replicas that race end up with the same certificate. One that is missing, invalid or about to expire is replaced.
class CertificateKeeper {
 public:
  struct Callbacks {
    // The certificate to serve, at first and whenever it changes.
    std::function<void(const client::KeyPair&)> serve;
    // Once, when the API server can be expected to trust it.
    std::function<void()> trusted;
  };

  // Registers its informers.
  CertificateKeeper(Runtime& runtime, Callbacks callbacks);
  // Once they have synced.
  void start();

 private:
  struct Mutating : WebhookRegistration {
    static constexpr api::Kind kind{"admissionregistration.k8s.io/v1", "MutatingWebhookConfiguration",
                                    "mutatingwebhookconfigurations"};
  };
  struct Validating : WebhookRegistration {
    static constexpr api::Kind kind{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration",
                                    "validatingwebhookconfigurations"};
  };
  struct Secret {
    // Empty when there is no such Secret.
    std::string resource_version;
    ServingCertificate certificate;
  };

  Step reconcile();
  Call read_secret();
  Call write_secret(const Secret& secret, std::string_view flaw);
  void take_secret(const client::Response& response);
  Step fill_bundles(const std::string& bundle);
  void registration_changed(const WebhookRegistration* registration);

  Runtime& runtime_;
  Callbacks callbacks_;
  api::ObjectKey secret_key_;
  std::string dns_name_;
  informers::Informer<Mutating> mutating_;
  informers::Informer<Validating> validating_;
  Reconciler reconciler_;
  // Empty when it must be read.
  std::optional<Secret> secret_;
  ServingCertificate served_;
  bool wrote_bundle_ = false;
  std::unique_ptr<client::Operation> grace_;
};

}  // namespace berth::controller
