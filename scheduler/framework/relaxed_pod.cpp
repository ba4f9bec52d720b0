#include "scheduler/framework/relaxed_pod.h"

#include <algorithm>
#include <memory>

#include "cache/quota/equivalence.h"
#include "scheduler/framework/node_search.h"

namespace berth::scheduler {

using cache::rounded_down;

RelaxedPod::RelaxedPod(const Handle& handle, api::PodPtr pod)
    : nodes_(handle.nodes), equivalence_(handle.equivalence), pod_(std::move(pod)) {
  const auto is_round = [](const api::Resources::Entry& request) {
    return rounded_down(request.second) == request.second;
  };
  if (!std::ranges::all_of(pod_->requests, is_round)) {
    auto smaller = std::make_shared<api::Pod>(*pod_);
    for (const auto& [resource, amount] : pod_->requests) smaller->requests[resource] = rounded_down(amount);
    smaller->scored_cpu = rounded_down(pod_->scored_cpu);
    smaller->scored_memory = rounded_down(pod_->scored_memory);
    pod_ = std::move(smaller);
  }
  key_ = equivalence_.class_of(pod_, cache::DeviceFit(nodes_.cluster().devices(), *pod_))->serial;
  key_ = mix_hash(mix_hash(key_, static_cast<std::size_t>(pod_->priority)), pod_->may_preempt ? 1 : 0);
}

std::vector<NodeId> RelaxedPod::open_nodes(config::NodeScoring scoring) const {
  const Filters filters(nodes_, *pod_);
  return NodeSearch(equivalence_, pod_, filters, scoring).open_nodes();
}

}  // namespace berth::scheduler
