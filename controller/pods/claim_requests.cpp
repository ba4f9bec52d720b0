#include "controller/pods/claim_requests.h"

#include <fmt/core.h>

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <nlohmann/json.hpp>

#include "api/kueue/encode.h"
#include "controller/pods/requests.h"

namespace berth::controller::pods::requests {
namespace {

using api::ResourceClaim;
using nlohmann::json;

client::Request patch_status(const ResourceClaim& claim, json status) {
  return patch_before_binding(ResourceClaim::kind, claim.meta, {{"status", std::move(status)}}, "status");
}

json encode_consumers(std::span<const api::ClaimConsumer> consumers) {
  json encoded = json::array();
  for (const api::ClaimConsumer& each : consumers)
    encoded.push_back(
        {{"apiGroup", each.api_group}, {"resource", each.resource}, {"name", each.name}, {"uid", each.uid}});
  return encoded;
}

json encode_node_selector(const api::NodeSelector& selector) {
  json encoded;
  for (const api::NodeSelectorTerm& each : selector.terms) {
    json& term = encoded["nodeSelectorTerms"].emplace_back();
    if (!each.labels.empty()) term["matchExpressions"] = each.labels;
    if (!each.fields.empty()) term["matchFields"] = each.fields;
  }
  return encoded;
}

std::string encode_amount(api::Millis amount) {
  const Quantity quantity = Quantity::from_millis(amount);
  return std::ranges::min({quantity.format(), quantity.format(Quantity::Suffixes::Binary)}, {}, &std::string::size);
}

// A share's ID need only be unique. This one is the same if the write is repeated.
json encode_result(const api::AllocatedDevice& device, std::size_t index, const ResourceClaim& claim) {
  json result;
  result["request"] = device.request;
  result["driver"] = device.driver;
  result["pool"] = device.pool;
  result["device"] = device.device;
  if (device.admin_access) result["adminAccess"] = true;
  if (const api::DeviceRequest* request = claim.spec->find(device.request);
      request != nullptr && !request->tolerations.empty())
    result["tolerations"] = request->tolerations;
  if (!device.traits->binding_conditions.empty()) {
    result["bindingConditions"] = device.traits->binding_conditions;
    result["bindingFailureConditions"] = device.traits->binding_failure_conditions;
  }
  if (!device.is_share) return result;
  const std::string share = fmt::format("{}/{}/{}", claim.meta.uid.str(), claim.meta.resource_version, index);
  result["shareID"] = to_string(boost::uuids::name_generator_sha1(boost::uuids::ns::oid())(share));
  for (const auto& [name, amount] : device.consumed) result["consumedCapacity"][name.string()] = encode_amount(amount);
  return result;
}

void add_config(json& devices, std::string_view source, const std::vector<api::DeviceConfig>& entries) {
  for (const api::DeviceConfig& each : entries) {
    json& entry = devices["config"].emplace_back();
    entry["source"] = source;
    if (!each.requests.empty()) entry["requests"] = each.requests;
    if (!each.opaque.empty()) entry["opaque"] = json::parse(each.opaque);
  }
}

}  // namespace

client::Request protect_claim(const ResourceClaim& claim) {
  json body;
  json& finalizers = body["metadata"]["finalizers"] = claim.meta.finalizers;
  finalizers.push_back(api::claim_finalizer);
  return patch_before_binding(ResourceClaim::kind, claim.meta, std::move(body));
}

client::Request allocate_claim(const ResourceClaim& claim, const api::Allocation& allocation,
                               std::span<const api::ClaimConsumer> consumers, Time now) {
  json status;
  json& encoded = status["allocation"];
  json& devices = encoded["devices"] = json::object();
  for (std::size_t index = 0; index < allocation.devices.size(); ++index) {
    const api::AllocatedDevice& device = allocation.devices[index];
    devices["results"].push_back(encode_result(device, index, claim));
    if (!device.traits->binding_conditions.empty()) encoded["allocationTimestamp"] = format_time(now);
  }
  add_config(devices, "FromClass", allocation.class_config);
  add_config(devices, "FromClaim", allocation.claim_config);
  if (allocation.nodes) encoded["nodeSelector"] = encode_node_selector(*allocation.nodes);
  status["reservedFor"] = encode_consumers(consumers);
  return patch_status(claim, std::move(status));
}

client::Request reserve_claim(const ResourceClaim& claim, std::span<const api::ClaimConsumer> consumers) {
  return patch_status(claim, {{"reservedFor", encode_consumers(consumers)}});
}

client::Request deallocate_claim(const ResourceClaim& claim) {
  return patch_status(claim, {{"allocation", nullptr}, {"reservedFor", nullptr}, {"devices", nullptr}});
}

client::Request create_claim(const Name& name, const api::ExtendedResourceClaim& claim, const api::Pod& pod) {
  json body{{"apiVersion", ResourceClaim::kind.api_version}, {"kind", ResourceClaim::kind.name}};
  json& metadata = body["metadata"];
  metadata["name"] = name;
  metadata["annotations"][api::annotation::extended_resource_claim] = "true";
  metadata["finalizers"].push_back(api::claim_finalizer);
  metadata["ownerReferences"].push_back({{"apiVersion", api::Pod::kind.api_version},
                                         {"kind", api::Pod::kind.name},
                                         {"name", pod.meta.key.name},
                                         {"uid", pod.meta.uid},
                                         {"controller", true}});
  for (const api::DeviceRequest& each : claim.requests) {
    body["spec"]["devices"]["requests"].push_back(
        {{"name", each.name}, {"exactly", {{"deviceClassName", each.device_class}, {"count", each.count}}}});
  }
  return {.method = client::Method::Post,
          .path = ResourceClaim::kind.collection_path(pod.meta.key.ns),
          .body = api::to_body(body),
          .urgency = client::Urgency::Binding};
}

client::Request name_extended_claim(const api::Pod& pod, const Name& name, const api::ExtendedResourceClaim& claim) {
  json body;
  body["metadata"]["uid"] = pod.meta.uid;
  json& status = body["status"]["extendedResourceClaimStatus"];
  status["resourceClaimName"] = name;
  for (const api::ExtendedResourceClaim::Mapping& each : claim.mappings) {
    status["requestMappings"].push_back(
        {{"containerName", each.container}, {"resourceName", each.resource}, {"requestName", each.request}});
  }
  return {.method = client::Method::Patch,
          .path = api::Pod::kind.path(pod.meta.key, "status"),
          .body = api::to_body(body),
          .content_type = client::content_type::merge_patch,
          .urgency = client::Urgency::Binding};
}

}  // namespace berth::controller::pods::requests
