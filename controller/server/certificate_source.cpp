#include "controller/server/certificate_source.h"

#include <spdlog/spdlog.h>

#include <nlohmann/json.hpp>
#include <stdexcept>
#include <utility>

#include "config/load.h"

namespace berth::controller {
namespace {

using namespace std::chrono_literals;
using client::Outcome;

constexpr api::Kind secret_kind{"v1", "Secret", "secrets"};
// The API server learns of a new caBundle from a watch, as Berth does, but perhaps a little later.
constexpr Duration bundle_grace = 500ms;
// Longer, since there is no hurry: the old certificate is still good.
constexpr Duration changeover_grace = 5s;
constexpr Duration least_life_left = std::chrono::days{30};
constexpr Duration check_interval = 24h;
constexpr Duration reading_interval = 2s;

client::KeyPair read_pair(const std::filesystem::path& folder) {
  const auto certificate = config::read_file(folder / "tls.crt");
  const auto key = config::read_file(folder / "tls.key");
  if (!certificate || !key) throw std::runtime_error(certificate ? key.error() : certificate.error());
  return {*certificate, *key};
}

}  // namespace

void CertificateFiles::start() {
  read();
  next_reading_ = loop_.after(reading_interval, [this] { start(); });
}

void CertificateFiles::read() {
  try {
    const client::KeyPair pair = read_pair(folder_);
    if (!served_.empty() && pair == served_) return;
    if (const auto flaw = client::find_flaw(pair)) throw std::runtime_error(std::string(*flaw));
    callbacks_.serve(pair);
    last_problem_.clear();
    spdlog::info("serving the certificate in {}", folder_.string());
    if (std::exchange(served_, pair).empty()) callbacks_.trusted();
  } catch (const std::runtime_error& problem) {
    if (std::exchange(last_problem_, problem.what()) == problem.what()) return;
    spdlog::warn("cannot use the certificate in {}: {}", folder_.string(), problem.what());
  }
}

CertificateKeeper::CertificateKeeper(ControllerContext& ctx, Callbacks callbacks)
    : ctx_(ctx),
      callbacks_(std::move(callbacks)),
      secret_key_{ctx.config.own_namespace, ctx.config.certificates.secret_name},
      dns_name_(fmt::format("{}.{}.svc", ctx.config.certificates.service_name.str(), secret_key_.ns.str())),
      bundles_(ctx, [this] { follow_bundles(); }),
      reconciler_(ctx, "certificate", 1, [this](const api::ObjectKey& /*key*/) { return reconcile(); }) {}

void CertificateKeeper::start() {
  reconciler_.add(secret_key_);
  reconciler_.start();
}

// A bundle other than ours may be that of a replica which has replaced the certificate.
void CertificateKeeper::follow_bundles() {
  if (secret_ && bundles_.next_write(client::encode_base64(secret_->certificate.authority))) secret_.reset();
  reconciler_.add(secret_key_);
}

ReconcileResult CertificateKeeper::reconcile() {
  if (!secret_) return {.call = read_secret()};
  const ServingCertificate& stored = secret_->certificate;
  // Before any renewal, so that one which fails costs no readiness while the old certificate is good.
  if (can_serve(stored)) {
    // Unless the stored authority vouches for the pair in use, there is nothing to gain by keeping it.
    if (!can_serve({served_.pair, stored.authority})) serve(stored);
    if (std::optional<ApiCall> call = bundles_.next_write(client::encode_base64(stored.authority))) {
      wrote_bundle_ = true;
      changeover_.reset();
      return {.call = std::move(call)};
    }
    await_trust(stored);
  }
  if (const auto reason = reason_to_replace(stored)) return {.call = write_secret(*secret_, *reason)};
  return {.again_after = check_interval};
}

bool CertificateKeeper::can_serve(const ServingCertificate& certificate) const {
  return !find_flaw(certificate, dns_name_, ctx_.loop.wall_time());
}

std::optional<std::string> CertificateKeeper::reason_to_replace(const ServingCertificate& certificate) const {
  const Time now = ctx_.loop.wall_time();
  if (auto flaw = find_flaw(certificate, dns_name_, now)) return flaw;
  if (find_flaw(certificate, dns_name_, now + least_life_left)) return "it expires within 30 days";
  return std::nullopt;
}

// A Secret that was deleted or spoiled gets back the certificate that is in use.
ServingCertificate CertificateKeeper::replacement() const {
  if (!reason_to_replace(served_)) return served_;
  const Time now = ctx_.loop.wall_time();
  ServingCertificate certificate = make_certificate(dns_name_, now);
  certificate.authority += unexpired(served_.authority, now);
  return certificate;
}

void CertificateKeeper::serve(const ServingCertificate& certificate) {
  served_ = certificate;
  changeover_.reset();
  callbacks_.serve(served_.pair);
}

// Every caBundle shows the stored authority.
void CertificateKeeper::await_trust(const ServingCertificate& stored) {
  if (served_ != stored && !changeover_) {
    changeover_ = ctx_.loop.after(changeover_grace, [this, stored] { serve(ServingCertificate(stored)); });
  }
  const std::vector<std::string_view> missing = bundles_.missing();
  for (const std::string_view kind : missing) spdlog::warn("there is no {} named berth: apply Berth's manifests", kind);
  if (missing.empty() && !grace_) {
    grace_ = ctx_.loop.after(wrote_bundle_ ? bundle_grace : Duration{}, callbacks_.trusted);
  }
}

ApiCall CertificateKeeper::read_secret() {
  return {.request = {.path = secret_kind.path(secret_key_)}, .then = [this](const client::Response& response) {
            if (response.outcome() == Outcome::NotFound) secret_ = Secret{};
            if (response.outcome() == Outcome::Done) take_secret(response);
          }};
}

ApiCall CertificateKeeper::write_secret(const Secret& secret, std::string_view flaw) {
  const ServingCertificate certificate = replacement();
  nlohmann::json body;
  body["data"] = {{"tls.crt", client::encode_base64(certificate.pair.certificate)},
                  {"tls.key", client::encode_base64(certificate.pair.key)},
                  {"ca.crt", client::encode_base64(certificate.authority)}};
  if (secret.resource_version.empty()) body["type"] = "kubernetes.io/tls";
  ApiCall call{.request = client::create_or_patch(secret_kind, secret_key_, secret.resource_version, std::move(body)),
               .basis = secret.resource_version};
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
  JsonParser parser;
  const Json json = parser.parse(response.body);
  const auto file = [&](std::string_view name) {
    return client::decode_base64(json["data"][name].text()).value_or("");
  };
  secret_ = {json["metadata"]["resourceVersion"].string(), {{file("tls.crt"), file("tls.key")}, file("ca.crt")}};
}

}  // namespace berth::controller
