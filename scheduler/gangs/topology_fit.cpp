#include "scheduler/gangs/topology_fit.h"

#include <algorithm>

namespace berth::scheduler {
namespace {

bool has_only_topology_flavors(const api::ClusterQueue& queue, const cache::QueueCatalog& catalog) {
  return std::ranges::all_of(queue.spec.flavors(),
                             [&](const Name& flavor) { return catalog.topology_of(flavor) != nullptr; });
}

// A resource group that covers only the outputs of resource transformations has no bearing on nodes.
bool covers_real_requests(const api::ResourceGroup& group, const api::PodTemplate& pod) {
  const api::Quantities requests = api::total_requests(api::with_defaults(pod.resources, {}, nullptr));
  return std::ranges::any_of(requests,
                             [&](const api::Quantities::Entry& request) { return group.covers(request.first); });
}

std::optional<cache::Cause> problem_with_levels(const api::TopologyRequest& request, const Name& flavor,
                                                const api::Topology& topology) {
  const std::vector<Name>& levels = topology.spec.levels;
  std::vector<Name> asked;
  if (!request.level.empty()) asked.push_back(request.level);
  for (const api::TopologyRequest::Slices& slices : request.slices) asked.push_back(slices.level);

  auto above = levels.begin();
  for (const Name& level : asked) {
    const auto found = std::ranges::find(levels, level);
    if (found == levels.end()) {
      std::string known;
      for (const Name& each : levels) known.append(known.empty() ? "" : ", ").append(each.str());
      return cache::Cause{.kind = cache::Cause::Kind::FlavorLacksLevel,
                          .flavor = flavor,
                          .subject = level,
                          .object = topology.meta.key.name,
                          .detail = known};
    }
    if (found < above) {
      return cache::Cause{
          .kind = cache::Cause::Kind::SliceLevelTooWide, .flavor = flavor, .subject = level, .object = *above};
    }
    above = found;
  }
  return std::nullopt;
}

std::optional<cache::Cause> problem_with_sizes(const api::TopologyRequest& request) {
  std::int32_t outer = 0;
  for (const api::TopologyRequest::Slices& slices : request.slices) {
    if (slices.size <= 0 || outer % slices.size != 0) {
      return cache::Cause{.kind = cache::Cause::Kind::InvalidSliceSize, .subject = slices.level};
    }
    outer = slices.size;
  }
  return std::nullopt;
}

// The assignment's flavors that have a Topology, each once.
std::vector<Name> topology_flavors(const api::PodSetAssignment& assignment, const cache::QueueCatalog& catalog) {
  std::vector<Name> flavors;
  for (const auto& [resource, flavor] : assignment.flavors) {
    if (catalog.topology_of(flavor) != nullptr && std::ranges::count(flavors, flavor) == 0) flavors.push_back(flavor);
  }
  return flavors;
}

std::optional<cache::Cause> clash_within_group(const api::Workload& workload, const api::Admission& admission,
                                               const Name& flavor, const cache::QueueCatalog& catalog) {
  const std::size_t last = admission.pod_sets.size() - 1;
  const api::TopologyRequest& request = workload.pod_sets[last].topology;
  for (std::size_t i = 0; i < last && !request.group.empty(); ++i) {
    const api::TopologyRequest& other = workload.pod_sets[i].topology;
    if (other.group != request.group) continue;
    if (other.mode != request.mode || other.level != request.level) {
      return cache::Cause{.kind = cache::Cause::Kind::GroupTopologiesDiffer, .subject = request.group};
    }
    const std::vector<Name> theirs = topology_flavors(admission.pod_sets[i], catalog);
    if (!theirs.empty() && theirs.front() != flavor) {
      return cache::Cause{
          .kind = cache::Cause::Kind::GroupFlavorsDiffer, .flavor = theirs.front(), .subject = request.group};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<cache::Cause> topology_mismatch(const api::PodSet& pod_set, const api::ResourceFlavor& flavor,
                                              const api::ResourceGroup& group, const api::ClusterQueue& queue,
                                              const cache::QueueCatalog& catalog) {
  const Name& name = flavor.meta.key.name;
  const api::Topology* topology = flavor.spec.topology.empty() ? nullptr : catalog.topology_of(name);
  if (!pod_set.topology.is_stated()) {
    if (topology == nullptr || has_only_topology_flavors(queue, catalog)) return std::nullopt;
    return cache::Cause{.kind = cache::Cause::Kind::FlavorNeedsTopology, .flavor = name};
  }
  if (topology != nullptr) return problem_with_levels(pod_set.topology, name, *topology);
  if (!covers_real_requests(group, *pod_set.pod_template)) return std::nullopt;
  return cache::Cause{.kind = cache::Cause::Kind::FlavorLacksTopology, .flavor = name};
}

std::optional<cache::Cause> choose_topology(const api::Workload& workload, api::Admission& admission,
                                            const cache::QueueCatalog& catalog) {
  api::PodSetAssignment& assignment = admission.pod_sets.back();
  const api::TopologyRequest& request = workload.pod_sets[admission.pod_sets.size() - 1].topology;
  assignment.topology = {};
  if (assignment.count == 0) return std::nullopt;
  const std::vector<Name> flavors = topology_flavors(assignment, catalog);
  if (flavors.empty()) {
    if (!request.is_stated()) return std::nullopt;
    return cache::Cause{.kind = cache::Cause::Kind::NoTopologyFlavor};
  }
  if (flavors.size() > 1) {
    return cache::Cause{
        .kind = cache::Cause::Kind::SeveralTopologyFlavors, .flavor = flavors[0], .subject = flavors[1]};
  }
  if (auto problem = problem_with_sizes(request)) return problem;
  if (auto clash = clash_within_group(workload, admission, flavors.front(), catalog)) return clash;
  assignment.topology = api::TopologyAssignment::over(catalog.topology_of(flavors.front())->spec.levels);
  return std::nullopt;
}

// A Workload may outlive its Topology. The levels then come from its assignment.
std::shared_ptr<const cache::TopologyNeed> topology_need(const api::PodSet& pod_set,
                                                         const api::PodSetAssignment& assignment,
                                                         const cache::QueueCatalog& catalog) {
  if (!assignment.has_topology()) return nullptr;
  cache::TopologyNeed need{.levels = assignment.topology.levels,
                           .request = pod_set.topology,
                           .ranks = assignment.count,
                           .stored = assignment.topology};
  for (const Name& flavor : topology_flavors(assignment, catalog)) {
    need.name = catalog.topology_of(flavor)->meta.key.name;
    need.levels = catalog.topology_of(flavor)->spec.levels;
  }
  if (need.levels.empty()) return nullptr;
  if (need.stored.levels.empty()) need.stored = api::TopologyAssignment::over(need.levels);
  return std::make_shared<const cache::TopologyNeed>(std::move(need));
}

void lay_out(api::Admission& admission, const cache::Plan& plan, const cache::Cluster& cluster) {
  for (api::PodSetAssignment& assignment : admission.pod_sets) {
    api::TopologyAssignment& layout = assignment.topology;
    // A pod set that waits for an autoscaler has no domains to name.
    if (plan.nodes_of(assignment.name).empty()) layout = {};
    if (layout.levels.empty()) continue;
    for (const Name& node : plan.nodes_of(assignment.name))
      layout.append(layout.values_of(cluster.find(node)->node->meta.labels));
  }
}

}  // namespace berth::scheduler
