#pragma once

#include <functional>
#include <unordered_set>
#include <vector>

#include "scheduler/framework/equivalence_cache.h"
#include "scheduler/framework/filters.h"
#include "scheduler/framework/scorers.h"

namespace berth::scheduler {

// Filters, scores and picks a node for a pod, or for one identical pod after another.
//
// Nodes are kept ranked for each shape of pod, by the local filters and an estimate of their score. A pod without
// preferences takes the highest-ranked node that passes the wide filters, which is the best of all nodes. A pod with
// preferences takes an *ideal* node near the top: one that no preference could rate higher. Failing that, the first few
// nodes are scored, with the nodes that are warm for the pod's prefix and a sample of the rest.
//
// Only one search may exist at a time, and while it does, pods may be added to the cluster but not removed.
class NodeSearch {
 public:
  // The default sample size. A cluster of no more nodes than this has all its nodes scored.
  static constexpr std::size_t smallest_sample = 100;

  // `filters` must have been made for `pod`.
  NodeSearch(EquivalenceCache& equivalence, const api::PodPtr& pod, const Filters& filters, config::NodeScoring scoring,
             std::size_t sample = smallest_sample);
  NodeSearch(const NodeSearch&) = delete;
  NodeSearch& operator=(const NodeSearch&) = delete;
  ~NodeSearch();

  // Null if no node passes.
  const NodeInfo* best();
  void exclude(NodeId node) { excluded_.insert(node); }
  // How many high-ranked nodes the search has had to reject.
  std::size_t passed_over() const { return rejected_.size() + skewed_.size(); }

  // The nodes that pass the local filters, in the order of their ids.
  std::vector<NodeId> open_nodes();
  // Tests those nodes in turn, until one passes.
  bool any_open_node(const std::function<bool(NodeId)>& test);
  // Counts the nodes that each filter rejects. Wording::None leaves out the local filters.
  Diagnosis diagnose(Wording wording);

 private:
  Ranking::Rank rank_of(const NodeInfo& node) const;
  void refresh();
  void restore(std::vector<NodeId>& nodes);
  bool admits(NodeId id);
  const NodeInfo* first_in_rank();
  const NodeInfo* ideal_near(const NodeInfo& first) const;
  const NodeInfo* highest_scoring(FeasibleNodes nodes) const;
  void add_first_few(std::vector<const NodeInfo*>& nodes);
  void add_sample(std::vector<const NodeInfo*>& nodes);
  void add_warm(std::vector<const NodeInfo*>& nodes);

  const Filters& filters_;
  cache::Cluster& cluster_;
  Scorers scorers_;
  bool packs_;
  std::shared_ptr<EquivalenceClass> class_;
  Ranking& ranking_;
  std::size_t sample_;
  std::unordered_set<NodeId> excluded_;
  // Nodes taken out of the ranking: until the search ends or, if skewed, until a spread constraint's minimum grows.
  std::vector<NodeId> rejected_;
  std::vector<NodeId> skewed_;
  std::int64_t floors_ = 0;
};

// kube-scheduler's number of feasible nodes to score. The number stops growing at 10,000 nodes.
std::size_t usual_sample(std::size_t nodes);

}  // namespace berth::scheduler
