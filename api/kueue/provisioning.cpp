#include "api/kueue/provisioning.h"

#include <algorithm>

namespace berth::api {
namespace {

ProvisioningRequestConfig::MergePolicy decode_merge_policy(Json json) {
  using enum ProvisioningRequestConfig::MergePolicy;
  if (!json) return None;
  if (json.text() == "IdenticalPodTemplates") return IdenticalPodTemplates;
  if (json.text() == "IdenticalWorkloadSchedulingRequirements") return IdenticalSchedulingRequirements;
  json.reject("must be IdenticalPodTemplates or IdenticalWorkloadSchedulingRequirements");
}

}  // namespace

ProvisioningRequestConfig ProvisioningRequestConfig::decode(Json json) {
  const Json given = json["spec"];
  Spec spec{.class_name = given["provisioningClassName"].name(),
            .parameters = decode_labels(given["parameters"]),
            .managed_resources = given["managedResources"].names(),
            .merge_policy = decode_merge_policy(given["podSetMergePolicy"])};
  const auto read = [&](std::string_view key, std::int32_t& value) {
    value = std::max(0, given["retryStrategy"][key].int32(value));
  };
  read("backoffLimitCount", spec.backoff_limit_count);
  read("backoffBaseSeconds", spec.backoff_base_seconds);
  read("backoffMaxSeconds", spec.backoff_max_seconds);
  for (const Json update : given["podSetUpdates"]["nodeSelector"].items())
    spec.selector_details[update["key"].name()] = update["valueFromProvisioningClassDetail"].name();
  return {decode_meta(json), std::move(spec)};
}

bool ProvisioningRequestConfig::Spec::manages(const PodTemplate& pod) const {
  const auto asks_for = [&](const Name& resource) {
    return std::ranges::any_of(pod.resources.containers, [&](const ContainerResources& container) {
      return container.resources.requests.contains(resource) || container.resources.limits.contains(resource);
    });
  };
  return managed_resources.empty() || std::ranges::any_of(managed_resources, asks_for);
}

ProvisioningRequest ProvisioningRequest::decode(Json json) {
  const Json spec = json["spec"];
  return {.meta = decode_meta(json),
          .made_for = json["metadata"]["annotations"][annotation::made_for.str()].name(),
          .own_parameters = json["metadata"]["annotations"][annotation::own_parameters.str()].name(),
          .class_name = spec["provisioningClassName"].name(),
          .parameters = decode_labels(spec["parameters"]),
          .conditions = Conditions::decode(json["status"]["conditions"]),
          .details = decode_labels(json["status"]["provisioningClassDetails"])};
}

}  // namespace berth::api
