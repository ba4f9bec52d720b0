#pragma once

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "base/json.h"
#include "base/name_map.h"
#include "base/quantity.h"

namespace berth::api {

namespace resource {
inline const Name cpu = "cpu";
inline const Name memory = "memory";
inline const Name pods = "pods";
inline const Name ephemeral_storage = "ephemeral-storage";
}  // namespace resource

// What scheduling counts in: thousandths of a CPU, and whole units of anything else.
using Amount = std::int64_t;
// A sum of Amounts. It cannot overflow, so taking a term out again restores it exactly.
using Total = __int128;

// Stands for every amount that is too large to count. A request of this size fits nowhere.
inline constexpr Amount uncountable = std::numeric_limits<Amount>::max();

constexpr Amount saturate(Total total) {
  if (total > uncountable) return uncountable;
  return total < -uncountable ? -uncountable : static_cast<Amount>(total);
}

// A resource list as it was written.
using Quantities = NameMap<Quantity>;
// A resource list as it is counted.
using Resources = NameMap<Amount>;

Quantities decode_quantities(Json json);

// These two conversions round up.
Amount to_amount(const Name& resource, Quantity quantity);
Resources to_resources(const Quantities& quantities);

// As a quantity: `1500m` of CPU, `2Gi` of memory.
std::string format_amount(const Name& resource, Total amount);

bool is_huge_pages(const Name& resource);
bool is_counted_in_bytes(const Name& resource);

// In cores, bytes or pieces.
double in_units(const Name& resource, Total amount);

// Charges quota in other resources than a pod asks for: each output is the input times the output's factor.
struct Transformation {
  Name input;
  // Whether the input is still charged as well.
  bool retain = true;
  // A further factor: the pod's request for this resource, if it has one.
  Name multiply_by;
  Quantities outputs;

  bool operator==(const Transformation&) const = default;
};

// Charges quota in `resource` for the devices of some DeviceClasses.
struct DeviceClassMapping {
  // Charges a device by one of its amounts, in place of counting it.
  struct Source {
    enum class Kind : std::uint8_t { Counter, Capacity };

    Kind kind = Kind::Counter;
    Name name;
    Name driver;
    // A CEL expression. Empty for all of the driver's devices.
    Name selector;

    bool operator==(const Source&) const = default;
  };

  Name resource;
  std::vector<Name> device_classes;
  std::vector<Source> sources;

  bool operator==(const DeviceClassMapping&) const = default;
};

// The Configuration's `resources` block.
struct ResourceRules {
  std::vector<std::string> excluded_prefixes;
  std::vector<Transformation> transformations;
  std::vector<DeviceClassMapping> device_class_mappings{};
  // Whether a request that a ClusterQueue does not cover goes uncharged, instead of blocking the Workload.
  bool ignore_undeclared = false;

  // What one pod with these requests is charged. An output is never transformed again.
  Resources charge_for(const Quantities& requests) const;
  bool operator==(const ResourceRules&) const = default;
};

// The Configuration's `admissionFairSharing` block: how a LocalQueue's past usage is counted.
struct UsageRules {
  // Zero: past usage counts for nothing.
  Duration half_life{};
  // Above zero.
  Duration sampling_interval = std::chrono::minutes{5};
  // Finite and not negative. A resource that is not listed weighs 1.
  NameMap<double> resource_weights;
  // Whether usage counts from the reservation of quota, and not only from the admission.
  bool counts_reservations = true;
};

// Such as `nvidia.com/gpu`.
inline bool is_extended_resource(const Name& resource) { return resource.str().contains('/'); }

}  // namespace berth::api
