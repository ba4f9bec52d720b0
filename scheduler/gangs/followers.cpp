#include "scheduler/gangs/followers.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "scheduler/framework/capacity.h"

namespace berth::scheduler {
namespace {

using cache::PodSetShape;

// So many of the tightest domains are tried at each level, and then as many of the roomiest.
constexpr std::size_t domains_at_each_end = 16;

bool attracts(const api::AffinityTerm& term) { return term.role == api::AffinityTerm::Role::Attracts; }

bool share_an_unbound_claim(const cache::Catalog& catalog, const api::Pod& one, const api::Pod& other) {
  return std::ranges::any_of(one.rules().claims, [&](const api::ClaimedVolume& volume) {
    if (volume.ephemeral || std::ranges::count(other.rules().claims, volume.name, &api::ClaimedVolume::name) == 0)
      return false;
    const auto* claim = catalog.find<api::PersistentVolumeClaim>(volume.name, one.meta.key.ns);
    return claim != nullptr && !claim->bound;
  });
}

// The levels at which the one pod must be with the other. A volume reaches a node or a zone.
std::vector<Name> ties_between(cache::NodeState& state, const api::Pod& follower, const api::Pod& leader) {
  std::vector<Name> levels;
  if (&follower != &leader && share_an_unbound_claim(state.catalog(), follower, leader))
    levels = {api::label::hostname, api::label::zone};
  for (const api::AffinityTerm& term : follower.rules().affinity | std::views::filter(attracts)) {
    const auto matcher = cache::PodMatcher::of(term, follower);
    if (matcher && state.cluster().affinity().matches(*matcher, leader)) levels.push_back(term.topology_key);
  }
  return levels;
}

void add_levels(Following& following, const std::vector<Name>& levels) {
  for (const Name& level : levels) {
    if (std::ranges::count(following.levels, level) == 0) following.levels.push_back(level);
  }
}

// Returns whether `group` is tied to `other`, and adds the levels of the ties.
bool note_ties(cache::NodeState& state, const PodSetGroup& group, const Following& other, Following& into) {
  bool tied = false;
  for (const PodSetShape* set : group) {
    for (const PodSetShape* another : other.groups | std::views::join) {
      for (const auto& levels :
           {ties_between(state, *set->pod, *another->pod), ties_between(state, *another->pod, *set->pod)}) {
        tied |= !levels.empty();
        add_levels(into, levels);
      }
    }
  }
  return tied;
}

// How many of the pods each node could take if those that they follow were there, by NodeId.
std::vector<std::int64_t> room_for(cache::NodeState& state, const PodSetShape& set) {
  api::Pod pod = *set.pod;
  api::PodRules rules = pod.rules();
  std::erase_if(rules.affinity, attracts);
  pod.rare = std::make_shared<const api::PodRules>(std::move(rules));
  const Filters filters(state, pod);
  const Capacity capacity(filters);
  std::vector<std::int64_t> room;
  for (const NodeInfo& node : state.cluster().nodes())
    room.push_back(std::min<std::int64_t>(capacity.now(node), set.count));
  return room;
}

class DomainChoice {
 public:
  DomainChoice(cache::NodeState& state, const Following& following) : cluster_(state.cluster()) {
    for (const PodSetShape* set : following.groups | std::views::join) sets_.push_back({set, room_for(state, *set)});
  }

  void add_domains_of(const Name& level, std::vector<cache::Plan>& plans) const {
    std::map<Name, std::vector<NodeId>> domains;
    for (const NodeInfo& node : cluster_.nodes()) {
      if (const Name* domain = node.domain(level); domain != nullptr && demand_on(node.id) > 0)
        domains[*domain].push_back(node.id);
    }
    std::multimap<std::int64_t, const std::vector<NodeId>*> by_room;
    for (const auto& [name, nodes] : domains) {
      const auto has_room = [&](const Row& row) { return room_in(row, nodes) >= row.set->count; };
      if (!std::ranges::all_of(sets_, has_room)) continue;
      std::int64_t room = 0;
      for (const NodeId node : nodes) room += demand_on(node);
      by_room.emplace(room, &nodes);
    }
    std::size_t position = 0;
    for (const auto& [room, nodes] : by_room) {
      if (position < domains_at_each_end || position + domains_at_each_end >= by_room.size())
        plans.push_back(favouring(*nodes));
      ++position;
    }
  }

 private:
  struct Row {
    const PodSetShape* set;
    std::vector<std::int64_t> room;
  };

  static std::int64_t room_in(const Row& row, const std::vector<NodeId>& nodes) {
    std::int64_t room = 0;
    for (const NodeId node : nodes) room += row.room[node];
    return room;
  }

  std::int64_t demand_on(NodeId node) const {
    std::int64_t pods = 0;
    for (const Row& row : sets_) pods += row.room[node];
    return pods;
  }

  // Each pod set first takes the nodes that the others have least use for.
  cache::Plan favouring(std::vector<NodeId> nodes) const {
    cache::Plan plan;
    for (const Row& row : sets_) {
      std::ranges::sort(nodes, {}, [&](NodeId node) { return std::pair(demand_on(node) - row.room[node], node); });
      std::vector<Name>& names = plan.pod_sets.emplace_back(row.set->name).nodes;
      for (const NodeId node : nodes)
        names.insert(names.end(), static_cast<std::size_t>(row.room[node]), cluster_[node].name);
    }
    return plan;
  }

  const cache::Cluster& cluster_;
  std::vector<Row> sets_;
};

}  // namespace

std::vector<Following> followings_of(cache::NodeState& state, std::span<const PodSetGroup> groups) {
  std::vector<Following> followings;
  for (const PodSetGroup& group : groups) {
    Following joined;
    note_ties(state, group, {.groups = {group}}, joined);
    std::erase_if(followings, [&](const Following& other) {
      if (!note_ties(state, group, other, joined)) return false;
      joined.groups.insert(joined.groups.end(), other.groups.begin(), other.groups.end());
      add_levels(joined, other.levels);
      return true;
    });
    joined.groups.push_back(group);
    followings.push_back(std::move(joined));
  }
  return followings;
}

std::vector<cache::Plan> domains_for(cache::NodeState& state, const Following& following) {
  const DomainChoice choice(state, following);
  std::vector<cache::Plan> plans;
  for (const Name& level : following.levels) choice.add_domains_of(level, plans);
  return plans;
}

}  // namespace berth::scheduler
