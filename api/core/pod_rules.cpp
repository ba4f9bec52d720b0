#include "api/core/pod_rules.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/keys.h"

namespace berth::api {
namespace {

using Role = AffinityTerm::Role;

constexpr std::string_view required_field = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view preferred_field = "preferredDuringSchedulingIgnoredDuringExecution";
constexpr std::size_t most_prefix_segments = 32;
constexpr std::int32_t heaviest_preference = 100;

std::int32_t decode_weight(Json json) {
  const std::int32_t weight = json.int32();
  if (weight < 0 || weight > heaviest_preference) json.reject("must be between 1 and 100");
  return weight;
}

PreferredNodes decode_preferred_nodes(Json json) {
  return {decode_weight(json["weight"]), decode_node_selector_term(json["preference"])};
}

Name decode_topology_key(Json json) {
  if (json.text().empty()) json.reject("must not be empty");
  return json.name();
}

AffinityTerm decode_term(Json json, Role role, std::int32_t weight) {
  return {.role = role,
          .weight = weight,
          .topology_key = decode_topology_key(json["topologyKey"]),
          .selector = decode_selector(json["labelSelector"]),
          .namespaces = json["namespaces"].names(),
          .namespace_selector = decode_selector(json["namespaceSelector"]),
          .match_label_keys = json["matchLabelKeys"].names(),
          .mismatch_label_keys = json["mismatchLabelKeys"].names()};
}

void add_terms(Json json, Role role, std::vector<AffinityTerm>& terms) {
  for (const Json term : json[required_field].items()) terms.push_back(decode_term(term, role, 0));
  for (const Json preference : json[preferred_field].items()) {
    const std::int32_t weight = decode_weight(preference["weight"]);
    terms.push_back(decode_term(preference["podAffinityTerm"], Role::Prefers, role == Role::Repels ? -weight : weight));
  }
}

SpreadConstraint decode_spread(Json json) {
  SpreadConstraint constraint{.required = json["whenUnsatisfiable"].text() != "ScheduleAnyway",
                              .topology_key = decode_topology_key(json["topologyKey"]),
                              .max_skew = json["maxSkew"].int32(),
                              .min_domains = json["minDomains"].int32(1),
                              .honor_node_affinity = json["nodeAffinityPolicy"].text() != "Ignore",
                              .honor_taints = json["nodeTaintsPolicy"].text() == "Honor",
                              .selector = decode_selector(json["labelSelector"]),
                              .match_label_keys = json["matchLabelKeys"].names()};
  if (constraint.max_skew < 1) json["maxSkew"].reject("must be at least 1");
  return constraint;
}

void add_ports(Json container, bool host_network, std::vector<HostPort>& ports) {
  for (const Json json : container["ports"].items()) {
    std::int32_t port = json["hostPort"].int32();
    // The API server does the same to a pod, but not to a template.
    if (port == 0 && host_network) port = json["containerPort"].int32();
    if (port <= 0) continue;
    const std::string_view address = json["hostIP"].text();
    const std::string_view protocol = json["protocol"].text();
    ports.push_back({address == "0.0.0.0" ? "" : address, protocol.empty() ? "TCP" : protocol, port});
  }
}

std::vector<HostPort> decode_ports(Json spec) {
  std::vector<HostPort> ports;
  const bool host_network = spec["hostNetwork"].boolean();
  for (const Json container : spec["initContainers"].items()) {
    if (container["restartPolicy"].text() == "Always") add_ports(container, host_network, ports);
  }
  for (const Json container : spec["containers"].items()) add_ports(container, host_network, ports);
  return ports;
}

// Most volumes, such as the service account's token, have no bearing on placement, and are not hashed.
void add_volume(Json json, PodRules& rules) {
  if (const Json claim = json["persistentVolumeClaim"]) {
    rules.claims.push_back({.name = claim["claimName"].name()});
  } else if (const Json ephemeral = json["ephemeral"]) {
    const Json claim_template = ephemeral["volumeClaimTemplate"];
    rules.claims.push_back({json["name"].name(), decode_claim_spec(claim_template),
                            claim_template["metadata"]["annotations"][annotation::first_claim.str()].name()});
  } else if (auto disk = decode_disk(json)) {
    rules.disks.push_back(*std::move(disk));
  } else {
    return;
  }
  rules.hash = mix_hash(rules.hash, json.hash());
}

// Each hash covers the one before it, so it stands for the whole run of segments.
std::vector<std::size_t> chain_segments(std::string_view path) {
  std::vector<std::size_t> chain;
  while (!path.empty() && chain.size() <= most_prefix_segments) {
    const std::string_view segment = path.substr(0, path.find('/'));
    path.remove_prefix(std::min(path.size(), segment.size() + 1));
    if (segment.empty()) continue;
    chain.push_back(mix_hash(chain.empty() ? 0 : chain.back(), std::hash<std::string_view>{}(segment)));
  }
  return chain;
}

void set_prefix(Json json, PodRules& rules) {
  if (!json) return;
  rules.prefix = chain_segments(json.text());
  if (!rules.prefix.empty() && rules.prefix.size() <= most_prefix_segments) return;
  rules.prefix.clear();
  rules.prefix_problem = fmt::format("The annotation {} is ignored: it must have 1 to {} segments, separated by /",
                                     annotation::prefix.str(), most_prefix_segments);
}

bool is_empty(const PodRules& rules) {
  return !rules.node_affinity && rules.preferred_nodes.empty() && rules.affinity.empty() && rules.spread.empty() &&
         rules.ports.empty() && rules.claims.empty() && rules.disks.empty() && rules.prefix.empty() &&
         rules.prefix_problem.empty() && rules.pod_group.empty() && rules.features == 0 &&
         rules.resource_claims.empty() && !rules.workload_ref;
}

}  // namespace

bool HostPort::clashes_with(const HostPort& other) const {
  return port == other.port && protocol == other.protocol &&
         (address.empty() || other.address.empty() || address == other.address);
}

std::optional<PodRules> decode_pod_rules(Json pod, bool bound) {
  const Json spec = pod["spec"];
  const Json affinity = spec["affinity"];
  const Json spread = spec["topologySpreadConstraints"];
  const Json prefix = pod["metadata"]["annotations"][annotation::prefix.str()];

  PodRules rules{.ports = decode_ports(spec),
                 .resource_claims = decode_pod_resource_claims(pod),
                 .pod_group = spec["schedulingGroup"]["podGroupName"].name()};
  add_terms(affinity["podAffinity"], Role::Attracts, rules.affinity);
  add_terms(affinity["podAntiAffinity"], Role::Repels, rules.affinity);
  for (const Json volume : spec["volumes"].items()) add_volume(volume, rules);
  set_prefix(prefix, rules);
  if (!bound) {
    rules.node_affinity = decode_node_selector(affinity["nodeAffinity"][required_field]);
    rules.preferred_nodes = affinity["nodeAffinity"][preferred_field].list(decode_preferred_nodes);
    rules.spread = spread.list(decode_spread);
    rules.features = features_needed_by(spec);
    rules.workload_ref = static_cast<bool>(spec["workloadRef"]);
  }
  if (is_empty(rules)) return std::nullopt;

  for (const Json part : {affinity, spread, prefix}) rules.hash = mix_hash(rules.hash, part.hash());
  for (const HostPort& port : rules.ports) {
    rules.hash = mix_hash(mix_hash(mix_hash(rules.hash, port.address.hash()), port.protocol.hash()), port.port);
  }
  rules.hash = mix_hash(mix_hash(rules.hash, rules.pod_group.hash()), rules.features);
  rules.hash = mix_hash(mix_hash(rules.hash, spec["resourceClaims"].hash()), rules.workload_ref ? 1 : 0);
  return rules;
}

}  // namespace berth::api
