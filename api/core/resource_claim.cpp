#include "api/core/resource_claim.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <tuple>

#include "api/decode_map.h"
#include "base/interner.h"

namespace berth::api {
namespace {

NameMap<Millis> decode_amounts(Json json) {
  return decode_map(json, [](Json amount) { return amount.quantity().millis(); });
}

DeviceRequest decode_device_request(Json json, const Name& name, const Name& parent) {
  const std::string_view mode = json["allocationMode"].text("ExactCount");
  if (mode != "ExactCount" && mode != "All") json["allocationMode"].reject("must be ExactCount or All");
  DeviceRequest request{.name = name,
                        .parent = parent,
                        .device_class = json["deviceClassName"].name(),
                        .selectors = decode_device_selectors(json["selectors"]),
                        .count = std::max<std::int64_t>(1, json["count"].integer()),
                        .takes_all = mode == "All",
                        .admin_access = json["adminAccess"].boolean(),
                        .capacity = decode_amounts(json["capacity"]["requests"])};
  for (const Json toleration : json["tolerations"].items()) {
    if (toleration["effect"].text().empty() || has_repelling_effect(toleration))
      request.tolerations.push_back(decode_toleration(toleration));
  }
  return request;
}

std::vector<DeviceRequest> decode_alternatives(Json json) {
  const Name name = json["name"].name();
  if (const Json exactly = json["exactly"]) return {decode_device_request(exactly, name, name)};
  if (json["firstAvailable"].size() == 0) json.reject("must each have exactly or firstAvailable");
  return json["firstAvailable"].list([&](Json entry) {
    return decode_device_request(entry, fmt::format("{}/{}", name.str(), entry["name"].text()), name);
  });
}

DeviceConstraint decode_constraint(Json json) {
  const Json distinct = json["distinctAttribute"];
  if (!distinct && !json["matchAttribute"]) json.reject("must each have matchAttribute or distinctAttribute");
  return {json["requests"].names(), (distinct ? distinct : json["matchAttribute"]).name(), static_cast<bool>(distinct)};
}

DeviceClaimPtr decode_device_claim(Json json) {
  try {
    return intern({.requests = json["requests"].list(decode_alternatives),
                   .constraints = json["constraints"].list(decode_constraint),
                   .config = json["config"].list(
                       [](Json entry) { return DeviceConfig{entry["requests"].names(), entry["opaque"].dump()}; })});
  } catch (const DecodeError& error) {
    return intern({.problem = fmt::format("cannot be read: {}", error.what())});
  }
}

AllocatedDevice decode_result(Json json) {
  return {.request = json["request"].name(),
          .driver = json["driver"].name(),
          .pool = json["pool"].name(),
          .device = json["device"].name(),
          .admin_access = json["adminAccess"].boolean(),
          .is_share = static_cast<bool>(json["shareID"]),
          .consumed = decode_amounts(json["consumedCapacity"])};
}

// Whether the driver reports the condition as true for this result of the allocation.
bool is_true(Json condition_type, Json result, Json status) {
  for (const Json device : status["devices"].items()) {
    const auto agrees = [&](std::string_view field) { return device[field].text() == result[field].text(); };
    if (!agrees("driver") || !agrees("pool") || !agrees("device") || (device["shareID"] && !agrees("shareID")))
      continue;
    for (const Json condition : device["conditions"].items()) {
      if (condition["type"].text() == condition_type.text()) return condition["status"].text() == "True";
    }
  }
  return false;
}

void decode_allocation(Json status, ResourceClaim& claim) {
  const Json allocation = status["allocation"];
  const Json results = allocation["devices"]["results"];
  claim.allocation =
      std::make_shared<const Allocation>(results.list(decode_result), decode_node_selector(allocation["nodeSelector"]));
  claim.allocated_at = allocation["allocationTimestamp"].time();
  claim.allocation_has_config = allocation["devices"]["config"].size() > 0;
  for (const Json result : results.items()) {
    for (const Json type : result["bindingConditions"].items()) {
      if (!is_true(type, result, status)) claim.awaited_condition = type.name();
    }
    for (const Json type : result["bindingFailureConditions"].items()) {
      if (is_true(type, result, status)) claim.failure_condition = type.name();
    }
  }
}

}  // namespace

bool DeviceRequest::is_among(std::span<const Name> names) const {
  return names.empty() || std::ranges::any_of(names, [&](const Name& each) { return each == name || each == parent; });
}

std::optional<Millis> DeviceRequest::consumption_of(const DeviceCapacity& of) const {
  const Millis* asked = capacity.find(of.name);
  return of.consumed_by(asked != nullptr ? asked : capacity.find(of.qualified_name));
}

const DeviceRequest* DeviceClaim::find(const Name& request) const {
  for (const DeviceRequest& each : requests | std::views::join) {
    if (each.name == request) return &each;
  }
  return nullptr;
}

DeviceClaimPtr intern(DeviceClaim claim) {
  static Interner<DeviceClaim> all;
  std::size_t hash = claim.problem.hash();
  const auto mix = [&](auto... values) { ((hash = mix_hash(hash, static_cast<std::size_t>(values))), ...); };
  for (const DeviceRequest& request : claim.requests | std::views::join) {
    mix(request.name.hash(), request.device_class.hash(), request.count, request.takes_all, request.admin_access);
    for (const Name& selector : request.selectors) mix(selector.hash());
    for (const Toleration& each : request.tolerations) mix(each.key.hash(), each.value.hash(), each.effect);
    for (const auto& [name, amount] : request.capacity) mix(name.hash(), amount);
  }
  for (const DeviceConstraint& each : claim.constraints)
    mix(each.attribute.hash(), each.is_distinct, each.requests.size());
  for (const DeviceConfig& each : claim.config) mix(std::hash<std::string>{}(each.opaque));
  return all.get(hash, std::move(claim));
}

bool AllocatedDevice::is_same_as(const AllocatedDevice& other) const {
  const auto use = [](const AllocatedDevice& each) {
    return std::tie(each.driver, each.pool, each.device, each.admin_access, each.is_share, each.consumed);
  };
  return use(*this) == use(other);
}

bool Allocation::has_the_devices_of(const Allocation& other) const {
  return std::ranges::equal(devices, other.devices, &AllocatedDevice::is_same_as);
}

ResourceClaim ResourceClaim::decode(Json json) {
  const Json annotations = json["metadata"]["annotations"];
  const Json status = json["status"];
  ResourceClaim claim{.meta = decode_meta(json),
                      .spec = decode_device_claim(json["spec"]["devices"]),
                      .pod_claim_name = annotations[annotation::pod_claim_name].name(),
                      .is_for_extended_resources = annotations[annotation::extended_resource_claim].text() == "true",
                      .reserved_for = status["reservedFor"].list([](Json each) {
                        return ClaimConsumer{each["apiGroup"].name(), each["resource"].name(), each["name"].name(),
                                             each["uid"].name()};
                      })};
  if (status["allocation"]) decode_allocation(status, claim);
  return claim;
}

bool ResourceClaim::is_reserved_for(const Name& uid) const {
  return std::ranges::count(reserved_for, uid, &ClaimConsumer::uid) > 0;
}

ResourceClaimTemplate ResourceClaimTemplate::decode(Json json) {
  return {decode_meta(json), decode_device_claim(json["spec"]["spec"]["devices"])};
}

std::vector<PodResourceClaim> decode_pod_resource_claims(Json pod) {
  return pod["spec"]["resourceClaims"].list([&](Json json) {
    PodResourceClaim entry{.name = json["name"].name(),
                           .template_name = json["resourceClaimTemplateName"].name(),
                           .claim = json["resourceClaimName"].name()};
    if (entry.template_name.empty() == entry.claim.empty())
      json.reject("must each have either resourceClaimName or resourceClaimTemplateName");
    for (const Json status : pod["status"]["resourceClaimStatuses"].items()) {
      if (entry.template_name.empty() || status["name"].text() != entry.name.str()) continue;
      entry.claim = status["resourceClaimName"].name();
      entry.has_status = true;
    }
    return entry;
  });
}

}  // namespace berth::api
