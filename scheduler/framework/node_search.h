#pragma once

#include <unordered_set>
#include <vector>

#include "scheduler/framework/equivalence_cache.h"
#include "scheduler/framework/filters.h"
#include "scheduler/framework/scorers.h"

namespace berth::scheduler {

// Filters, scores and picks a node for a pod, or for one identical pod after another.
//
// Nodes are kept ranked for each shape of pod, by the local filters and an estimate of their score. A pod without
// preferences takes the first in rank that passes the other filters, which is the best of all nodes. One with
// preferences takes a node near the top that leaves nothing to prefer. Failing that, the first few are scored together
// with its warm nodes and a sample of the rest.
//
// Only one search exists at a time, and while it does, pods are only added.
class NodeSearch {
 public:
  // Unless a caller asks for fewer, the sample has this many nodes at least, so a cluster of no more is scored whole.
  static constexpr std::size_t smallest_sample = 100;

  // `filters` are those of `pod`.
  NodeSearch(EquivalenceCache& equivalence, const api::PodPtr& pod, const Filters& filters, config::NodeScoring scoring,
             std::size_t sample = smallest_sample);
  NodeSearch(const NodeSearch&) = delete;
  NodeSearch& operator=(const NodeSearch&) = delete;
  ~NodeSearch();

  // Null if no node passes.
  const NodeInfo* best();
  void exclude(NodeId node) { excluded_.insert(node); }
  // How many nodes that ranked high it has had to pass over.
  std::size_t passed_over() const { return rejected_.size() + skewed_.size(); }

  // Those that pass the local filters, by id.
  std::vector<NodeId> open_nodes();
  // Why the filters reject each node that they do. Without wording, it leaves out the local filters' reasons.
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
  // Taken out of the ranking: until the search ends, or until spread constraints leave more room.
  std::vector<NodeId> rejected_;
  std::vector<NodeId> skewed_;
  std::int64_t floors_ = 0;
};

// kube-scheduler's number of nodes to consider, which stops growing at 10,000 nodes.
std::size_t usual_sample(std::size_t nodes);

}  // namespace berth::scheduler
