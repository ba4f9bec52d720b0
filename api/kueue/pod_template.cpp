#include "api/kueue/pod_template.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "api/keys.h"

namespace berth::api {
namespace {

void merge_into(Labels& into, const Labels& from, std::optional<Name>& conflict) {
  for (const auto& [key, value] : from) {
    const Name* present = into.find(key);
    if (present == nullptr) {
      into[key] = value;
    } else if (*present != value && !conflict) {
      conflict = key;
    }
  }
}

template <typename Item>
void append_new(std::vector<Item>& into, const std::vector<Item>& from) {
  for (const Item& item : from) {
    if (std::ranges::find(into, item) == into.end()) into.push_back(item);
  }
}

std::size_t node_selection_hash(Json spec) {
  std::size_t hash = 0;
  for (const Json part : {spec["nodeSelector"], spec["affinity"]}) {
    hash = mix_hash(hash, part.size() == 0 ? 0 : part.hash());
  }
  // By meaning, since a custom resource keeps `value: ""` until a stop writes the list back without it.
  for (const Toleration& each : spec["tolerations"].list(decode_toleration)) {
    for (const Name& text : {each.key, each.op, each.value}) hash = mix_hash(hash, text.hash());
    hash = mix_hash(mix_hash(hash, static_cast<std::size_t>(each.effect)), each.seconds.value_or(-1));
  }
  return hash;
}

// Mixes in the members of an object, in any order, but for those whose key starts with one of `skipped`.
std::size_t mix_members(std::size_t hash, Json object, std::initializer_list<std::string_view> skipped) {
  std::size_t sum = 0;
  for (const Json member : object.members()) {
    if (std::ranges::none_of(skipped, [&](std::string_view prefix) { return member.key().starts_with(prefix); }))
      sum += mix_hash(std::hash<std::string_view>{}(member.key()), member.hash());
  }
  return mix_hash(hash, sum);
}

std::size_t preview_hash(Json json) {
  std::size_t hash = mix_members(json["metadata"]["annotations"].hash(), json["metadata"]["labels"],
                                 {"job-name", "batch.kubernetes.io/", "jobset.sigs.k8s.io/",
                                  "leaderworkerset.sigs.k8s.io/", "training.kubeflow.org/", "ray.io/"});
  hash = mix_members(hash, json["spec"], {"containers", "initContainers", "subdomain"});
  for (const Json containers : {json["spec"]["initContainers"], json["spec"]["containers"]}) {
    hash = mix_hash(hash, containers.size());
    for (const Json container : containers.items()) hash = mix_members(hash, container, {"args", "command", "env"});
  }
  return hash;
}

PodTemplate decode_or_throw(Json json) {
  const Json spec = json["spec"];
  PodTemplate decoded{
      .info = {.labels = decode_labels(json["metadata"]["labels"]),
               .annotations = decode_labels(json["metadata"]["annotations"]),
               .node_selector = decode_labels(spec["nodeSelector"]),
               .tolerations = spec["tolerations"].list(decode_toleration),
               .scheduling_gates = spec["schedulingGates"].list([](Json gate) { return gate["name"].name(); })},
      .resources = decode_pod_resources(spec),
      .node_selection_hash = node_selection_hash(spec),
      .preview_hash = preview_hash(json),
      .priority_class = spec["priorityClassName"].name(),
      .runtime_class = spec["runtimeClassName"].name()};
  for (const Json containers : {spec["initContainers"], spec["containers"]}) {
    for (const Json container : containers.items()) decoded.images.push_back(container["image"].name());
  }
  return decoded;
}

}  // namespace

std::optional<Name> PodSetInfo::merge(const PodSetInfo& other) {
  std::optional<Name> conflict;
  merge_into(labels, other.labels, conflict);
  merge_into(annotations, other.annotations, conflict);
  merge_into(node_selector, other.node_selector, conflict);
  append_new(tolerations, other.tolerations);
  append_new(scheduling_gates, other.scheduling_gates);
  return conflict;
}

bool OperatorMarks::are_in(const PodSetInfo& pod) const {
  return std::ranges::includes(pod.labels, labels) && std::ranges::includes(pod.annotations, annotations);
}

PodTemplate PodTemplate::decode(Json json) {
  PodTemplate decoded;
  try {
    decoded = decode_or_throw(json);
    decoded.pod = Pod::from_template(json);
  } catch (const DecodeError& error) {
    decoded.problem = error.what();
  }
  return decoded;
}

bool PodTemplate::selects_pods() const {
  const std::array exclusive{&annotation::job_set_exclusive, &annotation::lws_exclusive,
                             &annotation::lws_subgroup_exclusive};
  return !pod.rules().affinity.empty() || !pod.rules().spread.empty() ||
         std::ranges::any_of(exclusive, [&](const Name* key) { return info.annotations.contains(*key); });
}

bool PodTemplate::runs_the_same(const PodTemplate& other) const {
  // A container that an operator adds is listed without its image.
  const auto agree = [](const Name& one, const Name& another) {
    return one == another || one.empty() || another.empty();
  };
  return std::ranges::equal(images, other.images, agree) && resources == other.resources &&
         pod.rules().resource_claims == other.pod.rules().resource_claims;
}

}  // namespace berth::api
