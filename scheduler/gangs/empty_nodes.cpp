#include "scheduler/gangs/empty_nodes.h"

#include <algorithm>

#include "scheduler/framework/capacity.h"

namespace berth::scheduler {
namespace {

using cache::DomainTree;

// A node pool's nodes tend to have adjacent ids, so a stride of a large prime reaches each pool soon.
std::int64_t most_anywhere(std::span<const NodeInfo> nodes, const EmptyCapacity& capacity, std::int64_t enough) {
  constexpr std::size_t stride = 1'000'003;
  std::int64_t most = 0;
  for (std::size_t seen = 0; seen < nodes.size() && most < enough; ++seen)
    most += std::min(capacity.of(nodes[seen * stride % nodes.size()]), enough);
  return most;
}

class DomainCount {
 public:
  DomainCount(cache::Cluster& cluster, const cache::PodSetShape& set, const EmptyCapacity& capacity)
      : cluster_(cluster),
        tree_(cluster.domains(set.topology->levels)),
        request_(set.topology->request),
        capacity_(capacity),
        enough_(set.count) {}

  std::int64_t most() const {
    const bool as_a_whole = request_.mode == api::TopologyRequest::Mode::Required;
    const auto [first, end] = tree_.at_depth(as_a_whole ? tree_.depth_of(request_.level).value_or(0) : 0);
    std::int64_t most = 0;
    for (DomainTree::Index domain = first; domain < end && most < enough_; ++domain) most = std::max(most, in(domain));
    return most;
  }

 private:
  std::int64_t in(DomainTree::Index index) const {
    const DomainTree::Domain& domain = tree_[index];
    if (tree_.is_node(index)) return std::min(capacity_.of(cluster_[domain.node]), enough_);
    std::int64_t room = 0;
    for (auto child = domain.children.begin; child < domain.children.end && room < enough_; ++child) room += in(child);
    for (const api::TopologyRequest::Slices& slices : request_.slices) {
      if (room < enough_ && slices.size > 0 && tree_.depth_of(slices.level) == domain.depth) room -= room % slices.size;
    }
    return room;
  }

  const cache::Cluster& cluster_;
  const DomainTree& tree_;
  const api::TopologyRequest& request_;
  const EmptyCapacity& capacity_;
  std::int64_t enough_;
};

}  // namespace

std::int64_t most_on_empty_domains(cache::NodeState& state, const cache::PodSetShape& set) {
  return DomainCount(state.cluster(), set, EmptyCapacity(state.cluster(), *set.pod)).most();
}

std::int64_t most_on_empty_nodes(cache::NodeState& state, const cache::PodSetShape& set) {
  if (set.topology && set.topology->request.is_strict()) return most_on_empty_domains(state, set);
  return most_anywhere(state.cluster().nodes(), EmptyCapacity(state.cluster(), *set.pod), set.count);
}

cache::Cause too_few_nodes(std::int64_t most) {
  return {.kind = most == 0 ? cache::Cause::Kind::NoNodeWouldHold : cache::Cause::Kind::EmptyNodesTooFew,
          .limit = most};
}

}  // namespace berth::scheduler
