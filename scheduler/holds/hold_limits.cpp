#include "scheduler/holds/hold_limits.h"

#include <algorithm>

#include "scheduler/framework/capacity.h"

namespace berth::scheduler {
namespace {

using cache::PodPlacement;

void release_what_ends(const cache::QuotaNode& node, const cache::QueueState& queues, cache::QuotaTrial& trial) {
  const cache::QueueCounts::Totals& endless = queues.quota().cluster_queue_counts(node.name).endless;
  cache::Usage ending;
  for (const auto& [key, account] : node.accounts) {
    const auto stays = endless.find(key);
    ending.emplace_back(key, api::saturate(account.usage - (stays == endless.end() ? 0 : stays->second)));
  }
  trial.release(node.name, ending);
}

// `pods` are all on one node. Any pod may be in the way of one that has ports or affinity.
double room_lacking_on(cache::Cluster& cluster, std::span<const PodPlacement> pods) {
  const cache::NodeInfo& node = cluster[pods.front().node];
  const api::Pod& pod = *pods.front().pod;
  const bool minds_neighbours = !pod.rules().ports.empty() || !pod.rules().affinity.empty();
  const double share = std::max(0.0, share_in_the_way(cluster, pod, node, std::ssize(pods)));
  return share + (minds_neighbours ? static_cast<double>(node.pods.size()) : 0);
}

// `pods` are sorted by node.
float room_lacking(std::span<const PodPlacement> pods, cache::Cluster& cluster) {
  double lacking = 0;
  while (!pods.empty()) {
    const std::span<const PodPlacement> here = on_node(pods, pods.front().node);
    lacking += room_lacking_on(cluster, here);
    pods = pods.subspan(here.size());
  }
  return static_cast<float>(lacking);
}

// The queue's shortfall of `usage`, as the sum of each resource's missing share.
float quota_lacking(const Name& queue, const cache::Usage& usage, const cache::QueueState& queues) {
  float lacking = 0;
  for (const auto& [key, amount] : usage) {
    const cache::Account* account = queues.quota().current().account(queue, key);
    if (amount == 0 || account == nullptr) continue;
    lacking += static_cast<float>(std::max<api::Total>(0, amount - account->available())) / static_cast<float>(amount);
  }
  return lacking;
}

}  // namespace

bool is_endless(const api::Pod& pod, const cache::QueueState& queues) {
  if (api::is_part_of_a_node(pod.meta.controller)) return true;
  if (pod.lifetime != api::Lifetime::Endless) return false;
  const cache::WorkloadInfo* owner = queues.owner_of(pod);
  return owner == nullptr || !cache::may_end(*owner);
}

bool can_have_in_the_end(const Name& queue, const cache::Usage& usage, cache::QueueState& queues) {
  if (!queues.quota().has_endless_usage()) return true;
  cache::QuotaTree& projected = queues.quota().projected();
  cache::QuotaTrial then(projected);
  projected.root_of(queue)->for_each_queue([&](const auto& each) { release_what_ends(each, queues, then); });
  then.charge(queue, usage);
  return std::ranges::all_of(usage, [&](const auto& charge) {
    return charge.second == 0 || projected.account(queue, charge.first)->available() >= 0;
  });
}

// A start in the past is no known start: the hold then waits for what is stopping, which may never stop.
bool extend(Hold& hold, const SchedulingContext& context) {
  cache::HoldTimer& timer = context.queues.hold_timer(hold.owner);
  if (hold.start > context.now) {
    timer.stop();
    hold.end = *hold.start;
    return true;
  }
  cache::HoldTimer::Lack lack{.quota = quota_lacking(hold.queue, hold.quota, context.queues)};
  if (!hold.pods.empty()) lack.room = room_lacking(hold.pods, context.nodes.cluster());
  const bool stands = timer.note(lack, context.now, context.config.scheduler.hold_timeout);
  hold.end = timer.next_turn(context.now, context.config.scheduler.hold_timeout);
  return stands;
}

cache::Cause lapse_of(const AdmissionContext& owner) {
  const Duration timeout = owner.config.scheduler.hold_timeout;
  return {.kind = cache::Cause::Kind::HoldLapsed,
          .subject = format_duration(timeout),
          .detail = format_time(owner.entry.hold_timer.next_turn(owner.now, timeout))};
}

}  // namespace berth::scheduler
