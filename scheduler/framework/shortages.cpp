#include "scheduler/framework/shortages.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace berth::scheduler {
namespace {

constexpr std::size_t last_request_bit = 31;

std::uint32_t limiting_requests(const api::Pod& pod, const cache::NodeInfo& node) {
  if (!node.node || !api::has_all(node.node->meta.labels, pod.node_selector)) return 0;
  api::Amount now = std::numeric_limits<api::Amount>::max();
  api::Amount if_empty = now;
  std::uint32_t limiting = 0;
  for (std::size_t index = 0; const auto& [resource, request] : pod.requests) {
    const std::uint32_t bit = 1U << std::min(index++, last_request_bit);
    if (request <= 0) continue;
    const cache::NodeResource& amounts = node.resource(resource);
    const api::Amount copies = api::saturate(std::max<api::Total>(0, amounts.free())) / request;
    if (copies <= now) limiting = bit | (copies == now ? limiting : 0);
    now = std::min(now, copies);
    if_empty = std::min(if_empty, amounts.allocatable / request);
  }
  return now < if_empty ? limiting : 0;
}

}  // namespace

std::vector<Name> Shortages::take(cache::Cluster& cluster, const api::Pod& pod) {
  by_node_.resize(cluster.nodes().size());
  nodes_limited_.resize(std::min(pod.requests.size(), last_request_bit + 1));
  cluster.for_each_changed(reader_, [&](const cache::NodeInfo& node) { set(node.id, limiting_requests(pod, node)); });
  std::vector<Name> resources;
  for (std::size_t index = 0; const auto& [resource, request] : pod.requests) {
    if (nodes_limited_[std::min(index++, last_request_bit)] > 0) resources.push_back(resource);
  }
  return resources;
}

void Shortages::set(cache::NodeId node, Requests limiting) {
  const Requests before = std::exchange(by_node_[node], limiting);
  for (std::size_t bit = 0; before != limiting && bit < nodes_limited_.size(); ++bit) {
    nodes_limited_[bit] +=
        static_cast<std::int32_t>((limiting >> bit) & 1U) - static_cast<std::int32_t>((before >> bit) & 1U);
  }
}

}  // namespace berth::scheduler
