#include "api/core/pod.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "api/keys.h"

namespace berth::api {
namespace {

Json find_condition(Json status, std::string_view type) {
  for (const Json condition : status["conditions"].items()) {
    if (condition["type"].text() == type) return condition;
  }
  return {};
}

void raise(Quantities& requests, Json other) {
  for (const Json amount : other.members()) {
    Quantity& highest = requests[amount.key()];
    highest = std::max(highest, amount.quantity());
  }
}

// While a container or a whole pod is being resized, it takes the most of what it wants, has been granted and still
// has.
void apply_resizes(Json status, PodResources& resources) {
  const bool infeasible = find_condition(status, "PodResizePending")["reason"].text() == "Infeasible";
  const auto follow = [&](Json state, Quantities& requests) {
    if (!state["resources"]) return;
    if (infeasible) requests = {};
    raise(requests, state["resources"]["requests"]);
    raise(requests, state["allocatedResources"]);
  };
  for (const std::string_view list : {"containerStatuses", "initContainerStatuses"}) {
    for (const Json state : status[list].items()) {
      const auto container = std::ranges::find(resources.containers, state["name"].name(), &ContainerResources::name);
      if (container != resources.containers.end()) follow(state, container->resources.requests);
    }
  }
  // The status lists every resource, but the containers have told of those that the pod does not ask for as a whole.
  Quantities whole = resources.pod_level.requests;
  if (!whole.empty()) follow(status, whole);
  for (const auto& [name, quantity] : whole) {
    if (resources.pod_level.requests.contains(name)) resources.pod_level.requests[name] = quantity;
  }
}

// A DRA driver may hand out the node's own CPUs and memory, which no container's requests show.
void add_claimed_resources(Json status, PodResources& resources) {
  for (const Json claim : status["nodeAllocatableResourceClaimStatuses"].items()) {
    const auto add = [&](Json entry, std::string_view field) {
      const Name name = entry["name"].name();
      if (!resources.pod_level.requests.contains(name)) resources.overhead[name] += entry[field].quantity();
    };
    for (const Json mapped : claim["mapping"].items()) add(mapped, "quantity");
    for (const Json overhead : claim["overhead"].items()) {
      add(overhead, "perPod");
      for (std::size_t i = 0; i < claim["containers"].size(); ++i) add(overhead, "perContainer");
    }
  }
}

bool is_best_effort(const PodResources& pod) {
  const auto asks = [](const ResourceRequirements& asked) {
    return std::ranges::any_of(std::array{&resource::cpu, &resource::memory}, [&](const Name* name) {
      return std::max(asked.requests.get(*name), asked.limits.get(*name)) > Quantity{};
    });
  };
  return !asks(pod.pod_level) && std::ranges::none_of(pod.containers, asks, &ContainerResources::resources);
}

bool reaches_other_namespaces(const AffinityTerm& term) { return !term.namespaces.empty() || term.namespace_selector; }

PodLimits::Stated stated_by_all(const PodResources& pod, Quantities ResourceRequirements::* side) {
  PodLimits::Stated stated;
  for (const ContainerResources& container : pod.containers) {
    stated.cpu &= (container.resources.*side).contains(resource::cpu);
    stated.memory &= (container.resources.*side).contains(resource::memory);
  }
  return stated;
}

PodLimits limits_of(const PodResources& pod) {
  const Quantities peak = containers_peak(pod, &ResourceRequirements::limits);
  const auto limit = [&](const Name& name) {
    const Quantity* stated = pod.pod_level.limits.contains(name) ? pod.pod_level.limits.find(name) : peak.find(name);
    if (stated == nullptr) return Amount{0};
    Quantity total = *stated;
    total += pod.overhead.get(name);
    return std::max<Amount>(0, to_amount(name, total));
  };
  PodLimits limits{limit(resource::cpu), limit(resource::memory), limit(resource::ephemeral_storage), {}, {}};
  // A pod that states its resources as a whole owes nothing for its containers.
  if (pod.pod_level != ResourceRequirements{}) return limits;
  limits.requested = stated_by_all(pod, &ResourceRequirements::requests);
  limits.limited = stated_by_all(pod, &ResourceRequirements::limits);
  return limits;
}

Resources requests_with_defaults(PodResources pod) {
  for (ContainerResources& container : pod.containers) {
    Quantities& requests = container.resources.requests;
    if (!requests.contains(resource::cpu)) requests[resource::cpu] = Quantity::from_millis(100);
    if (!requests.contains(resource::memory)) requests[resource::memory] = Quantity::from_units(200U << 20U);
  }
  return to_resources(total_requests(pod));
}

// As a node reports it.
Name decode_image(Json container) {
  const std::string_view image = container["image"].text();
  const bool tagged = image.substr(image.rfind('/') + 1).contains(':');
  return tagged ? Name(image) : Name(fmt::format("{}:latest", image));
}

Lifetime decode_lifetime(Json spec) {
  const std::string_view policy = spec["restartPolicy"].text();
  if (spec["activeDeadlineSeconds"]) return Lifetime::Finite;
  if (policy.empty()) return Lifetime::Unstated;
  return policy == "Always" ? Lifetime::Endless : Lifetime::Finite;
}

void decode_identity(Json json, Pod& pod) {
  const Json spec = json["spec"];
  pod.node_name = spec["nodeName"].name();
  pod.scheduler_name = spec["schedulerName"].name();
  pod.workload = workload_named_by(json);
  pod.is_elastic = !pod.workload.empty() && json["metadata"]["annotations"][annotation::slice_name.str()];
  pod.pod_set = json["metadata"]["labels"][label::pod_set.str()].name();
  pod.priority = spec["priority"].int32();
  pod.gated = spec["schedulingGates"].size() > 0;
  for (const Json gate : spec["schedulingGates"].items())
    pod.awaits_a_place |= gate["name"].text() == elastic_gate.str();
  if (spec["schedulingGates"].size() == 1 && !pod.workload.empty()) {
    pod.awaits_ungating = (*spec["schedulingGates"].items())["name"].text() == topology_gate.str();
  }
  if (!pod.gated && !pod.workload.empty())
    pod.ungated_to = json["metadata"]["annotations"][ungated_to_annotation.str()].name();
  pod.may_preempt = spec["preemptionPolicy"].text() != "Never";
  pod.lifetime = decode_lifetime(spec);
  pod.scopes.priority_class = spec["priorityClassName"].name();
  pod.scopes.terminating = static_cast<bool>(spec["activeDeadlineSeconds"]);
}

void decode_status(Json status, Pod& pod) {
  pod.started = status["startTime"].time().value_or(Time::max());
  const Json disruption = find_condition(status, "DisruptionTarget");
  pod.preempted = disruption["status"].text() == "True" && disruption["reason"].text() == "PreemptionByScheduler";
  if (!pod.node_name.empty()) return;
  const Json scheduled = find_condition(status, "PodScheduled");
  pod.nominated_node = status["nominatedNodeName"].name();
  pod.waiting_reason = scheduled["reason"].name();
  pod.waiting_message = scheduled["message"].name();
}

void decode_needs(Json json, bool bound, Pod& pod) {
  const Json spec = json["spec"];
  PodResources resources = decode_pod_resources(spec);
  if (bound) {
    apply_resizes(json["status"], resources);
    add_claimed_resources(json["status"], resources);
  }
  pod.set_resources(resources);
  if (auto rules = decode_pod_rules(json, bound)) pod.rare = std::make_shared<const PodRules>(*std::move(rules));
  pod.scopes.cross_namespace_affinity = std::ranges::any_of(pod.rules().affinity, reaches_other_namespaces);
  if (bound) return;
  if (!pod.is_template()) pod.extended_requests = extended_requests_of(resources);
  pod.node_selector = decode_labels(spec["nodeSelector"]);
  pod.tolerations = spec["tolerations"].list(decode_toleration);
  pod.images = spec["containers"].list(decode_image);
  for (const Json container : spec["initContainers"].items()) pod.images.push_back(decode_image(container));
}

// Applying them again would be wrong once the pod's labels have changed.
void drop_label_keys(Pod& pod) {
  const auto has_keys = [](const AffinityTerm& term) {
    return !term.match_label_keys.empty() || !term.mismatch_label_keys.empty();
  };
  if (std::ranges::none_of(pod.rules().affinity, has_keys)) return;
  PodRules rules = pod.rules();
  for (AffinityTerm& term : rules.affinity) term.match_label_keys = term.mismatch_label_keys = {};
  pod.rare = std::make_shared<const PodRules>(std::move(rules));
}

}  // namespace

Name workload_named_by(Json pod) {
  const Json annotations = pod["metadata"]["annotations"];
  const Json workload = annotations[annotation::workload.str()];
  return workload ? annotations[annotation::slice_name.str()].text(workload.text()) : "";
}

Pod Pod::decode(Json json) {
  const Json meta = json["metadata"];
  Pod pod;
  try {
    decode_identity(json, pod);
    pod.meta = decode_meta(json);
    decode_status(json["status"], pod);
    decode_needs(json, !pod.node_name.empty(), pod);
    drop_label_keys(pod);
  } catch (const DecodeError& error) {
    pod.meta.key = {meta["namespace"].name(), meta["name"].name()};
    pod.meta.uid = meta["uid"].name();
    pod.meta.resource_version = meta["resourceVersion"].string();
    pod.problem = error.what();
  }
  return pod;
}

Pod Pod::from_template(Json json) {
  Pod pod;
  decode_identity(json, pod);
  pod.meta.labels = decode_labels(json["metadata"]["labels"]);
  decode_needs(json, false, pod);
  return pod;
}

void Pod::set_resources(const PodResources& resources) {
  requests = to_resources(total_requests(resources));
  // A negative request in a template must not add room to a node.
  for (const auto& [name, amount] : requests) {
    if (amount < 0) requests[name] = 0;
  }
  limits = limits_of(resources);
  scopes.best_effort = is_best_effort(resources);
  const bool complete = stated_by_all(resources, &ResourceRequirements::requests) == PodLimits::Stated{};
  const Resources scored = complete ? requests : requests_with_defaults(resources);
  scored_cpu = std::max<Amount>(0, scored.get(resource::cpu));
  scored_memory = std::max<Amount>(0, scored.get(resource::memory));
}

const NodeSelector* Pod::required_node_affinity() const {
  const auto& affinity = rules().node_affinity;
  return affinity ? &*affinity : nullptr;
}

bool Pod::lacks_a_claim_template() const {
  return std::ranges::any_of(rules().resource_claims,
                             [](const PodResourceClaim& each) { return !each.template_name.empty() && !each.spec; });
}

Name Pod::claim_name(const ClaimedVolume& volume) const {
  if (!volume.ephemeral) return volume.name;
  return is_template() ? Name() : Name(fmt::format("{}-{}", meta.key.name.str(), volume.name.str()));
}

}  // namespace berth::api
