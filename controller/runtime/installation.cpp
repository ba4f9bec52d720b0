#include "controller/runtime/installation.h"

#include <fmt/core.h>

#include <string_view>

#include "config/serving.h"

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

}  // namespace berth::controller
