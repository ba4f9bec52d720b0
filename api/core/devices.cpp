#include "api/core/devices.h"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "api/decode_map.h"
#include "base/interner.h"

namespace berth::api {
namespace {

Name with_domain(std::string_view name, const Name& driver) {
  return name.contains('/') ? Name(name) : Name(fmt::format("{}/{}", driver.str(), name));
}

// A guess, which decides only what is stored once for many devices.
bool names_an_identifier(std::string_view attribute) {
  const std::string lower = lower_case(attribute);
  return lower.ends_with("id") || lower.contains("serial") || lower.contains("address");
}

// Empty for a type that is newer than Berth.
std::optional<AttributeValue> decode_attribute_value(Json json) {
  using enum AttributeValue::Type;
  if (json["string"]) return AttributeValue{String, json["string"].name()};
  if (json["int"]) return AttributeValue{Int, std::to_string(json["int"].integer())};
  if (json["bool"]) return AttributeValue{Bool, json["bool"].boolean() ? "true" : "false"};
  if (json["version"]) return AttributeValue{Version, json["version"].name()};
  return std::nullopt;
}

Millis decode_millis(Json json) { return json.quantity().millis(); }
std::optional<Millis> decode_optional_millis(Json json) {
  return json ? std::optional(decode_millis(json)) : std::nullopt;
}

DeviceCapacity decode_capacity(Json json, const Name& driver) {
  const Json policy = json["requestPolicy"];
  DeviceCapacity capacity{.name = json.key(),
                          .qualified_name = with_domain(json.key(), driver),
                          .value = decode_millis(json["value"]),
                          .default_request = decode_optional_millis(policy["default"]),
                          .valid_values = policy["validValues"].list(decode_millis),
                          .min = decode_millis(policy["validRange"]["min"]),
                          .step = decode_millis(policy["validRange"]["step"]),
                          .max = decode_optional_millis(policy["validRange"]["max"])};
  std::ranges::sort(capacity.valid_values);
  return capacity;
}

std::vector<CounterSet> decode_counter_sets(Json json, std::string_view name_field) {
  return json.list([&](Json set) {
    return CounterSet{set[name_field].name(),
                      decode_map(set["counters"], [](Json counter) { return decode_millis(counter["value"]); })};
  });
}

// Empty if none of the three fields is set.
std::optional<NodeReach> decode_reach(Json json) {
  NodeReach reach{json["nodeName"].name(), decode_node_selector(json["nodeSelector"])};
  return reach != NodeReach{} || json["allNodes"].boolean() ? std::optional(std::move(reach)) : std::nullopt;
}

std::size_t selectable_hash(const DeviceTraits& traits) {
  std::size_t hash = mix_hash(traits.driver.hash(), traits.is_shareable ? 1 : 0);
  for (const DeviceAttribute& each : traits.attributes) {
    hash = mix_hash(mix_hash(hash, each.name.hash()), std::to_underlying(each.value.type));
    hash = mix_hash(hash, each.value.text.hash());
  }
  for (const DeviceCapacity& each : traits.capacities) hash = mix_hash(mix_hash(hash, each.name.hash()), each.value);
  return hash;
}

std::shared_ptr<const DeviceTraits> shared_traits(DeviceTraits traits, Json device) {
  static Interner<DeviceTraits> all;
  std::size_t hash = traits.hash = selectable_hash(traits);
  for (const Json field : device.members()) {
    if (field.key() != "name" && field.key() != "attributes") hash += field.hash();
  }
  return all.get(hash, std::move(traits));
}

Device decode_device(Json json, const Name& driver) {
  Device device{.name = json["name"].name()};
  DeviceTraits traits{.driver = driver,
                      .consumes = decode_counter_sets(json["consumesCounters"], "counterSet"),
                      .reach = decode_reach(json),
                      .binding_conditions = json["bindingConditions"].names(),
                      .binding_failure_conditions = json["bindingFailureConditions"].names(),
                      .binds_to_node = json["bindsToNode"].boolean(),
                      .is_shareable = json["allowMultipleAllocations"].boolean()};
  for (const Json attribute : json["attributes"].members()) {
    std::optional<AttributeValue> value = decode_attribute_value(attribute);
    if (!value) continue;
    const bool is_identifier = value->type == AttributeValue::Type::String && names_an_identifier(attribute.key());
    if (is_identifier) device.identifiers.push_back(std::exchange(value->text, {}));
    traits.attributes.push_back({with_domain(attribute.key(), driver), *std::move(value), is_identifier});
  }
  for (const Json capacity : json["capacity"].members()) traits.capacities.push_back(decode_capacity(capacity, driver));
  for (const Json taint : json["taints"].items()) {
    if (has_repelling_effect(taint)) traits.taints.push_back(decode_taint(taint));
  }
  device.traits = shared_traits(std::move(traits), json);
  return device;
}

}  // namespace

bool NodeReach::includes(const Name& name, const Labels& labels) const {
  return node.empty() ? !selector || selector->matches(name, labels) : node == name;
}

std::optional<Millis> DeviceCapacity::consumed_by(const Millis* asked) const {
  if (asked == nullptr) return default_request.value_or(value);
  if (!valid_values.empty()) {
    const auto enough = std::ranges::lower_bound(valid_values, *asked);
    return enough == valid_values.end() ? std::nullopt : std::optional(*enough);
  }
  Total amount = std::max(*asked, min);
  if (step > 0) amount = min + ((amount - min + step - 1) / step * step);
  return max && amount > *max ? std::nullopt : std::optional(saturate(amount));
}

std::optional<AttributeValue> Device::attribute(const Name& qualified_name) const {
  std::size_t identifier = 0;
  for (const DeviceAttribute& each : traits->attributes) {
    if (each.name == qualified_name)
      return each.is_identifier ? AttributeValue{each.value.type, identifiers[identifier]} : each.value;
    identifier += each.is_identifier ? 1 : 0;
  }
  return std::nullopt;
}

ResourceSlice ResourceSlice::decode(Json json) {
  const Json spec = json["spec"];
  const Name driver = spec["driver"].name();
  return {.meta = decode_meta(json),
          .driver = driver,
          .pool = spec["pool"]["name"].name(),
          .generation = spec["pool"]["generation"].integer(),
          .slice_count = spec["pool"]["resourceSliceCount"].integer(),
          .reach = decode_reach(spec).value_or(NodeReach{}),
          .devices = spec["devices"].list([&](Json device) { return decode_device(device, driver); }),
          .shared_counters = decode_counter_sets(spec["sharedCounters"], "name")};
}

DeviceClass DeviceClass::decode(Json json) {
  const Json spec = json["spec"];
  return {decode_meta(json),
          {.selectors = decode_device_selectors(spec["selectors"]),
           .config = spec["config"].list([](Json entry) { return entry["opaque"].dump(); }),
           .extended_resource = spec["extendedResourceName"].name()}};
}

bool DeviceClass::outranks(const DeviceClass& other) const {
  return std::tie(other.meta.created, meta.key) < std::tie(meta.created, other.meta.key);
}

DeviceTaintRule DeviceTaintRule::decode(Json json) {
  const Json selector = json["spec"]["deviceSelector"];
  const Json taint = json["spec"]["taint"];
  return {.meta = decode_meta(json),
          .taint = selector && has_repelling_effect(taint) ? std::optional(decode_taint(taint)) : std::nullopt,
          .driver = selector["driver"].name(),
          .pool = selector["pool"].name(),
          .device = selector["device"].name()};
}

bool DeviceTaintRule::selects(const Name& its_pool, const Device& its_device) const {
  const auto accepts = [](const Name& wanted, const Name& actual) { return wanted.empty() || wanted == actual; };
  return taint && accepts(driver, its_device.traits->driver) && accepts(pool, its_pool) &&
         accepts(device, its_device.name);
}

bool has_repelling_effect(Json json) {
  return json["effect"].text() == "NoSchedule" || json["effect"].text() == "NoExecute";
}

std::vector<Name> decode_device_selectors(Json json) {
  return json.list([](Json selector) {
    if (!selector["cel"]["expression"]) selector.reject("must each have cel.expression");
    return selector["cel"]["expression"].name();
  });
}

}  // namespace berth::api
