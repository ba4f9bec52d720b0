#include "lifecycle/podgroup/group_draft.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kueue/encode.h"

namespace berth::lifecycle {

namespace {

using nlohmann::json;

bool bears_on_placement(std::string_view annotation) {
  return annotation.starts_with("kueue.x-k8s.io/podset-") || annotation == api::topology_key::index_offset ||
         annotation == api::annotation::prefix.str();
}

template <typename Visit>
void for_each_in(json& object, const char* list, Visit visit) {
  if (const auto found = object.find(list); found != object.end()) std::ranges::for_each(*found, visit);
}

// Replaces each PersistentVolumeClaim that not all pods share with an emptyDir, which keeps the mounts valid.
void drop_unshared_claims(json& spec, const std::vector<Name>& shared) {
  for_each_in(spec, "volumes", [&](json& volume) {
    if (!volume.contains("persistentVolumeClaim")) return;
    if (std::ranges::count(shared, Name(volume["persistentVolumeClaim"].value("claimName", ""))) > 0) return;
    volume = {{"name", volume["name"]}, {"emptyDir", json::object()}};
  });
}

void drop_own_gates(json& spec) {
  json others = json::array();
  for_each_in(spec, "schedulingGates", [&](json& gate) {
    const Name name = gate.value("name", "");
    if (name != api::admission_gate && name != api::topology_gate) others.push_back(gate);
  });
  spec.erase("schedulingGates");
  if (!others.empty()) spec["schedulingGates"] = std::move(others);
}

json template_of(const DesiredWorkload::DesiredPodSet& pod_set, Json model) {
  json pod{{"metadata", {{"labels", pod_set.labels}}}, {"spec", json::parse(model["spec"].dump())}};
  for (const Json note : model["metadata"]["annotations"].members()) {
    if (bears_on_placement(note.key())) pod["metadata"]["annotations"][note.key()] = note.text();
  }

  drop_unshared_claims(pod["spec"], pod_set.claims);
  drop_own_gates(pod["spec"]);
  return pod;
}

// Turns a StatefulSet's volumeClaimTemplates into ephemeral volumes, which likewise give each pod a claim of its own.
void add_claim_templates(json& spec, Json stateful_set) {
  const std::int32_t first = stateful_set["spec"]["ordinals"]["start"].int32();
  for (const Json claim : stateful_set["spec"]["volumeClaimTemplates"].items()) {
    const std::string_view name = claim["metadata"]["name"].text();
    api::Labels notes = api::decode_labels(claim["metadata"]["annotations"]);
    notes[api::annotation::first_claim] = fmt::format("{}-{}-{}", name, stateful_set["metadata"]["name"].text(), first);
    json volumes = json::array();
    for_each_in(spec, "volumes", [&](json& volume) {
      if (volume.value("name", "") != name) volumes.push_back(volume);
    });
    const json claim_template{{"metadata", {{"annotations", notes}}}, {"spec", json::parse(claim["spec"].dump())}};
    volumes.push_back({{"name", name}, {"ephemeral", {{"volumeClaimTemplate", claim_template}}}});
    spec["volumes"] = std::move(volumes);
  }
}

void mark_as_group(json& metadata, const GroupInputs& group, const DesiredWorkload& desired) {
  json& notes = metadata["annotations"];
  notes[api::annotation::is_group_workload.str()] = "true";
  if (group.kind == GroupKind::Plain) {
    metadata["ownerReferences"] = references_to(desired.pods);
    metadata["labels"].erase(api::label::job_uid.str());
    return;
  }
  const api::PodParent& parent = *group.parent;
  metadata["ownerReferences"] = json::array({api::owner_reference(parent.ref(), false)});
  notes[api::annotation::parent_type.str()] = parent.type->annotation();
  notes[api::annotation::parent_name.str()] = parent.meta.key.name;
  if (parent.type == &api::parent_type::leader_worker_set) {
    notes[api::annotation::group_index.str()] = std::to_string(group.index);
  }
}

}  // namespace

json references_to(std::span<const GatedPodPtr> pods) {
  json owners = json::array();
  for (const GatedPodPtr& pod : pods) owners.push_back(api::owner_reference(api::ref_of(*pod), false));
  return owners;
}

Drafts draft_from_pods(const DesiredWorkload& desired, std::span<const std::string> models) {
  Drafts drafts;
  JsonParser parser;
  for (std::size_t i = 0; i < models.size(); ++i) {
    const DesiredWorkload::DesiredPodSet& pod_set = desired.pod_sets[i];
    const Json model = parser.parse(models[i]);
    drafts.pod_sets.push_back({.name = pod_set.name,
                               .count = pod_set.count,
                               .pod_template = api::to_body(template_of(pod_set, model)),
                               .ranks = {.pod_index_label = api::label::group_pod_index}});
    for (const auto& [key, value] : annotations_passed_on(model)) drafts.annotations[key] = value;
  }
  return drafts;
}

Drafts draft_from_parent(const api::PodParent& parent, std::int32_t index, std::string_view manifest) {
  const api::ParentType& type = *parent.type;
  JsonParser parser;
  const Json object = parser.parse(manifest);
  Drafts drafts{.annotations = annotations_passed_on(object)};
  for (const api::ParentTemplate& each : api::templates_of(type, object)) {
    json pod = json::parse(each.json.dump());
    PodSetDraft draft{.name = each.pod_set, .count = each.count, .marks = parent.marks(index, each.pod_set)};
    if (each.pod_set != api::pod_set_name::leader) draft.ranks.pod_index_label = type.index_label;
    // The leader is pod 0.
    if (each.pod_set == api::pod_set_name::worker)
      pod["metadata"]["annotations"][api::topology_key::index_offset] = "1";
    if (&type == &api::parent_type::stateful_set) add_claim_templates(pod["spec"], object);
    draft.pod_template = api::to_body(pod);
    drafts.pod_sets.push_back(std::move(draft));
  }
  return drafts;
}

json build_workload(const GroupInputs& group, const group_action::CreateGroupWorkload& create, Drafts drafts) {
  const DesiredWorkload& desired = create.desired;
  const api::ObjectRef owner = group.kind == GroupKind::Set ? group.parent->ref() : api::ref_of(*desired.pods.front());
  const api::ObjectMeta job{.key = owner.key, .uid = owner.uid, .labels = desired.labels};
  if (!desired.gated_by.empty()) drafts.annotations[api::annotation::admission_gated_by] = desired.gated_by;
  json workload = encode_workload(
      {group.workload_name, owner.kind, job, std::move(drafts.pod_sets), create.priority, drafts.annotations},
      group.config);
  if (group.kind != GroupKind::Lone) mark_as_group(workload["metadata"], group, desired);
  return workload;
}

}  // namespace berth::lifecycle
