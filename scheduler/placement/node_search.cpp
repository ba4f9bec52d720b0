#include "scheduler/placement/node_search.h"

#include <algorithm>
#include <list>

namespace berth::scheduler::placement {
namespace {

using Rank = cache::RankTree::Rank;

constexpr std::size_t most_rankings = 32;
constexpr std::size_t first_few = 16;

// A rank is the estimate, and below it what breaks ties: the number of pods, then a hash of the node's name.
constexpr unsigned name_bits = 32;
constexpr unsigned tie_bits = 44;
constexpr Rank most_pods = (Rank{1} << (tie_bits - name_bits)) - 1;
constexpr Rank highest_estimate = (Rank{1} << (64 - tie_bits)) - 2;

Rank tie_breaker(const NodeInfo& node, bool packs) {
  const Rank pods = std::min<Rank>(node.pods.size(), most_pods);
  return ((packs ? pods : most_pods - pods) << name_bits) | static_cast<std::uint32_t>(node.name.hash());
}

// Whether the local filters and the estimates treat the two the same.
bool ranks_alike(const api::Pod& left, const api::Pod& right) {
  const api::PodRules& ours = left.rules();
  const api::PodRules& theirs = right.rules();
  return left.requests == right.requests && left.scored_cpu == right.scored_cpu &&
         left.scored_memory == right.scored_memory && left.node_name == right.node_name &&
         left.node_selector == right.node_selector && left.tolerations == right.tolerations &&
         ours.node_affinity == theirs.node_affinity && ours.preferred_nodes == theirs.preferred_nodes &&
         ours.ports == theirs.ports;
}

cache::Ranking& ranking_for(std::list<cache::Ranking>& rankings, const api::PodPtr& pod, bool packs) {
  auto found = std::ranges::find_if(rankings, [&](const cache::Ranking& ranking) {
    return ranking.packs == packs && ranks_alike(*ranking.like, *pod);
  });
  if (found == rankings.end()) {
    if (rankings.size() < most_rankings) rankings.emplace_back();
    found = std::prev(rankings.end());
    found->like = pod;
    found->packs = packs;
    found->position = 0;
  }
  rankings.splice(rankings.begin(), rankings, found);
  return *found;
}

}  // namespace

std::size_t usual_sample(std::size_t nodes) {
  const std::size_t percent = 50 - std::min<std::size_t>(45, nodes / 125);
  return std::max(NodeSearch::smallest_sample, nodes * percent / 100);
}

NodeSearch::NodeSearch(const api::PodPtr& pod, const Filters& filters, config::NodeScoring scoring, std::size_t sample)
    : filters_(filters),
      cluster_(filters.subject().state.cluster()),
      scorers_(filters.subject(), scoring),
      ranking_(ranking_for(filters.subject().state.rankings(), pod, scoring == config::NodeScoring::MostAllocated)),
      sample_(sample) {}

NodeSearch::~NodeSearch() {
  restore(rejected_);
  restore(skewed_);
}

Rank NodeSearch::rank_of(NodeId id) const {
  const NodeInfo& node = cluster_[id];
  if (!node.node || filters_.local().check(node) != passes) return 0;
  const Rank estimate = std::min(static_cast<Rank>(scorers_.estimate(node)), highest_estimate);
  return ((estimate + 1) << tie_bits) | tie_breaker(node, ranking_.packs);
}

void NodeSearch::restore(std::vector<NodeId>& nodes) {
  for (const NodeId id : nodes) ranking_.ranks.set(id, rank_of(id));
  nodes.clear();
}

void NodeSearch::refresh() {
  const std::size_t nodes = cluster_.nodes().size();
  const auto changed = cluster_.catch_up(ranking_.position);
  if (changed && ranking_.ranks.capacity() >= nodes) {
    for (const NodeId id : *changed) ranking_.ranks.set(id, rank_of(id));
  } else {
    ranking_.ranks.rebuild(nodes, [&](NodeId id) { return rank_of(id); });
  }
  const std::int64_t floors = filters_.wide().get<SpreadFilter>().floors();
  if (std::exchange(floors_, floors) != floors) restore(skewed_);
}

// Runs every filter afresh, so no binding rests on the ranking alone.
bool NodeSearch::admits(NodeId id) {
  if (ranking_.ranks[id] == 0) return false;
  const Rejection rejection = filters_.check(cluster_[id]);
  if (rejection == passes && !excluded_.contains(id)) return true;
  ranking_.ranks.set(id, 0);
  (rejection == &SpreadFilter::skewed ? skewed_ : rejected_).push_back(id);
  return false;
}

const NodeInfo* NodeSearch::first_in_rank() {
  while (const auto id = ranking_.ranks.best()) {
    if (admits(*id)) return &cluster_[*id];
  }
  return nullptr;
}

void NodeSearch::add_first_few(std::vector<const NodeInfo*>& nodes) {
  std::vector<NodeId> taken;
  for (const NodeInfo* node = first_in_rank(); node != nullptr && taken.size() < first_few; node = first_in_rank()) {
    nodes.push_back(node);
    taken.push_back(node->id);
    ranking_.ranks.set(node->id, 0);
  }
  restore(taken);
}

void NodeSearch::add_sample(std::vector<const NodeInfo*>& nodes) {
  const std::size_t size = cluster_.nodes().size();
  const std::size_t wanted = nodes.size() + sample_;
  auto id = static_cast<NodeId>(api::mix_hash(0, cluster_.revision()) % size);
  for (std::size_t seen = 0; seen < size && nodes.size() < wanted; ++seen) {
    if (admits(id)) nodes.push_back(&cluster_[id]);
    id = id + 1 == size ? 0 : id + 1;
  }
}

void NodeSearch::add_warm(std::vector<const NodeInfo*>& nodes) {
  const Subject& subject = filters_.subject();
  const std::vector<std::size_t>& chain = subject.pod.rules().prefix;
  const std::size_t wanted = nodes.size() + sample_;
  for (std::size_t depth = chain.size(); depth > 0; --depth) {
    for (const NodeId id : subject.state.prefixes().holders(chain[depth - 1])) {
      if (nodes.size() >= wanted) return;
      if (admits(id)) nodes.push_back(&cluster_[id]);
    }
  }
}

const NodeInfo* NodeSearch::best() {
  if (filters_.refusal()) return nullptr;
  refresh();
  const NodeInfo* first = first_in_rank();
  if (first == nullptr || !scorers_.has_preferences()) return first;

  std::vector<const NodeInfo*> nodes;
  add_first_few(nodes);
  add_sample(nodes);
  add_warm(nodes);
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());

  const std::vector<std::int64_t> scores = scorers_.score(nodes);
  const auto merit = [&](std::size_t i) { return std::pair(scores[i], tie_breaker(*nodes[i], ranking_.packs)); };
  std::size_t winner = 0;
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    if (merit(i) > merit(winner)) winner = i;
  }
  return nodes[winner];
}

}  // namespace berth::scheduler::placement
