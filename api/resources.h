#pragma once

#include <cstdint>
#include <limits>
#include <string>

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

// Both round up.
Amount to_amount(const Name& resource, Quantity quantity);
Resources to_resources(const Quantities& quantities);

// As a quantity: `1500m` of CPU, `2Gi` of memory.
std::string format_amount(const Name& resource, Total amount);

bool is_huge_pages(const Name& resource);

}  // namespace berth::api
