#include "simulator/run/simulated_pods.h"

#include <fmt/core.h>

#include <algorithm>

#include "cache/nodes/device_fit.h"
#include "cache/nodes/node_share.h"

namespace berth::simulator {
namespace {

// No simulated controller would create the claims of ephemeral volumes.
api::Pod without_ephemeral_volumes(api::Pod pod) {
  const auto is_ephemeral = [](const api::ClaimedVolume& volume) { return volume.ephemeral.has_value(); };
  if (std::ranges::none_of(pod.rules().claims, is_ephemeral)) return pod;
  api::PodRules rules = pod.rules();
  std::erase_if(rules.claims, is_ephemeral);
  pod.rare = std::make_shared<const api::PodRules>(std::move(rules));
  return pod;
}

// A pod that the input puts on a node gets its devices there, unless the input has its claims too.
void give_devices(const api::PodPtr& pod, cache::NodeState& nodes) {
  cache::DeviceCache& devices = nodes.cluster().devices();
  const cache::NodeInfo* node = nodes.cluster().find(pod->node_name);
  if (node == nullptr || node->pools.empty() || !devices.claims.of_consumer(pod->meta.uid).empty()) return;
  cache::ClaimChoices choices;
  if (cache::DeviceFit(devices, *pod).choose(*node, choices) && !choices.empty()) nodes.assume(pod, node->id, choices);
}

}  // namespace

void SimulatedPods::create(std::size_t work, const Name& name, std::span<const cache::PodSetShape> wanted,
                           std::span<const api::PodPtr> residents, api::Lifetime usual) {
  const auto with_lifetime = [&](api::Pod pod) {
    if (pod.lifetime == api::Lifetime::Unstated) pod.lifetime = usual;
    return pod;
  };
  JobPods& job_pods = pods_[work];
  std::vector<api::PodPtr>& pods = job_pods.pods;
  for (const api::PodPtr& resident : residents)
    pods.push_back(std::make_shared<const api::Pod>(with_lifetime(*resident)));
  NameMap<std::int64_t> present;
  for (const api::PodPtr& resident : residents) ++present[resident->pod_set];
  for (const cache::PodSetShape& set : wanted) {
    api::Pod pod = with_lifetime(without_ephemeral_volumes(*set.pod));
    if (pod.pod_set.empty()) pod.pod_set = set.name;
    // The residents of a pod set stand for its first subgroups.
    const std::int64_t missing = set.count - present.get(pod.pod_set);
    if (present.contains(pod.pod_set)) present[pod.pod_set] = std::max<std::int64_t>(0, -missing);
    // The oldest pod takes the last held place, and the first pod is to have the first.
    for (std::int64_t age = missing; age > 0; --age) {
      pod.meta.uid = pod.meta.key.name = fmt::format("{}#{}", name.str(), created_ + age);
      pod.meta.created = Time{} + Duration{created_ + age};
      pods.push_back(std::make_shared<const api::Pod>(pod));
    }
    created_ += std::max<std::int64_t>(0, missing);
  }
  for (std::size_t position = 0; position < pods.size(); ++position) {
    const api::PodPtr& pod = pods[position];
    members_[pod->meta.key] = {work, position};
    job_pods.unbound += pod->node_name.empty() ? 1 : 0;
    nodes_.count_pod(nullptr, pod.get());
    if (!pod->node_name.empty()) give_devices(pod, nodes_);
    nodes_.set_pod(pod);
  }
}

void SimulatedPods::remove(std::size_t work) {
  const auto job_pods = pods_.extract(work);
  for (const api::PodPtr& pod : job_pods.mapped().pods) {
    members_.erase(pod->meta.key);
    nodes_.count_pod(pod.get(), nullptr);
    nodes_.remove_pod(pod->meta.key);
  }
}

std::size_t SimulatedPods::bind(const scheduler::Binding& binding, Time now) {
  const auto [work, position] = members_.at(binding.pod->meta.key);
  auto bound = std::make_shared<api::Pod>(*binding.pod);
  bound->node_name = binding.node;
  bound->started = now;
  JobPods& job_pods = pods_.at(work);
  --job_pods.unbound;
  nodes_.set_pod(job_pods.pods[position] = std::move(bound));
  return work;
}

void SimulatedPods::note(const scheduler::PendingPod& notice) {
  if (const auto work = owner_of(*notice.pod)) pods_.at(*work).last_reason = notice.why;
}

std::optional<std::size_t> SimulatedPods::owner_of(const api::Pod& pod) const {
  const auto found = members_.find(pod.meta.key);
  return found == members_.end() ? std::nullopt : std::optional(found->second.work);
}

std::vector<Run::PodOnNode> SimulatedPods::pods_on_nodes(std::size_t work) const {
  std::vector<Run::PodOnNode> pods;
  for (const api::PodPtr& pod : pods_.at(work).pods) {
    const cache::NodeInfo* node = nodes_.cluster().find(pod->node_name);
    pods.push_back(
        {pod->node_name, node == nullptr ? 0 : cache::share_of_node(*pod, *node, nodes_.cluster().devices())});
  }
  return pods;
}

std::string SimulatedPods::why_unbound(std::size_t work) const {
  const JobPods& job_pods = pods_.at(work);
  std::string reason = job_pods.last_reason ? job_pods.last_reason->with_foreign_names().message() : "";
  if (job_pods.pods.size() == 1) return reason;
  return fmt::format("{} of its {} pods found no node: {}", job_pods.unbound, job_pods.pods.size(), reason);
}

}  // namespace berth::simulator
