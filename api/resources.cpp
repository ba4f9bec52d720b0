#include "api/resources.h"

#include "api/decode_map.h"

namespace berth::api {

Quantities decode_quantities(Json json) {
  return decode_map(json, [](Json amount) { return amount.quantity(); });
}

Amount to_amount(const Name& resource, Quantity quantity) {
  return resource == resource::cpu ? quantity.millis() : quantity.units();
}

Resources to_resources(const Quantities& quantities) {
  Resources resources;
  resources.reserve(quantities.size());
  for (const auto& [name, quantity] : quantities) resources[name] = to_amount(name, quantity);
  return resources;
}

std::string format_amount(const Name& resource, Total amount) {
  if (resource == resource::cpu) return Quantity::from_millis(amount).format();
  const bool bytes = resource == resource::memory || resource == resource::ephemeral_storage || is_huge_pages(resource);
  return Quantity::from_units(amount).format(bytes ? Quantity::Suffixes::Binary : Quantity::Suffixes::Decimal);
}

bool is_huge_pages(const Name& resource) { return resource.str().starts_with("hugepages-"); }

}  // namespace berth::api
