#include "api/kueue/topology.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/core/node.h"

namespace berth::api {
namespace {

using Mode = TopologyRequest::Mode;

const Name index_offset = topology_key::index_offset;

std::optional<std::int32_t> parse_index(const Name& text) {
  const bool is_zero = !text.empty() && text.str().find_first_not_of('0') == std::string_view::npos;
  return is_zero ? 0 : parse_positive(text.str());
}

Mode decode_mode(Json json) {
  if (json["required"]) return Mode::Required;
  if (json["preferred"]) return Mode::Preferred;
  return json["unconstrained"] ? Mode::Unconstrained : Mode::Unstated;
}

std::vector<TopologyRequest::Slices> decode_slices(Json json) {
  const auto slices = [](Json level, Json size) { return TopologyRequest::Slices{level.name(), size.int32()}; };
  if (const Json level = json["podSetSliceRequiredTopology"]) return {slices(level, json["podSetSliceSize"])};
  return json["podsetSliceRequiredTopologyConstraints"].list(
      [&](Json layer) { return slices(layer["topology"], layer["size"]); });
}

// One level's value for each domain of a slice, or one for them all.
std::vector<Name> decode_values(Json level) {
  const Json individual = level["individual"];
  if (!individual) return {level["universal"].name()};
  return individual["roots"].list([&](Json root) {
    return Name(fmt::format("{}{}{}", individual["prefix"].text(), root.text(), individual["suffix"].text()));
  });
}

std::vector<std::int32_t> decode_counts(Json counts) {
  if (!counts["individual"]) return {counts["universal"].int32()};
  return counts["individual"].list([](Json count) { return count.int32(); });
}

template <typename Value>
Value own_or_shared(const std::vector<Value>& values, std::size_t index) {
  return values.empty() ? Value{} : values[std::min(index, values.size() - 1)];
}

// The lists say how many domains there are. `domainCount` could hold any number.
void decode_slice(Json slice, std::vector<TopologyAssignment::Domain>& domains) {
  const std::vector<std::vector<Name>> by_level = slice["valuesPerLevel"].list(decode_values);
  const std::vector<std::int32_t> counts = decode_counts(slice["podCounts"]);
  std::size_t size = 0;
  for (const std::vector<Name>& values : by_level) size = std::max(size, values.size());
  for (std::size_t i = 0; i < size; ++i) {
    TopologyAssignment::Domain& domain = domains.emplace_back();
    for (const std::vector<Name>& values : by_level) domain.values.push_back(own_or_shared(values, i));
    domain.pods = std::max(0, own_or_shared(counts, i));
  }
}

}  // namespace

TopologyRequest TopologyRequest::decode(Json json, const Labels& template_annotations) {
  if (!json) return {};
  return {.mode = decode_mode(json),
          .first_index = parse_index(template_annotations.get(index_offset)).value_or(0),
          .subgroups = json["subGroupCount"].int32(),
          .level = json["required"].text(json["preferred"].text()),
          .slices = decode_slices(json),
          .group = json["podSetGroupName"].name(),
          .index_label = json["podIndexLabel"].name(),
          .subgroup_label = json["subGroupIndexLabel"].name()};
}

std::optional<std::int32_t> TopologyRequest::rank_of(const Labels& pod, std::int32_t count) const {
  const auto index = parse_index(pod.get(index_label));
  const bool in_subgroups = subgroups > 0 && !subgroup_label.empty();
  const auto subgroup = in_subgroups ? parse_index(pod.get(subgroup_label)) : 0;
  if (!index || !subgroup) return std::nullopt;
  const std::int64_t size = in_subgroups ? count / subgroups : count;
  const std::int64_t within = std::int64_t{*index} - first_index;
  const std::int64_t rank = (*subgroup * size) + within;
  if (within < 0 || within >= size || rank >= count) return std::nullopt;
  return static_cast<std::int32_t>(rank);
}

TopologyAssignment TopologyAssignment::decode(Json json) {
  TopologyAssignment assignment{.levels = json["levels"].names()};
  for (const Json slice : json["slices"].items()) decode_slice(slice, assignment.domains);
  for (Domain& domain : assignment.domains) domain.values.resize(assignment.levels.size());
  return assignment;
}

TopologyAssignment TopologyAssignment::over(const std::vector<Name>& topology_levels) {
  const bool by_host = !topology_levels.empty() && topology_levels.back() == label::hostname;
  return {.levels = by_host ? std::vector{label::hostname} : topology_levels};
}

std::vector<Name> TopologyAssignment::values_of(const Labels& node) const {
  std::vector<Name> values;
  values.reserve(levels.size());
  for (const Name& level : levels) values.push_back(node.get(level));
  return values;
}

void TopologyAssignment::append(std::vector<Name> values) {
  if (domains.empty() || domains.back().values != values) domains.push_back({.values = std::move(values)});
  ++domains.back().pods;
}

void TopologyAssignment::append_from(const TopologyAssignment& other, std::int32_t from, std::int32_t count) {
  for (const Domain& domain : other.domains) {
    const std::int32_t taken = std::min(domain.pods - std::clamp(from, 0, domain.pods), count);
    from = std::max(0, from - domain.pods);
    if (taken <= 0) continue;
    append(domain.values);
    domains.back().pods += taken - 1;
    count -= taken;
  }
}

const TopologyAssignment::Domain* TopologyAssignment::domain_of(std::int32_t rank) const {
  for (const Domain& domain : domains) {
    if (rank < domain.pods) return &domain;
    rank -= domain.pods;
  }
  return nullptr;
}

}  // namespace berth::api
