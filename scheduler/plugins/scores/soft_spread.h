#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "scheduler/plugins/spread.h"

namespace berth::scheduler {

// The pod's ScheduleAnyway constraints. A pod without any constraints is spread from the other pods of its owner.
class SoftSpreadScore {
 public:
  static constexpr std::int64_t weight = 2;

  explicit SoftSpreadScore(const CycleState& cycle)
      : by_default_(cycle.pod.rules().spread.empty()),
        spreads_(by_default_ ? default_spreads(cycle) : spreads_of(cycle, false)) {}

  bool applies() const { return !spreads_.empty(); }
  bool is_ideal(const NodeInfo& node) const {
    return std::ranges::all_of(spreads_, [&](const Spread& spread) { return spread.around(node) <= spread.floor(); }) &&
           takes_part(node);
  }

  void score(FeasibleNodes nodes, Scores scores) const {
    std::vector<double> crowding(nodes.size());
    for (const Spread& spread : spreads_) add_crowding(spread, nodes, crowding);
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    std::int64_t most = 0;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (!takes_part(*nodes[i])) continue;
      scores[i] = std::llround(crowding[i]);
      least = std::min(least, scores[i]);
      most = std::max(most, scores[i]);
    }
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (takes_part(*nodes[i])) scores[i] = most == 0 ? full_score : full_score * (most + least - scores[i]) / most;
    }
  }

 private:
  static inline const std::array<Name, 3> labels_of_one_replica{
      "statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index", "controller-revision-hash"};

  static bool is_replica(const api::Pod& pod) {
    if (!pod.meta.controller) return false;
    const std::string_view kind = pod.meta.controller->kind.str();
    return kind == "ReplicaSet" || kind == "StatefulSet" || kind == "ReplicationController";
  }

  // The labels that the pod shares with its owner's other pods, and with those of its Services.
  static api::Labels default_selector_of(const CycleState& cycle) {
    const api::Pod& pod = cycle.pod;
    api::Labels shared;
    if (is_replica(pod)) {
      shared = pod.meta.labels;
      for (const Name& key : labels_of_one_replica) shared.erase(key);
    }
    for (const auto& [name, service] : cycle.nodes.catalog().all<api::Service>(pod.meta.key.ns)) {
      if (!api::has_all(pod.meta.labels, service->selector)) continue;
      for (const auto& [key, value] : service->selector) shared[key] = value;
    }
    return shared;
  }

  // kube-scheduler's default constraints. Workloads' pods get none, since they are packed.
  static std::vector<Spread> default_spreads(const CycleState& cycle) {
    if (cycle.pod.is_template() || !cycle.pod.workload.empty()) return {};
    api::LabelSelector selector;
    for (const auto& [key, value] : default_selector_of(cycle))
      selector.requirements.push_back({.key = key, .values = {value}});
    if (selector.requirements.empty()) return {};
    return {Spread(cycle, {.topology_key = api::label::hostname, .max_skew = 3, .selector = selector}, {}),
            Spread(cycle, {.topology_key = api::label::zone, .max_skew = 5, .selector = selector}, {})};
  }

  bool takes_part(const NodeInfo& node) const {
    return by_default_ ||
           std::ranges::all_of(spreads_, [&](const Spread& spread) { return node.domain(spread.key) != nullptr; });
  }

  // As in kube-scheduler, each pod counts for more when there are many domains to choose from.
  void add_crowding(const Spread& spread, FeasibleNodes nodes, std::vector<double>& crowding) const {
    std::vector<std::size_t> domains;
    for (const NodeInfo* node : nodes) {
      const Name* domain = node->domain(spread.key);
      if (takes_part(*node)) domains.push_back(domain == nullptr ? 0 : domain->hash());
    }
    std::ranges::sort(domains);
    domains.erase(std::ranges::unique(domains).begin(), domains.end());
    const double per_pod = std::log(static_cast<double>(domains.size() + 2));
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i]->domain(spread.key) == nullptr) continue;
      crowding[i] += (spread.around(*nodes[i]) * per_pod) + (spread.max_skew - 1);
    }
  }

  bool by_default_;
  std::vector<Spread> spreads_;
};

}  // namespace berth::scheduler
