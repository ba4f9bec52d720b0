// The objects that drivers and administrators publish for Dynamic Resource Allocation (DRA).
#pragma once

#include <boost/container/small_vector.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/node_selection.h"
#include "api/resources.h"

namespace berth::api {

inline constexpr std::string_view resource_api_version = "resource.k8s.io/v1";

// A capacity or a counter, in thousandths.
using Millis = Amount;

// The nodes from which a device can be used. With neither field, all of them.
struct NodeReach {
  bool includes(const Name& name, const Labels& labels) const;
  bool operator==(const NodeReach&) const = default;

  Name node;
  std::optional<NodeSelector> selector;
};

struct AttributeValue {
  enum class Type : std::uint8_t { Int, Bool, String, Version };

  bool operator==(const AttributeValue&) const = default;

  Type type = Type::String;
  Name text;
};

struct DeviceAttribute {
  bool operator==(const DeviceAttribute&) const = default;

  // Always with its domain: `gpu.nvidia.com/productName`.
  Name name;
  AttributeValue value;
  // The text of an identifier, such as a UUID, is not here but in `Device::identifiers`.
  bool is_identifier = false;
};

struct DeviceCapacity {
  // The amount that a share takes if it asks for `asked`, or for nothing. Empty if the request policy forbids it.
  std::optional<Millis> consumed_by(const Millis* asked) const;
  double fraction(Millis amount) const {
    return value > 0 ? static_cast<double>(amount) / static_cast<double>(value) : 0;
  }
  bool operator==(const DeviceCapacity&) const = default;

  // As the driver wrote it, and with its domain.
  Name name;
  Name qualified_name;
  Millis value = 0;
  // The request policy.
  std::optional<Millis> default_request;
  std::vector<Millis> valid_values;
  Millis min = 0;
  Millis step = 0;
  std::optional<Millis> max;
};

// The counters that a pool's partitions share, or what one device draws of them.
struct CounterSet {
  bool operator==(const CounterSet&) const = default;

  Name name;
  NameMap<Millis> counters;
};

// All of a device but its name and identifiers. Devices that are alike share one copy, across nodes too.
struct DeviceTraits {
  bool operator==(const DeviceTraits&) const = default;

  // A hash of all that a selector can read here.
  std::size_t hash = 0;
  Name driver;
  std::vector<DeviceAttribute> attributes;
  std::vector<DeviceCapacity> capacities;
  std::vector<CounterSet> consumes;
  // Only those that keep requests away: NoSchedule and NoExecute.
  std::vector<Taint> taints;
  // Empty unless the slice selects nodes device by device.
  std::optional<NodeReach> reach;
  std::vector<Name> binding_conditions;
  std::vector<Name> binding_failure_conditions;
  bool binds_to_node = false;
  // `allowMultipleAllocations`.
  bool is_shareable = false;
};

struct Device {
  // Empty if the device lacks it. The name must have its domain.
  std::optional<AttributeValue> attribute(const Name& qualified_name) const;

  Name name;
  std::shared_ptr<const DeviceTraits> traits;
  // In the order of their attributes.
  boost::container::small_vector<Name, 2> identifiers;
};

struct ResourceSlice {
  static constexpr Kind kind{resource_api_version, "ResourceSlice", "resourceslices"};
  static ResourceSlice decode(Json json);

  ObjectMeta meta;
  Name driver;
  Name pool;
  std::int64_t generation = 0;
  std::int64_t slice_count = 0;
  NodeReach reach;
  std::vector<Device> devices;
  std::vector<CounterSet> shared_counters;
};

struct DeviceClass {
  static constexpr Kind kind{resource_api_version, "DeviceClass", "deviceclasses"};
  static DeviceClass decode(Json json);

  // The extended resource that stands for the class without being declared.
  Name implicit_resource() const { return "deviceclass.resource.kubernetes.io/" + meta.key.name.string(); }
  // Of two classes that declare one extended resource, the newer has it, and then the first by name.
  bool outranks(const DeviceClass& other) const;

  struct Spec {
    bool operator==(const Spec&) const = default;

    // CEL expressions.
    std::vector<Name> selectors;
    // Each entry's `opaque`, as JSON.
    std::vector<std::string> config;
    Name extended_resource;
  };

  ObjectMeta meta;
  Spec spec;
};

struct DeviceTaintRule {
  static constexpr Kind kind{resource_api_version, "DeviceTaintRule", "devicetaintrules"};
  static DeviceTaintRule decode(Json json);

  bool selects(const Name& its_pool, const Device& its_device) const;

  ObjectMeta meta;
  // Empty if the rule selects nothing, or its effect keeps no request away.
  std::optional<Taint> taint;
  // An empty name selects all.
  Name driver;
  Name pool;
  Name device;
};

// Whether a device's taint or toleration has an effect that keeps requests away. Any other is ignored.
bool has_repelling_effect(Json json);
// The expressions of a list of selectors. Throws DecodeError for a selector of another kind than CEL.
std::vector<Name> decode_device_selectors(Json json);

}  // namespace berth::api
