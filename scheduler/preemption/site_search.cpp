#include "scheduler/preemption/site_search.h"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "api/core/pod_shape.h"
#include "scheduler/framework/capacity.h"
#include "scheduler/preemption/victim_set.h"

namespace berth::scheduler {
namespace {

using cache::DomainTree;

// Divides the nodes into sites.
class Sites {
 public:
  Sites(cache::Cluster& cluster, std::span<const cache::PodSetShape> pod_sets) {
    const auto is_strict = [](const cache::PodSetShape& set) {
      return set.topology && set.topology->request.is_strict();
    };
    const auto strict = std::ranges::find_if(pod_sets, is_strict);
    if (strict == pod_sets.end()) return;
    const api::TopologyRequest& request = strict->topology->request;
    needs_one_ = request.mode == api::TopologyRequest::Mode::Required;
    tree_ = &cluster.domains(strict->topology->levels);
    depth_ = tree_->depth_of(needs_one_ ? request.level : request.slices.front().level).value_or(0);
  }

  // Whether the room on several sites is of no use together.
  bool needs_one() const { return needs_one_; }

  // The nodes of this node's site, or none if that has been visited.
  std::vector<NodeId> visit(NodeId node) {
    if (tree_ == nullptr) return visited_.insert(node).second ? std::vector{node} : std::vector<NodeId>();
    const std::optional<DomainTree::Index> leaf = tree_->leaf_of(node);
    std::vector<NodeId> nodes;
    if (leaf && visited_.insert(tree_->ancestor(*leaf, depth_)).second)
      add_nodes(tree_->ancestor(*leaf, depth_), nodes);
    return nodes;
  }

 private:
  void add_nodes(DomainTree::Index domain, std::vector<NodeId>& nodes) const {
    if (tree_->is_node(domain)) return nodes.push_back((*tree_)[domain].node);
    const auto [first, end] = (*tree_)[domain].children;
    for (DomainTree::Index child = first; child < end; ++child) add_nodes(child, nodes);
  }

  // Null if each node is a site.
  const DomainTree* tree_ = nullptr;
  std::uint32_t depth_ = 0;
  bool needs_one_ = false;
  std::unordered_set<std::uint32_t> visited_;
};

class SiteSearch {
 public:
  SiteSearch(const AdmissionContext& context, const Pass& pass, CandidateSearch& search, PreemptionDryRun& dry_run)
      : context_(context),
        pass_(pass),
        search_(search),
        dry_run_(dry_run),
        sites_(context.nodes.cluster(), dry_run.pod_sets()),
        victims_(pass, dry_run) {
    for (const cache::PodSetShape& set : dry_run.pod_sets()) {
      pods_.push_back(api::obeying(context.nodes.gangs().observed_shape(set.pod), context.handle().reserved.allowed));
      capacities_.emplace_back(filters_.emplace_back(context.nodes, *pods_.back()));
    }
  }

  std::optional<std::vector<Victim>> run(Candidates& candidates) && {
    bool has_room = false;
    pass_.show(candidates, [&](const Candidate& candidate) {
      return has_room = std::ranges::any_of(dry_run_.nodes_of(*candidate.entry),
                                            [&](NodeId node) { return clear(sites_.visit(node)); });
    });
    if (has_room) return std::move(victims_).complete(candidates);
    victims_.rewind(0);
    return std::nullopt;
  }

 private:
  // Evicts what the pass allows on a site, unless that gains nothing. Returns whether the preemptor then has room.
  bool clear(const std::vector<NodeId>& site) {
    Candidates here = by_queue(candidates_on(site));
    if (here.empty()) return false;
    const std::size_t earlier = victims_.size();
    const std::int64_t before = places_on(site);
    pass_.offer(here, [&](const Candidate& candidate, const Name& reason) {
      victims_.add(candidate, reason);
      return false;
    });
    const bool has_gained = places_on(site) > before;
    const bool may_have_room = has_gained || (victims_.size() > earlier && may_be_denied_from_afar());
    if (may_have_room && dry_run_.has_room()) return true;
    if (!has_gained || sites_.needs_one()) victims_.rewind(earlier);
    return false;
  }

  // Whether what is in the way may be on another node than the room that it denies.
  bool may_be_denied_from_afar() const {
    const std::vector<cache::CapacityHint>& hints = dry_run_.no_room().capacity_hints;
    return hints.empty() || std::ranges::any_of(hints, &cache::CapacityHint::minds_other_pods);
  }

  std::vector<Candidate> candidates_on(std::span<const NodeId> site) {
    std::vector<Candidate> found;
    std::unordered_set<const cache::WorkloadInfo*> seen;
    for (const NodeId id : site) {
      const NodeInfo& node = context_.nodes.cluster()[id];
      for (const auto* pods : {&node.pods, &node.nominees}) {
        for (const api::PodPtr& pod : *pods) {
          const cache::WorkloadInfo* owner = context_.queues.owner_of(*pod);
          if (owner == nullptr || victims_.contains(*owner) || !seen.insert(owner).second) continue;
          if (const std::optional<Candidate> candidate = search_.candidate_for(*owner)) found.push_back(*candidate);
        }
      }
    }
    return found;
  }

  std::int64_t places_on(std::span<const NodeId> site) const {
    std::int64_t places = 0;
    for (const Capacity& capacity : capacities_) {
      for (const NodeId id : site) places += capacity.now(context_.nodes.cluster()[id]);
    }
    return places;
  }

  const AdmissionContext& context_;
  const Pass& pass_;
  CandidateSearch& search_;
  PreemptionDryRun& dry_run_;
  Sites sites_;
  VictimSet victims_;
  // One of each for each pod set.
  std::vector<api::PodPtr> pods_;
  std::deque<Filters> filters_;
  std::deque<Capacity> capacities_;
};

}  // namespace

std::optional<std::vector<Victim>> choose_site_by_site(const AdmissionContext& context, const Pass& pass,
                                                       CandidateSearch& search, Candidates& candidates,
                                                       PreemptionDryRun& dry_run) {
  return SiteSearch(context, pass, search, dry_run).run(candidates);
}

}  // namespace berth::scheduler
