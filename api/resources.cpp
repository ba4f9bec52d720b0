#include "api/resources.h"

#include <algorithm>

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
  const bool bytes = is_counted_in_bytes(resource);
  return Quantity::from_units(amount).format(bytes ? Quantity::Suffixes::Binary : Quantity::Suffixes::Decimal);
}

bool is_huge_pages(const Name& resource) { return resource.str().starts_with("hugepages-"); }

bool is_counted_in_bytes(const Name& resource) {
  return resource.str().ends_with("memory") || resource == resource::ephemeral_storage || is_huge_pages(resource);
}

double in_units(const Name& resource, Total amount) {
  return static_cast<double>(amount) / (resource == resource::cpu ? 1000 : 1);
}

Resources ResourceRules::charge_for(const Quantities& requests) const {
  Quantities charged;
  Quantities outputs;
  for (const auto& [name, quantity] : requests) {
    const auto excludes = [&](const std::string& prefix) { return name.str().starts_with(prefix); };
    if (std::ranges::any_of(excluded_prefixes, excludes)) continue;
    const auto rule = std::ranges::find(transformations, name, &Transformation::input);
    if (rule == transformations.end() || rule->retain) charged[name] = quantity;
    if (rule == transformations.end()) continue;
    const Quantity* multiplier = requests.find(rule->multiply_by);
    const Quantity input = multiplier == nullptr ? quantity : quantity * *multiplier;
    for (const auto& [output, factor] : rule->outputs) outputs[output] += input * factor;
  }
  for (const auto& [name, quantity] : outputs) charged[name] += std::max(quantity, Quantity{});
  return to_resources(charged);
}

}  // namespace berth::api
