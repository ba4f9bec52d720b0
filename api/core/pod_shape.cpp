#include "api/core/pod_shape.h"

#include <algorithm>
#include <tuple>

namespace berth::api {
namespace {

// Sorts the fields of a pod by what reads them. The bindings name every field, so that a new one does not compile until
// it has been considered here: a field that is left out by mistake would mean wrong placements, in silence.
auto shape_of(const Pod& pod) {
  const auto& [meta, scheduler_name, node_name, ungated_to, priority, gated, awaits_ungating, is_elastic,
               awaits_a_place, may_preempt, preempted, requests, node_selector, tolerations, rare, lifetime, limits,
               scopes, scored_cpu, scored_memory, images, extended_requests, workload, pod_set, problem, started,
               nominated_node, waiting_reason, waiting_message] = pod;
  const auto& [node_affinity, preferred_nodes, affinity, spread, ports, claims, disks, resource_claims, prefix,
               prefix_problem, pod_group, avoided_nodes, reservations, features, workload_ref, rules_hash] =
      pod.rules();
  const auto one_node = std::tie(scored_cpu, scored_memory, requests, node_name, node_selector, tolerations);
  static const ReservationRule unbound;
  const auto one_node_rules =
      std::tie(node_affinity, preferred_nodes, ports, features, avoided_nodes, reservations ? *reservations : unbound);
  // `rules_hash` covers all the rules, those for one node too.
  const auto whole_cluster = std::tie(meta.key.ns, problem, priority, may_preempt, rules_hash);
  const auto seldom_read = std::tie(meta.labels, images);
  return std::tuple(one_node, one_node_rules, whole_cluster, seldom_read);
}

template <typename Value>
void mix_into(std::size_t& hash, const Value& value) {
  if constexpr (std::is_same_v<Value, Name>) {
    hash = mix_hash(hash, value.hash());
  } else if constexpr (std::is_same_v<Value, Toleration>) {
    mix_into(hash, std::tie(value.key, value.op, value.value, value.effect));
  } else if constexpr (std::is_same_v<Value, Requirement>) {
    mix_into(hash, std::tie(value.key, value.op, value.values));
  } else if constexpr (std::is_same_v<Value, NodeSelectorTerm>) {
    mix_into(hash, std::tie(value.labels, value.fields));
  } else if constexpr (std::is_same_v<Value, HostPort>) {
    mix_into(hash, std::tie(value.address, value.protocol, value.port));
  } else if constexpr (std::is_scalar_v<Value>) {
    hash = mix_hash(hash, static_cast<std::size_t>(value));
  } else if constexpr (requires { value.size(); }) {
    mix_into(hash, value.size());
    for (const auto& each : value) mix_into(hash, each);
  } else {
    std::apply([&](const auto&... each) { (mix_into(hash, each), ...); }, value);
  }
}

}  // namespace

std::size_t fit_hash(const Pod& pod) {
  const auto [one_node, one_node_rules, whole_cluster, seldom_read] = shape_of(pod);
  std::size_t hash = 0;
  mix_into(hash, std::tie(one_node, whole_cluster));
  // An ephemeral volume's claim is the pod's own.
  if (std::ranges::any_of(pod.rules().claims, [](const ClaimedVolume& volume) { return volume.ephemeral.has_value(); }))
    mix_into(hash, pod.meta.uid);
  return hash;
}

std::size_t shape_hash(const Pod& pod) {
  const auto [one_node, one_node_rules, whole_cluster, seldom_read] = shape_of(pod);
  std::size_t hash = fit_hash(pod);
  mix_into(hash, seldom_read);
  return hash;
}

std::size_t node_choice_hash(const Pod& pod, const Labels& node_selector, std::span<const Toleration> tolerations) {
  const auto [one_node, one_node_rules, whole_cluster, seldom_read] = shape_of(pod);
  const auto& [scored_cpu, scored_memory, requests, node_name, own_selector, own_tolerations] = one_node;
  const auto& [node_affinity, preferred_nodes, ports, features, avoided_nodes, reservations] = one_node_rules;
  std::size_t hash = 0;
  mix_into(hash, std::tie(node_name, node_selector, tolerations, ports, features, avoided_nodes, reservations.off,
                          reservations.within));
  if (node_affinity) mix_into(hash, node_affinity->terms);
  return hash;
}

bool are_alike_on_one_node(const Pod& left, const Pod& right) {
  const auto on_one_node = [](const Pod& pod) {
    const auto [one_node, one_node_rules, whole_cluster, seldom_read] = shape_of(pod);
    return std::tuple_cat(one_node, one_node_rules);
  };
  return on_one_node(left) == on_one_node(right);
}

bool contradict(const Labels& left, const Labels& right) {
  return std::ranges::any_of(left, [&](const Labels::Entry& wanted) {
    const Name* value = right.find(wanted.first);
    return value != nullptr && *value != wanted.second;
  });
}

bool asks_for_more(const Pod& pod, const Pod& planned) {
  const PodRules& real = pod.rules();
  const PodRules& rules = planned.rules();
  const auto grew = [&](const Resources::Entry& request) {
    return request.second > planned.requests.get(request.first);
  };
  return std::ranges::any_of(pod.requests, grew) || !has_all(planned.node_selector, pod.node_selector) ||
         real.node_affinity != rules.node_affinity || real.ports != rules.ports ||
         real.affinity.size() > rules.affinity.size() || real.spread.size() > rules.spread.size() ||
         real.disks.size() > rules.disks.size() || real.features != rules.features;
}

std::vector<Toleration> further_tolerations(const Pod& pod, const Pod& planned) {
  std::vector<Toleration> further;
  for (const Toleration& each : pod.tolerations) {
    const bool is_a_default = each.seconds && each.key.str().starts_with("node.kubernetes.io/");
    if (!is_a_default && std::ranges::count(planned.tolerations, each) == 0) further.push_back(each);
  }
  return further;
}

Pod with_resource_claims(Pod pod, std::vector<PodResourceClaim> claims) {
  if (claims == pod.rules().resource_claims) return pod;
  PodRules rules = pod.rules();
  rules.resource_claims = std::move(claims);
  pod.rare = std::make_shared<const PodRules>(std::move(rules));
  return pod;
}

PodPtr obeying(const PodPtr& pod, const ReservationRule& rule) {
  if (rule.empty()) return pod;
  PodRules rules = pod->rules();
  rules.reservations = std::make_shared<const ReservationRule>(rule);
  mix_into(rules.hash, std::tie(rule.off, rule.within));
  auto bound = std::make_shared<Pod>(*pod);
  bound->rare = std::make_shared<const PodRules>(std::move(rules));
  return bound;
}

PodPtr avoiding(const PodPtr& pod, std::span<const Name> nodes) {
  if (nodes.empty()) return pod;
  PodRules rules = pod->rules();
  for (const Name& node : nodes) {
    rules.avoided_nodes.push_back(node);
    rules.hash = mix_hash(rules.hash, node.hash());
  }
  auto wary = std::make_shared<Pod>(*pod);
  wary->rare = std::make_shared<const PodRules>(std::move(rules));
  return wary;
}

}  // namespace berth::api
