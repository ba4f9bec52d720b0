#include "controller/daemon/installation.h"

#include <fmt/core.h>

#include <optional>
#include <string_view>

#include "client/tls.h"
#include "config/blocks.h"
#include "config/load.h"

namespace berth::controller {
namespace {

std::optional<std::int32_t> named_port(Json container, std::string_view name) {
  for (const Json port : container["ports"].items()) {
    if (port["name"].text() == name) return port["containerPort"].int32();
  }
  return std::nullopt;
}

bool answers_on(const std::optional<config::ListenAddress>& address, std::int32_t port) {
  return address && address->port == port && !config::is_loopback(*address);
}

constexpr std::string_view shipped_key = "config.yaml";

std::optional<std::string> file_in(Json config_map, std::string_view key) {
  if (const Json text = config_map["data"][key]) return text.string();
  if (const Json bytes = config_map["binaryData"][key]) return client::decode_base64(bytes.text());
  return std::nullopt;
}

}  // namespace

void Installation::read_own_pod(Json pod) {
  for (const Json container : pod["spec"]["containers"].items()) {
    const std::optional<std::int32_t> port = named_port(container, "webhook");
    if (!port) continue;
    webhook_port = port;
    const Json probed = container["readinessProbe"]["httpGet"]["port"];
    probe_port = probed.is_text() ? named_port(container, probed.text()) : probed.optional_int32();
  }
}

void Installation::read_webhook_configuration(Json configuration) {
  cert_manager_fills_bundles =
      static_cast<bool>(configuration["metadata"]["annotations"]["cert-manager.io/inject-ca-from"]);
  for (const Json webhook : configuration["webhooks"].items()) {
    if (const Json service = webhook["clientConfig"]["service"]; service && webhook_service.name.empty()) {
      webhook_service = {service["namespace"].name(), service["name"].name()};
    }
  }
}

std::vector<std::string> Installation::misfits(const config::Configuration& configuration) const {
  std::vector<std::string> found;
  if (webhook_port && !answers_on(configuration.webhook, *webhook_port)) {
    found.push_back(fmt::format("webhook.{}: the API server calls port {} of the pod's address",
                                configuration.webhook.port == *webhook_port ? "host" : "port", *webhook_port));
  }
  if (probe_port && !answers_on(configuration.health, *probe_port)) {
    found.push_back(
        fmt::format("health.healthProbeBindAddress: the kubelet probes port {} of the pod's address", *probe_port));
  }
  if (!configuration.certificates.internal) return found;
  if (cert_manager_fills_bundles) {
    found.emplace_back("internalCertManagement.enable: must be false while cert-manager fills in the caBundles");
  }
  if (webhook_service.name.empty()) return found;
  if (configuration.own_namespace != webhook_service.ns) {
    found.push_back(fmt::format("namespace: the webhooks' Service is in {}", webhook_service.ns.str()));
  }
  if (configuration.certificates.service_name != webhook_service.name) {
    found.push_back(fmt::format("internalCertManagement.webhookServiceName: the webhooks' Service is {}",
                                webhook_service.name.str()));
  }
  return found;
}

lifecycle::AdmissionResponse validate_config_map(const lifecycle::AdmissionRequest& request,
                                                 const std::string& file_name, const Installation& installation) {
  if (request.operation == lifecycle::AdmissionRequest::Operation::Delete) {
    return {.warnings = {"Berth keeps its last good configuration until this ConfigMap is back"}};
  }
  const bool has_own_key = file_in(request.object, file_name) || file_in(request.old_object, file_name);
  const std::string_view key = has_own_key ? std::string_view(file_name) : shipped_key;
  const std::optional<std::string> text = file_in(request.object, key);
  const auto loaded = text ? config::load_text(*text, key)
                           : std::unexpected(fmt::format("data[{}]: is required: it holds the Configuration", key));
  if (!loaded) {
    const bool is_inherited = request.old_object && text == file_in(request.old_object, key);
    return is_inherited ? lifecycle::AdmissionResponse{.warnings = {loaded.error()}}
                        : lifecycle::AdmissionResponse{.problems = {loaded.error()}};
  }
  lifecycle::AdmissionResponse response;
  for (const std::string& misfit : installation.misfits(loaded->configuration)) {
    response.warnings.push_back(fmt::format(
        "{}: {}. Change the manifests to match, or a replica that restarts keeps the last good configuration", key,
        misfit));
  }
  response.warnings.insert(response.warnings.end(), loaded->warnings.begin(), loaded->warnings.end());
  return response;
}

}  // namespace berth::controller
