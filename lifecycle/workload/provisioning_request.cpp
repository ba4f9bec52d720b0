#include "lifecycle/workload/provisioning_request.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kueue/encode.h"
#include "lifecycle/workload/dry_run_pod.h"

namespace berth::lifecycle {
namespace {

using nlohmann::json;
using MergePolicy = api::ProvisioningRequestConfig::MergePolicy;

// The pod sets that share one PodTemplate.
struct MergedPods {
  Name name;
  json pod;
  json likeness;
  std::int64_t count = 0;
};

// The API server does this to a pod, but not to a template.
void take_requests_from_limits(json& holder) {
  const json limits = holder.value("/resources/limits"_json_pointer, json::object());
  for (const auto& [resource, amount] : limits.items()) holder["resources"]["requests"].emplace(resource, amount);
}

json template_to_order(Json written, const api::PodSet& pod_set, const NameMap<Name>& flavors,
                       const cache::QueueCatalog& catalog) {
  if (!written["spec"] || !pod_set.pod_template->problem.empty()) written.reject("is not a pod template");
  api::PodSetInfo info = pod_set.pod_template->info;
  for (const auto& [resource, name] : flavors) {
    if (const api::ResourceFlavor* flavor = catalog.flavors.named(name))
      info.merge({.node_selector = flavor->spec.node_labels, .tolerations = flavor->spec.tolerations});
  }
  json spec = json::parse(written["spec"].dump());
  spec["nodeSelector"] = info.node_selector;
  spec["tolerations"] = info.tolerations;
  // An autoscaler finds no node for a pod that is gated.
  spec.erase("schedulingGates");
  fill_in_images(spec);
  for (const char* list : {"initContainers", "containers"}) {
    if (spec.contains(list)) std::ranges::for_each(spec[list], take_requests_from_limits);
  }
  return {{"metadata", {{"labels", info.labels}, {"annotations", info.annotations}}}, {"spec", std::move(spec)}};
}

// Null for pods that are merged with no others. Labels do not count, since operators give each pod set its own.
json likeness_of(const json& spec, MergePolicy policy) {
  if (policy == MergePolicy::None) return nullptr;
  if (policy == MergePolicy::IdenticalPodTemplates) return spec;
  json needs;
  for (const char* field : {"resources", "nodeSelector", "tolerations", "affinity", "resourceClaims"})
    needs[field] = spec.value(field, json());
  for (const char* list : {"initContainers", "containers"}) {
    for (const json& container : spec.value(list, json::array()))
      needs[list].push_back(container.value("/resources/requests"_json_pointer, json()));
  }
  return needs;
}

std::vector<MergedPods> merged_pods(const RequestDraft& draft, const api::Workload& workload, Json stored,
                                    const cache::QueueCatalog& catalog) {
  const std::vector<Json> templates = stored["spec"]["podSets"].list([](Json each) { return each["template"]; });
  if (templates.size() != workload.pod_sets.size()) stored["spec"].reject("has changed");
  std::vector<MergedPods> merged;
  for (const RequestDraft::PodSet& asked : draft.pod_sets) {
    const api::PodSet& pod_set = workload.pod_sets[asked.index];
    json pod = template_to_order(templates[asked.index], pod_set, asked.flavors, catalog);
    json likeness = likeness_of(pod["spec"], draft.config->spec.merge_policy);
    const auto alike = likeness.is_null() ? merged.end() : std::ranges::find(merged, likeness, &MergedPods::likeness);
    if (alike != merged.end()) {
      alike->count += asked.count;
      continue;
    }
    const Name name = api::within_name_limit(fmt::format("ppt-{}-{}", draft.name.str(), pod_set.name.str()));
    merged.push_back({name, std::move(pod), std::move(likeness), asked.count});
  }
  return merged;
}

json object_of(const api::Kind& kind, const Name& name, const api::Workload& owner) {
  return {{"apiVersion", kind.api_version},
          {"kind", kind.name},
          {"metadata",
           {{"name", name},
            {"namespace", owner.meta.key.ns},
            {"labels", {{api::label::managed.str(), "true"}}},
            {"ownerReferences", json::array({api::owner_reference(api::ref_of(owner), true)})}}}};
}

}  // namespace

std::vector<json> build_request(const RequestDraft& draft, const api::Workload& workload, Json stored,
                                const cache::QueueCatalog& catalog) {
  json spec{{"provisioningClassName", draft.config->spec.class_name}};
  api::Labels parameters = draft.config->spec.parameters;
  std::vector<Name> overridden;
  for (const Json note : stored["metadata"]["annotations"].members()) {
    if (!note.key().starts_with(api::provisioning_parameter_prefix)) continue;
    overridden.emplace_back(note.key().substr(api::provisioning_parameter_prefix.size()));
    parameters[overridden.back()] = note.name();
  }
  if (!parameters.empty()) spec["parameters"] = parameters;

  std::vector<json> objects;
  try {
    for (MergedPods& pods : merged_pods(draft, workload, stored, catalog)) {
      spec["podSets"].push_back({{"podTemplateRef", {{"name", pods.name}}}, {"count", pods.count}});
      objects.emplace_back(object_of(api::pod_templates, pods.name, workload))["template"] = std::move(pods.pod);
    }
  } catch (const json::exception& error) {
    throw DecodeError(fmt::format("spec.podSets: {}", error.what()));
  }
  json& request = objects.emplace_back(object_of(api::ProvisioningRequest::kind, draft.name, workload));
  request["metadata"]["annotations"] = {{api::annotation::made_for.str(), draft.made_for},
                                        {api::annotation::own_parameters.str(), json(overridden).dump()}};
  request["spec"] = std::move(spec);
  return objects;
}

bool is_made_by(const api::ProvisioningRequestConfig& config, const api::ProvisioningRequest& request) {
  const auto is_in_use = [&](const api::Labels::Entry& parameter) {
    return request.parameters.get(parameter.first) == parameter.second ||
           request.own_parameters.str().contains(api::quote(parameter.first.str()));
  };
  return request.class_name == config.spec.class_name && std::ranges::all_of(config.spec.parameters, is_in_use);
}

}  // namespace berth::lifecycle
