#include "api/kueue/encode.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <span>

namespace berth::api {
namespace {

using nlohmann::json;
using Domains = std::span<const TopologyAssignment::Domain>;

// The CRD's limit.
constexpr std::size_t longest_slice = 100'000;

json encode_values(Domains domains, std::size_t level) {
  const std::string_view first = domains.front().values[level].str();
  std::size_t prefix = first.size();
  std::size_t suffix = first.size();
  std::size_t shortest = first.size();
  bool all_alike = true;
  for (const TopologyAssignment::Domain& domain : domains) {
    const std::string_view value = domain.values[level].str();
    all_alike &= value == first;
    shortest = std::min(shortest, value.size());
    prefix = std::min<std::size_t>(prefix, std::ranges::mismatch(first, value).in1 - first.begin());
    suffix = std::min<std::size_t>(
        suffix, std::mismatch(first.rbegin(), first.rend(), value.rbegin(), value.rend()).first - first.rbegin());
  }
  if (all_alike) return {{"universal", first}};

  prefix = std::min(prefix, shortest - suffix);
  json individual;
  if (prefix > 0) individual["prefix"] = first.substr(0, prefix);
  if (suffix > 0) individual["suffix"] = first.substr(first.size() - suffix);
  for (const TopologyAssignment::Domain& domain : domains) {
    const std::string_view value = domain.values[level].str();
    individual["roots"].push_back(value.substr(prefix, value.size() - prefix - suffix));
  }
  return {{"individual", std::move(individual)}};
}

json encode_counts(Domains domains) {
  const std::int32_t first = domains.front().pods;
  if (std::ranges::count(domains, first, &TopologyAssignment::Domain::pods) == std::ssize(domains))
    return {{"universal", first}};
  json counts;
  for (const TopologyAssignment::Domain& domain : domains) counts["individual"].push_back(domain.pods);
  return counts;
}

}  // namespace

json encode_topology(const TopologyAssignment& assignment) {
  json out{{"levels", json::array()}, {"slices", json::array()}};
  for (const Name& level : assignment.levels) out["levels"].push_back(level.str());
  for (Domains rest = assignment.domains; !rest.empty();) {
    const Domains domains = rest.first(std::min(rest.size(), longest_slice));
    rest = rest.subspan(domains.size());
    json slice{{"domainCount", domains.size()}, {"podCounts", encode_counts(domains)}};
    for (std::size_t level = 0; level < assignment.levels.size(); ++level)
      slice["valuesPerLevel"].push_back(encode_values(domains, level));
    out["slices"].push_back(std::move(slice));
  }
  return out;
}

}  // namespace berth::api
