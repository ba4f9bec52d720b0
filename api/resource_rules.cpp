#include "api/resource_rules.h"

#include <algorithm>

namespace berth::api {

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
