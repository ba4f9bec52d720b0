#include "config/integrations.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "api/kinds/built_in.h"
#include "config/blocks.h"

namespace berth::config {
namespace {

// Their pods are queued, so each implies `pod`.
constexpr std::array<std::string_view, 4> pod_frameworks{"pod", "deployment", "statefulset",
                                                         "leaderworkerset.x-k8s.io/leaderworkerset"};

void enable(Configuration& configuration, std::string name) {
  if (!configuration.has_framework(name)) configuration.frameworks.push_back(std::move(name));
}

bool is_described(const Configuration& configuration, std::string_view framework) {
  return std::ranges::count(described_kinds(configuration), framework, &api::JobKind::framework) > 0;
}

void read_custom_kinds(const YamlField& list, Configuration& configuration) {
  for (const YamlField& entry : list.items()) {
    auto kind = std::make_shared<const api::JobKind>(read_custom_kind(entry.required()));
    const std::string framework = kind->framework();
    // A kind that Berth has to render may be described instead, as for an operator of another version.
    const bool is_open = std::ranges::any_of(described_kinds(configuration), [&](const api::JobKind* known) {
      return known->framework() == framework && known->render != nullptr;
    });
    if ((is_described(configuration, framework) && !is_open) || std::ranges::count(pod_frameworks, framework) > 0) {
      entry["kind"].reject(fmt::format("{} is described already", framework));
    }
    configuration.custom_kinds.push_back(std::move(kind));
  }
}

void read_frameworks(const YamlField& list, Configuration& configuration) {
  std::vector<std::string> known(pod_frameworks.begin(), pod_frameworks.end());
  for (const api::JobKind* kind : described_kinds(configuration)) known.push_back(kind->framework());
  if (!list.items().empty()) configuration.frameworks.clear();
  for (const YamlField& item : list.items()) {
    const std::string name = *item.required().one_of({known.begin(), known.end()});
    enable(configuration, name);
    if (std::ranges::count(pod_frameworks, name) > 0) enable(configuration, "pod");
  }
  for (const auto& kind : configuration.custom_kinds) enable(configuration, kind->framework());
}

std::optional<ExternalKind> read_external_kind(const YamlField& item) {
  const std::string text = *item.required().text();
  const std::size_t first = text.find('.');
  const std::size_t second = first == std::string::npos ? first : text.find('.', first + 1);
  if (second != std::string::npos) {
    const std::string api_version = text.substr(second + 1) + "/" + text.substr(first + 1, second - first - 1);
    if (is_kind_name(text.substr(0, first)) && is_api_version(api_version)) {
      return ExternalKind{api_version, text.substr(0, first)};
    }
  }
  item.warn("changes nothing: it must be Kind.version.group, such as Workflow.v1.example.com");
  return std::nullopt;
}

void read_external_kinds(const YamlField& list, Configuration& configuration) {
  std::vector<std::string> taken = configuration.frameworks;
  for (const YamlField& item : list.items()) {
    std::optional<ExternalKind> kind = read_external_kind(item);
    if (!kind) continue;
    std::string framework = api::framework_of({kind->api_version.str(), kind->name.str(), {}});
    if (std::ranges::count(taken, framework) > 0) {
      item.warn(fmt::format("changes nothing: {} is enabled already", framework));
      continue;
    }
    taken.push_back(std::move(framework));
    configuration.external_kinds.push_back(std::move(*kind));
  }
}

}  // namespace

void read_integrations(const YamlField& block, Configuration& configuration) {
  read_custom_kinds(block["customFrameworks"], configuration);
  read_frameworks(block["frameworks"], configuration);
  read_external_kinds(block["externalFrameworks"], configuration);
  for (const YamlField& key : block["labelKeysToCopy"].items()) {
    configuration.label_keys_to_copy.emplace_back(*key.required().text(api::is_qualified_name, "a label key"));
  }
}

std::vector<const api::JobKind*> described_kinds(const Configuration& configuration) {
  std::vector<const api::JobKind*> kinds;
  for (const api::JobKind& kind : api::built_in_kinds()) {
    const auto is_it = [&](const auto& custom) {
      return custom->name == kind.name && custom->framework() == kind.framework();
    };
    if (std::ranges::none_of(configuration.custom_kinds, is_it)) kinds.push_back(&kind);
  }
  for (const auto& kind : configuration.custom_kinds) kinds.push_back(kind.get());
  return kinds;
}

const api::JobKind* find_described_kind(const Configuration& configuration, std::string_view api_version,
                                        std::string_view name) {
  for (const api::JobKind* kind : described_kinds(configuration)) {
    if (kind->name.str() == name && kind->api_version.str() == api_version) return kind;
  }
  return nullptr;
}

}  // namespace berth::config
