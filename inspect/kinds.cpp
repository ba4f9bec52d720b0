#include "inspect/kinds.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "api/kinds/job_kind.h"
#include "api/kueue/pod_parent.h"
#include "api/kueue/workload.h"
#include "config/integrations.h"

namespace berth::inspect {
namespace {

api::ApiResource resource_of(const api::Kind& kind) {
  static const std::map<std::string_view, std::vector<std::string>> short_names{
      {"Deployment", {"deploy"}},   {"JobSet", {"js"}},
      {"LeaderWorkerSet", {"lws"}}, {"Pod", {"po"}},
      {"StatefulSet", {"sts"}},     {"Workload", {"wl", "kwl", "kueueworkload", "kueueworkloads"}}};
  api::ApiResource resource{std::string(kind.api_version), std::string(kind.name), std::string(kind.plural), {}};
  if (const auto found = short_names.find(kind.name); found != short_names.end()) resource.short_names = found->second;
  return resource;
}

// Whether what follows the spelling's first dot, if it has one, names that group, or that version of it.
bool may_be_in(std::string_view spelling, std::string_view api_version) {
  const std::size_t dot = spelling.find('.');
  if (dot == std::string_view::npos) return true;
  const std::string suffix = api::lower_case(spelling.substr(dot + 1));
  const std::string_view group = api::group_of(api_version);
  return suffix == group || suffix == fmt::format("{}.{}", api_version.substr(api_version.find('/') + 1), group);
}

std::optional<api::ApiResource> first_for(std::string_view spelling, const std::vector<api::ApiResource>& resources) {
  const auto found =
      std::ranges::find_if(resources, [&](const api::ApiResource& each) { return answers_to(each, spelling); });
  return found == resources.end() ? std::nullopt : std::optional(*found);
}

}  // namespace

bool answers_to(const api::ApiResource& resource, std::string_view spelling) {
  if (!may_be_in(spelling, resource.api_version)) return false;
  const std::string word = api::lower_case(spelling.substr(0, spelling.find('.')));
  return word == resource.plural || word == api::lower_case(resource.name) ||
         std::ranges::count(resource.short_names, word) > 0;
}

std::vector<api::ApiResource> known_resources(const config::Configuration& config) {
  std::vector<api::ApiResource> resources{resource_of(api::Workload::kind), resource_of(api::Pod::kind)};
  for (const api::JobKind* kind : config::described_kinds(config)) resources.push_back(resource_of(kind->kind()));
  for (const api::ParentType* type : api::parent_type::all) resources.push_back(resource_of(type->kind));
  return resources;
}

std::optional<api::ApiResource> find_resource(std::string_view spelling, const config::Configuration& config,
                                              const api::ClusterReader& reader) {
  return first_for(spelling, known_resources(config)).or_else([&] {
    return first_for(spelling, reader.discover(std::bind_front(may_be_in, spelling)));
  });
}

std::optional<Target> parse_target(std::span<const std::string> words) {
  if (words.empty() || words.size() > 2) return std::nullopt;
  const std::string both = words.size() == 1 ? words[0] : words[0] + "/" + words[1];
  if (std::ranges::count(both, '/') != 1 || both.starts_with('/') || both.ends_with('/')) return std::nullopt;
  // In a path, these would name something else.
  if (both.ends_with("/.") || both.ends_with("/..")) return std::nullopt;
  return Target{both.substr(0, both.find('/')), both.substr(both.find('/') + 1)};
}

}  // namespace berth::inspect
