#include "scheduler/framework/node_search.h"

#include <algorithm>
#include <array>

namespace berth::scheduler {
namespace {

using Rank = Ranking::Rank;

constexpr std::size_t first_few = 16;
constexpr std::size_t nodes_for_the_largest_sample = 10'000;
// The points by which an ideal node's estimate may trail the best estimate.
constexpr Rank tolerance = 2;

// A rank's high bits are the estimate. The low bits break ties: any precedence, the number of pods, and then a hash of
// the node's name.
constexpr unsigned tie_bits = 44;
constexpr unsigned pod_bits = 8;
constexpr Rank most_pods = (Rank{1} << pod_bits) - 1;
constexpr Rank highest_estimate = (Rank{1} << (64 - tie_bits)) - 2;

Rank tie_breaker(const NodeInfo& node, bool packs, std::optional<Rank> precedence) {
  constexpr unsigned name_bits = tie_bits - pod_bits;
  const Rank pods = std::min<Rank>(node.pods.size(), most_pods);
  const Rank rest = ((packs ? pods : most_pods - pods) << name_bits) |
                    (Rank{static_cast<std::uint32_t>(node.name.hash())} << (name_bits - 32));
  constexpr unsigned wide = AllocationScore::precedence_bits;
  return precedence ? (*precedence << (tie_bits - wide)) | (rest >> wide) : rest;
}

}  // namespace

std::size_t usual_sample(std::size_t nodes) {
  nodes = std::min(nodes, nodes_for_the_largest_sample);
  const std::size_t percent = 50 - std::min<std::size_t>(45, nodes / 125);
  return std::max(NodeSearch::smallest_sample, nodes * percent / 100);
}

NodeSearch::NodeSearch(EquivalenceCache& equivalence, const api::PodPtr& pod, const Filters& filters,
                       config::NodeScoring scoring, std::size_t sample)
    : filters_(filters),
      cluster_(filters.cycle_state().nodes.cluster()),
      scorers_(filters.cycle_state(), scoring),
      packs_(scoring != config::NodeScoring::LeastAllocated),
      class_(equivalence.class_of(pod, filters.cycle_state().devices)),
      ranking_(class_->by_score.at(std::to_underlying(scoring))),
      sample_(sample) {
  if (scoring == config::NodeScoring::LeastFragmented)
    ranking_.rest_on(filters.cycle_state().nodes.fragmentation().generation());
}

NodeSearch::~NodeSearch() {
  restore(rejected_);
  restore(skewed_);
}

Rank NodeSearch::rank_of(const NodeInfo& node) const {
  if (!node.node || filters_.local().check(node) != passes) return 0;
  const auto [points, precedence] = scorers_.estimate(node);
  return ((std::min(static_cast<Rank>(points), highest_estimate) + 1) << tie_bits) |
         tie_breaker(node, packs_, precedence);
}

// Refreshes first: a ranking that had not seen a change that a rank rests on would miss its undoing.
void NodeSearch::restore(std::vector<NodeId>& nodes) {
  if (nodes.empty()) return;
  ranking_.refresh(cluster_, [this](const NodeInfo& node) { return rank_of(node); });
  for (const NodeId id : nodes) ranking_.set(id, rank_of(cluster_[id]));
  nodes.clear();
}

void NodeSearch::refresh() {
  ranking_.refresh(cluster_, [this](const NodeInfo& node) { return rank_of(node); });
  const std::int64_t floors = filters_.wide().get<SpreadFilter>().floors();
  if (std::exchange(floors_, floors) != floors) restore(skewed_);
}

// Runs every filter afresh, so no binding rests on the ranking alone.
bool NodeSearch::admits(NodeId id) {
  if (ranking_[id] == 0) return false;
  const FilterStatus rejection = filters_.check(cluster_[id]);
  if (rejection == passes && !excluded_.contains(id)) return true;
  ranking_.set(id, 0);
  (rejection == &SpreadFilter::skewed ? skewed_ : rejected_).push_back(id);
  return false;
}

const NodeInfo* NodeSearch::first_in_rank() {
  while (const auto id = ranking_.best()) {
    if (admits(*id)) return &cluster_[*id];
  }
  return nullptr;
}

const NodeInfo* NodeSearch::ideal_near(const NodeInfo& first) const {
  if (cluster_.node_count() <= smallest_sample) return nullptr;
  const auto is_ideal = scorers_.test_for_ideal();
  const auto will_do = [&](NodeId id) {
    return is_ideal(cluster_[id]) && filters_.check(cluster_[id]) == passes && !excluded_.contains(id);
  };
  const Rank estimate = ranking_[first.id] >> tie_bits;
  const auto id = ranking_.best_that(will_do, (estimate - std::min(estimate, tolerance)) << tie_bits, sample_);
  return id ? &cluster_[*id] : nullptr;
}

void NodeSearch::add_first_few(std::vector<const NodeInfo*>& nodes) {
  std::vector<NodeId> taken;
  for (const NodeInfo* node = first_in_rank(); node != nullptr && taken.size() < first_few; node = first_in_rank()) {
    nodes.push_back(node);
    taken.push_back(node->id);
    ranking_.set(node->id, 0);
  }
  restore(taken);
}

void NodeSearch::add_sample(std::vector<const NodeInfo*>& nodes) {
  const std::size_t size = cluster_.nodes().size();
  const std::size_t wanted = nodes.size() + sample_;
  auto id = static_cast<NodeId>(mix_hash(0, cluster_.revision()) % size);
  for (std::size_t seen = 0; seen < size && nodes.size() < wanted; ++seen) {
    if (admits(id)) nodes.push_back(&cluster_[id]);
    id = id + 1 == size ? 0 : id + 1;
  }
}

void NodeSearch::add_warm(std::vector<const NodeInfo*>& nodes) {
  const CycleState& cycle = filters_.cycle_state();
  const std::vector<std::size_t>& chain = cycle.pod.rules().prefix;
  const std::size_t wanted = nodes.size() + sample_;
  for (std::size_t depth = chain.size(); depth > 0; --depth) {
    for (const NodeId id : cycle.nodes.prefixes().holders(chain[depth - 1])) {
      if (nodes.size() >= wanted) return;
      if (admits(id)) nodes.push_back(&cluster_[id]);
    }
  }
}

const NodeInfo* NodeSearch::best() {
  if (filters_.pre_filter_error()) return nullptr;
  refresh();
  const NodeInfo* first = first_in_rank();
  if (first == nullptr || !scorers_.has_preferences()) return first;
  if (const NodeInfo* ideal = ideal_near(*first)) {
    // The advantage of `ideal` over `first` may score nothing, as a rare image does.
    return ideal == first ? first : highest_scoring(std::array{first, ideal});
  }

  std::vector<const NodeInfo*> nodes;
  add_first_few(nodes);
  add_sample(nodes);
  add_warm(nodes);
  std::ranges::sort(nodes);
  nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
  return highest_scoring(nodes);
}

const NodeInfo* NodeSearch::highest_scoring(FeasibleNodes nodes) const {
  const std::vector<std::int64_t> scores = scorers_.score(nodes);
  const auto merit = [&](std::size_t i) {
    return std::pair(scores[i], ranking_[nodes[i]->id] % (Rank{1} << tie_bits));
  };
  std::size_t winner = 0;
  for (std::size_t i = 1; i < nodes.size(); ++i) {
    if (merit(i) > merit(winner)) winner = i;
  }
  return nodes[winner];
}

std::vector<NodeId> NodeSearch::open_nodes() {
  std::vector<NodeId> nodes;
  any_open_node([&](NodeId id) {
    nodes.push_back(id);
    return false;
  });
  return nodes;
}

bool NodeSearch::any_open_node(const std::function<bool(NodeId)>& test) {
  restore(rejected_);
  restore(skewed_);
  refresh();
  return ranking_.any_in_the_running(test);
}

Diagnosis NodeSearch::diagnose(Wording wording) {
  Diagnosis diagnosis = wording == Wording::Full ? class_->rejections.take(cluster_, filters_.local()) : Diagnosis();
  for (const NodeId id : open_nodes()) {
    if (preemption_may_help(filters_.explain_beside_nominees(cluster_[id], diagnosis))) diagnosis.add_preemptible();
  }
  return diagnosis;
}

}  // namespace berth::scheduler
