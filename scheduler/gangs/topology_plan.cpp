#include "scheduler/gangs/topology_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <optional>
#include <tuple>

#include "scheduler/framework/node_search.h"
#include "scheduler/gangs/domain_fill.h"
#include "scheduler/gangs/empty_nodes.h"

namespace berth::scheduler {
namespace {

using cache::DomainTree;
using Index = DomainTree::Index;
using Mode = api::TopologyRequest::Mode;

// The domains tried at one level. Several may be needed, since the filters can refuse what arithmetic allows.
constexpr std::size_t most_domains = 128;

constexpr FilterReason unlabelled{"node(s) lack a label of the topology"};

std::optional<Name> unknown_level(const api::TopologyRequest& request, const DomainTree& tree) {
  if (!request.level.empty() && !tree.depth_of(request.level)) return request.level;
  for (const api::TopologyRequest::Slices& slices : request.slices) {
    if (!tree.depth_of(slices.level)) return slices.level;
  }
  return std::nullopt;
}

class DomainSearch {
 public:
  DomainSearch(const Handle& handle, const DomainTree& tree, const PodSetGroup& group, const cache::Plan& favoured,
               config::NodeScoring scoring, Wording wording, cache::Trial& trial)
      : handle_(handle),
        cluster_(handle.nodes.cluster()),
        scoring_(scoring),
        wording_(wording),
        tree_(tree),
        need_(*group.front()->topology),
        trial_(trial),
        start_(trial.steps()) {
    for (const cache::PodSetShape* set : group) {
      turns_.push_back(&fills_.emplace_back(handle, tree, *set, favoured.nodes_of(set->name), scoring, trial));
    }
    main_ = *std::ranges::max_element(turns_, {}, &DomainFill::wanted);
  }

  std::expected<std::vector<std::vector<NodeId>>, PodSetFitError> run() && {
    for (const DomainFill& fill : fills_) {
      if (const auto& refusal = fill.filters().pre_filter_error())
        return std::unexpected(PodSetFitError::refused(fill.set(), *refusal));
    }
    if (!find()) return std::unexpected(explain());
    std::vector<std::vector<NodeId>> nodes;
    for (DomainFill& fill : fills_) nodes.push_back(fill.take_nodes());
    return nodes;
  }

 private:
  // The depth of the widest domain that would do.
  std::uint32_t bound() const {
    if (need_.anchor) return need_.anchor->depth;
    return need_.request.mode == Mode::Required ? tree_.depth_of(need_.request.level).value() : 0;
  }

  bool find() {
    if (need_.anchor) return find_beside(tree_.leaf_of(need_.anchor->node).value());
    for (DomainFill& fill : fills_) fill.measure(DomainTree::root);
    if (need_.request.level.empty()) {
      return has_room(DomainTree::root) && settle(*main_, main_->scatter());
    }
    for (std::uint32_t depth = tree_.depth_of(need_.request.level).value();; --depth) {
      if (std::ranges::any_of(candidates_at(depth), [this](Index domain) { return try_in(domain); })) return true;
      if (depth == bound()) return false;
    }
  }

  bool find_beside(Index leaf) {
    for (auto depth = static_cast<std::uint32_t>(tree_.levels().size());; --depth) {
      const Index domain = tree_.ancestor(leaf, depth);
      for (DomainFill& fill : fills_) fill.measure(domain);
      if (try_in(domain)) return true;
      if (depth == bound()) return false;
    }
  }

  bool has_room(Index domain) const {
    return std::ranges::all_of(fills_, [&](const DomainFill& fill) {
      return fill.wanted() <= std::min<std::int64_t>(fill.room(domain), largest_pod_set);
    });
  }

  std::vector<Index> candidates_at(std::uint32_t depth) const {
    std::vector<Index> domains;
    const auto [first, end] = tree_.at_depth(depth);
    for (Index domain = first; domain < end; ++domain) {
      if (has_room(domain)) domains.push_back(domain);
    }
    const auto tried = std::min(domains.size(), most_domains);
    std::ranges::partial_sort(domains, domains.begin() + static_cast<std::ptrdiff_t>(tried), {}, [this](Index domain) {
      return std::tuple(-main_->favoured(domain), main_->preference(domain));
    });
    domains.resize(tried);
    return domains;
  }

  // Every fill must have measured the domain. One pod set of a group may take the only room that another could use, so
  // each gets a turn at going first.
  bool try_in(Index domain) {
    for (std::size_t attempt = 0; attempt < turns_.size(); ++attempt) {
      const bool placed = std::ranges::all_of(turns_, [&](DomainFill* fill) {
        if (trial_.steps() > start_) fill->measure(domain);
        return fill->room(domain) >= fill->wanted() && settle(*fill, fill->gather_in(domain));
      });
      if (placed) return true;
      trial_.rewind(start_);
      for (DomainFill& fill : fills_) fill.measure(domain);
      std::ranges::rotate(turns_, turns_.begin() + 1);
    }
    return false;
  }

  bool settle(const DomainFill& fill, std::int64_t placed) {
    if (placed == fill.wanted()) return true;
    if (&fill == main_) most_placed_ = std::max(most_placed_.value_or(0), placed);
    trial_.rewind(start_);
    return false;
  }

  // The most pods that any one permitted domain has room for.
  std::int64_t most_room(const DomainFill& fill) const {
    if (need_.anchor) return fill.room(tree_.ancestor(tree_.leaf_of(need_.anchor->node).value(), bound()));
    std::int64_t most = 0;
    const auto [first, end] = tree_.at_depth(bound());
    for (Index domain = first; domain < end; ++domain) most = std::max(most, fill.room(domain));
    return most;
  }

  PodSetFitError explain() {
    // In any other case `find` has left the whole tree measured.
    if (need_.anchor || most_placed_) {
      for (DomainFill& fill : fills_) fill.measure(DomainTree::root);
    }
    const auto lacking =
        std::ranges::find_if(fills_, [&](const DomainFill& fill) { return most_room(fill) < fill.wanted(); });
    DomainFill& fill = lacking == fills_.end() ? *main_ : *lacking;
    const cache::PodSetShape& set = fill.set();
    const std::int64_t fitted =
        std::min({most_room(fill), most_placed_.value_or(set.count), std::int64_t{set.count} - 1});

    PodSetFitError error =
        wording_ == Wording::Full
            ? PodSetFitError::short_of(set, fitted, cause_for(set), diagnose(fill))
            : PodSetFitError::unworded(
                  set, fitted, NodeSearch(handle_.equivalence, set.pod, fill.filters(), scoring_).diagnose(wording_));
    // Retry on room for one more pod, which may complete a slice or let another set of the group move.
    if (lacking == fills_.end() || !set.topology->request.slices.empty()) error.fitted = set.count - 1;
    error.retry_on |= ClusterEvent::RoomFreed;
    // Most pod sets fit the first empty domain, and the search for that stops there.
    if (!need_.anchor && set.topology->request.slices.empty() && most_on_empty_domains(handle_.nodes, set) >= set.count)
      return error;
    fill.measure_if_empty();
    if (most_room(fill) < fill.wanted()) error.mark_unresolvable(most_room(fill));
    return error;
  }

  cache::Cause cause_for(const cache::PodSetShape& set) const {
    std::string text;
    if (bound() > 0) {
      text += fmt::format(" in {} {}", need_.anchor ? "their" : "one", tree_.levels()[bound() - 1].str());
    }
    for (const api::TopologyRequest::Slices& slices : set.topology->request.slices) {
      text += fmt::format(", with each slice of {} in one {}", slices.size, slices.level.str());
    }
    if (fills_.size() > 1) text += fmt::format(", beside the rest of group {}", need_.request.group.str());
    return {.kind = cache::Cause::Kind::TopologyDoesNotFit, .object = need_.name, .detail = text};
  }

  Diagnosis diagnose(const DomainFill& fill) const {
    const Capacity capacity(fill.filters());
    Diagnosis diagnosis(cluster_.node_count());
    for (const NodeInfo& node : cluster_.nodes()) {
      if (!node.node) continue;
      if (tree_.leaf_of(node.id) || !suits(*fill.set().pod, node)) {
        capacity.explain_when_full(node, diagnosis);
      } else {
        diagnosis.add(unlabelled);
      }
    }
    return diagnosis;
  }

  const Handle& handle_;
  const cache::Cluster& cluster_;
  config::NodeScoring scoring_;
  Wording wording_;
  const DomainTree& tree_;
  const cache::TopologyNeed& need_;
  cache::Trial& trial_;
  std::size_t start_;
  std::deque<DomainFill> fills_;
  std::vector<DomainFill*> turns_;
  // The pod set with the most pods.
  DomainFill* main_ = nullptr;
  // The most pods of `main_` that were placed. Set once the filters have refused what arithmetic allowed.
  std::optional<std::int64_t> most_placed_;
};

}  // namespace

std::expected<std::vector<std::vector<NodeId>>, PodSetFitError> place_in_domains(const Handle& handle,
                                                                                 const PodSetGroup& group,
                                                                                 const cache::Plan& favoured,
                                                                                 config::NodeScoring scoring,
                                                                                 Wording wording, cache::Trial& trial) {
  const cache::TopologyNeed& need = *group.front()->topology;
  const DomainTree& tree = handle.nodes.cluster().domains(need.levels);
  for (const cache::PodSetShape* set : group) {
    if (const auto level = unknown_level(set->topology->request, tree)) {
      return std::unexpected(PodSetFitError::refused(
          *set, {.message = fmt::format("topology \"{}\" has no level {}.", need.name.str(), level->str())}));
    }
  }
  return DomainSearch(handle, tree, group, favoured, scoring, wording, trial).run();
}

bool is_better_scored(const cache::PodSetShape& set) {
  const cache::TopologyNeed& need = *set.topology;
  const api::PodRules& rules = set.pod->rules();
  return !need.anchor && need.request.level.empty() && need.request.slices.empty() &&
         !(rules.prefix.empty() && rules.preferred_nodes.empty() && rules.affinity.empty() && rules.spread.empty());
}

}  // namespace berth::scheduler
