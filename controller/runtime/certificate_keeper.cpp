#include "controller/runtime/certificate_keeper.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace berth::controller {
namespace {

using namespace std::chrono_literals;
using client::Outcome;

constexpr api::Kind secret_kind{"v1", "Secret", "secrets"};
// The API server learns of a new caBundle from a watch, as Berth does, but perhaps a little later.
constexpr api::Duration bundle_grace = 500ms;
// So that a certificate is replaced before it expires.
constexpr api::Duration check_interval = 24h;

api::ObjectKey registration_key() { return {{}, "berth"}; }

template <typename Registration>
informers::Informer<Registration>::Options registration_options() {
  const auto decode_entry = [](api::Json json) {
    return WebhookRegistration::Entry{json["name"].string(), json["clientConfig"]["caBundle"].string()};
  };
  return {.field_selector = "metadata.name=" + registration_key().name.string(), .decode = [=](api::Json json) {
            return Registration{{api::decode_meta(json), json["webhooks"].list(decode_entry)}};
          }};
}

bool carries(const WebhookRegistration& registration, const std::string& bundle) {
  return std::ranges::all_of(registration.webhooks, [&](const auto& webhook) { return webhook.ca_bundle == bundle; });
}

Call set_bundle(const api::Kind& kind, const WebhookRegistration& registration, const std::string& bundle) {
  const std::string& version = registration.meta.resource_version;
  nlohmann::json patch;
  patch["metadata"]["resourceVersion"] = version;
  for (const auto& webhook : registration.webhooks) {
    patch["webhooks"].push_back({{"name", webhook.name}, {"clientConfig", {{"caBundle", bundle}}}});
  }
  return {.request = {.method = client::Method::Patch,
                      .path = kind.path(registration.meta.key),
                      .body = patch.dump(),
                      .content_type = client::content_type::strategic_merge_patch},
          .basis = version};
}

}  // namespace

CertificateKeeper::CertificateKeeper(Runtime& runtime, Callbacks callbacks)
    : runtime_(runtime),
      callbacks_(std::move(callbacks)),
      secret_key_{runtime.config.own_namespace, runtime.config.certificates.secret_name},
      dns_name_(fmt::format("{}.{}.svc", runtime.config.certificates.service_name.str(), secret_key_.ns.str())),
      mutating_(runtime.informers, registration_options<Mutating>()),
      validating_(runtime.informers, registration_options<Validating>()),
      reconciler_(runtime, "certificate", 1, [this](const api::ObjectKey& /*key*/) { return reconcile(); }) {
  const auto changed = [this](const auto& /*before*/, const auto& after) { registration_changed(after.get()); };
  mutating_.on_change(changed);
  validating_.on_change(changed);
}

void CertificateKeeper::start() {
  reconciler_.add(secret_key_);
  reconciler_.start();
}

// A bundle other than ours may be that of a replica which has replaced the certificate.
void CertificateKeeper::registration_changed(const WebhookRegistration* registration) {
  if (registration != nullptr && !carries(*registration, client::encode_base64(served_.authority))) secret_.reset();
  reconciler_.add(secret_key_);
}

Step CertificateKeeper::reconcile() {
  if (!secret_) return {.call = read_secret()};
  if (const auto flaw = find_flaw(secret_->certificate, dns_name_, runtime_.loop.wall_time())) {
    return {.call = write_secret(*secret_, *flaw)};
  }
  if (served_ != secret_->certificate) {
    served_ = secret_->certificate;
    callbacks_.serve(served_.pair);
  }
  return fill_bundles(client::encode_base64(served_.authority));
}

Call CertificateKeeper::read_secret() {
  return {.request = {.path = secret_kind.path(secret_key_)}, .then = [this](const client::Response& response) {
            if (response.outcome() == Outcome::NotFound) secret_ = Secret{};
            if (response.outcome() == Outcome::Done) take_secret(response);
          }};
}

Call CertificateKeeper::write_secret(const Secret& secret, std::string_view flaw) {
  const api::Time now = runtime_.loop.wall_time();
  // A Secret that was deleted or spoiled gets back the certificate that is in use.
  const ServingCertificate certificate =
      find_flaw(served_, dns_name_, now) ? make_certificate(dns_name_, now) : served_;
  nlohmann::json body;
  body["data"] = {{"tls.crt", client::encode_base64(certificate.pair.certificate)},
                  {"tls.key", client::encode_base64(certificate.pair.key)},
                  {"ca.crt", client::encode_base64(certificate.authority)}};
  Call call{.basis = secret.resource_version};
  if (secret.resource_version.empty()) {
    body.update({{"apiVersion", secret_kind.api_version}, {"kind", secret_kind.name}, {"type", "kubernetes.io/tls"}});
    body["metadata"]["name"] = secret_key_.name.str();
    call.request = {client::Method::Post, secret_kind.collection_path(secret_key_.ns), body.dump()};
  } else {
    body["metadata"]["resourceVersion"] = secret.resource_version;
    call.request = {client::Method::Patch, secret_kind.path(secret_key_), body.dump(),
                    client::content_type::merge_patch};
  }
  const std::string why = secret.resource_version.empty() ? "there was none" : std::string(flaw);
  call.then = [this, why](const client::Response& response) {
    secret_.reset();
    if (response.outcome() == Outcome::NotFound) spdlog::warn("cannot store the certificate: {}", response.describe());
    if (response.outcome() != Outcome::Done) return;
    spdlog::info("stored a certificate for {} in the Secret {}: {}", dns_name_, secret_key_.string(), why);
    take_secret(response);
  };
  return call;
}

void CertificateKeeper::take_secret(const client::Response& response) {
  api::JsonParser parser;
  const api::Json json = parser.parse(response.body);
  const auto file = [&](std::string_view name) {
    return client::decode_base64(json["data"][name].text()).value_or("");
  };
  secret_ = {json["metadata"]["resourceVersion"].string(), {{file("tls.crt"), file("tls.key")}, file("ca.crt")}};
}

Step CertificateKeeper::fill_bundles(const std::string& bundle) {
  using Registered = std::pair<api::Kind, std::shared_ptr<const WebhookRegistration>>;
  bool complete = true;
  for (const auto& [kind, registration] : {Registered{Mutating::kind, mutating_.get(registration_key())},
                                           Registered{Validating::kind, validating_.get(registration_key())}}) {
    if (!registration) {
      spdlog::warn("there is no {} named {}: apply Berth's manifests", kind.name, registration_key().string());
      complete = false;
    } else if (!carries(*registration, bundle)) {
      wrote_bundle_ = true;
      return {.call = set_bundle(kind, *registration, bundle)};
    }
  }
  if (complete && !grace_)
    grace_ = runtime_.loop.after(wrote_bundle_ ? bundle_grace : api::Duration{}, callbacks_.trusted);
  return {.again_after = check_interval};
}

}  // namespace berth::controller
