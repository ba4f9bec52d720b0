#include "api/kueue/pod_parent.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/keys.h"
#include "api/kueue/workload.h"

namespace berth::api {
namespace {

// Each group is a Workload, so a slip of the finger must not flood the API server.
constexpr std::int32_t most_groups = 100'000;

template <typename Test>
const ParentType* find_type(Test test) {
  const auto found = std::ranges::find_if(parent_type::all, test);
  return found == parent_type::all.end() ? nullptr : *found;
}

std::int32_t read_count(Json count, std::string_view path, std::int32_t least) {
  if (count.int32(1) < least) throw DecodeError(fmt::format("{}: must be at least {}", path, least));
  return count.int32(1);
}

std::vector<ParentTemplate> group_templates(Json group) {
  constexpr std::string_view workers = "spec.leaderWorkerTemplate.workerTemplate";
  const std::int32_t size = read_count(group["size"], "spec.leaderWorkerTemplate.size", 1);
  if (!group["leaderTemplate"]) return {{workers, group["workerTemplate"], pod_set_name::main, size}};
  return {{"spec.leaderWorkerTemplate.leaderTemplate", group["leaderTemplate"], pod_set_name::leader, 1},
          {workers, group["workerTemplate"], pod_set_name::worker, size - 1}};
}

std::int32_t count_groups(const ParentType& type, Json spec) {
  if (&type != &parent_type::leader_worker_set) return 1;
  const std::int32_t groups = read_count(spec["replicas"], "spec.replicas", 0);
  if (groups > most_groups) throw DecodeError(fmt::format("spec.replicas: must be at most {}", most_groups));
  return groups;
}

PodParent::ParentPodSet decode_role(const ParentTemplate& found) {
  PodParent::ParentPodSet role{found.pod_set, found.count, shared_template(found.json)};
  if (!role.pod->problem.empty()) throw DecodeError(fmt::format("{}: {}", found.path, role.pod->problem.str()));
  return role;
}

Labels placement_of(Json set) {
  const Json notes = set["metadata"]["annotations"];
  const Json policy = set["spec"]["leaderWorkerTemplate"]["subGroupPolicy"];
  Labels placement;
  if (const Name level = notes[annotation::lws_exclusive.str()].name(); !level.empty())
    placement[annotation::lws_exclusive] = level;
  if (const Name level = notes[annotation::lws_subgroup_exclusive.str()].name(); !level.empty() && policy) {
    placement[annotation::lws_subgroup_exclusive] = level;
    placement[annotation::lws_subgroup_size] = std::to_string(policy["subGroupSize"].int32());
    placement[annotation::lws_subgroup_policy] = policy["subGroupPolicyType"].text("LeaderWorker");
  }
  return placement;
}

}  // namespace

std::string ParentType::annotation() const { return fmt::format("{}, Kind={}", kind.api_version, kind.name); }

const ParentType* parent_type::of_framework(std::string_view framework) {
  return find_type([&](const ParentType* type) { return type->framework == framework; });
}

const ParentType* parent_type::of_kind(std::string_view kind) {
  return find_type([&](const ParentType* type) { return type->kind.name == kind; });
}

const ParentType* parent_type::of_annotation(std::string_view annotation) {
  return find_type([&](const ParentType* type) { return type->annotation() == annotation; });
}

std::vector<ParentTemplate> templates_of(const ParentType& type, Json object) {
  const Json spec = object["spec"];
  std::vector<ParentTemplate> templates;
  if (&type == &parent_type::leader_worker_set) {
    templates = group_templates(spec["leaderWorkerTemplate"]);
  } else {
    templates = {
        {"spec.template", spec["template"], pod_set_name::main, read_count(spec["replicas"], "spec.replicas", 0)}};
  }
  for (const ParentTemplate& each : templates) {
    if (each.json["spec"]["containers"].size() > 0) continue;
    throw DecodeError(fmt::format("{}.spec.containers: is required", each.path));
  }
  return templates;
}

PodParent PodParent::decode(const ParentType& type, Json json) {
  PodParent parent{.type = &type,
                   .meta = decode_meta(json),
                   .gated_by = json["metadata"]["annotations"][annotation::admission_gated_by.str()].name()};
  try {
    const std::vector<ParentTemplate> templates = templates_of(type, json);
    parent.gated_for = templates.back().json["metadata"]["annotations"][annotation::suspending_parent.str()].string();
    if (&type == &parent_type::deployment) return parent;
    for (const ParentTemplate& each : templates) parent.roles.push_back(decode_role(each));
    parent.groups = count_groups(type, json["spec"]);
    if (&type == &parent_type::leader_worker_set) parent.placement = placement_of(json);
  } catch (const DecodeError& error) {
    parent.roles.clear();
    parent.problem = error.what();
  }
  return parent;
}

OperatorMarks PodParent::marks(std::int32_t index, const Name& pod_set) const {
  if (type != &parent_type::leader_worker_set) return {};
  Labels labels{{label::lws_name, meta.key.name}, {label::lws_group, std::to_string(index)}};
  if (pod_set == pod_set_name::leader) labels[type->index_label] = "0";
  return {std::move(labels), placement};
}

Name PodParent::workload_name(std::int32_t index) const {
  if (type != &parent_type::leader_worker_set) return workload_name_for(type->kind, meta);
  const ObjectKey group{.name = fmt::format("{}-{}", meta.key.name.str(), index)};
  return workload_name_for(type->kind, {.key = group, .uid = meta.uid});
}

}  // namespace berth::api
