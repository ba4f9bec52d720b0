#include <fmt/core.h>

#include <algorithm>

#include "base/cel/program.h"
#include "config/blocks.h"

namespace berth::config {
namespace {

using Mapping = api::DeviceClassMapping;

std::vector<Mapping::Source> read_sources(const YamlField& list) {
  std::vector<Mapping::Source> sources;
  for (const YamlField& entry : list.items()) {
    for (const auto kind : {Mapping::Source::Kind::Counter, Mapping::Source::Kind::Capacity}) {
      const YamlField source = entry[kind == Mapping::Source::Kind::Counter ? "counter" : "capacity"];
      if (!source) continue;
      sources.push_back({kind, source["name"].text().value_or(""), source["driver"].text().value_or(""),
                         source["deviceSelector"]["cel"]["expression"].text().value_or("")});
    }
  }
  return sources;
}

// One class may have several mappings only if each charges a different amount of its devices.
bool charge_alike(const Mapping& one, const Mapping& other) {
  return one.sources.empty() || other.sources.empty() ||
         std::ranges::find_first_of(one.sources, other.sources, {}, &Mapping::Source::name, &Mapping::Source::name) !=
             one.sources.end();
}

// Empty if the mapping can be used.
std::string problem_with(const Mapping& mapping, std::span<const Mapping> earlier) {
  if (!api::is_qualified_name(mapping.resource.str())) return "its name is not a resource name";
  for (const Mapping::Source& source : mapping.sources) {
    if (source.name.empty() || source.driver.empty()) return "each of its sources needs a name and a driver";
    if (const auto program = cel::Program::compile(source.selector.str()); !program && !source.selector.empty())
      return fmt::format("its deviceSelector is not CEL ({})", program.error());
  }
  for (const Mapping& other : earlier) {
    const auto repeated = std::ranges::find_first_of(mapping.device_classes, other.device_classes);
    if (repeated != mapping.device_classes.end() && charge_alike(mapping, other))
      return fmt::format("DeviceClass {} is mapped to {} already", repeated->str(), other.resource.str());
  }
  return {};
}

}  // namespace

std::vector<Mapping> read_device_class_mappings(const YamlField& list) {
  std::vector<Mapping> mappings;
  for (const YamlField& entry : list.items()) {
    const std::vector<std::string> classes = entry["deviceClassNames"].texts();
    Mapping mapping{
        entry["name"].text().value_or(""), {classes.begin(), classes.end()}, read_sources(entry["sources"])};
    if (const std::string problem = problem_with(mapping, mappings); !problem.empty()) {
      entry.warn(fmt::format("is ignored, since {}. A Workload that claims a class without a mapping waits", problem));
    } else {
      mappings.push_back(std::move(mapping));
    }
  }
  return mappings;
}

}  // namespace berth::config
