#include "scheduler/admission/hold_limits.h"

#include <fmt/core.h>

#include <algorithm>

#include "scheduler/admission/forecast.h"
#include "scheduler/framework/capacity.h"

namespace berth::scheduler {
namespace {

using cache::PodPlacement;

void release_what_ends(const cache::QuotaNode& node, const cache::QueueState& queues, cache::QuotaTrial& trial) {
  for (const cache::QuotaNode* child : node.children) release_what_ends(*child, queues, trial);
  if (node.is_cohort) return;
  const cache::QueueCounts::Totals& endless = queues.cluster_queue_counts(node.name).endless;
  cache::Usage ending;
  for (const auto& [key, account] : node.accounts) {
    const auto stays = endless.find(key);
    ending.emplace_back(key, api::saturate(account.usage - (stays == endless.end() ? 0 : stays->second)));
  }
  trial.release(node.name, ending);
}

// `places` are all on this node. Any pod may be in the way of one that has ports or affinity.
double room_lacking_on(const cache::NodeInfo& node, std::span<const PodPlacement> places) {
  const api::Pod& pod = *places.front().pod;
  const bool minds_neighbours = !pod.rules().ports.empty() || !pod.rules().affinity.empty();
  const double share = std::max(0.0, share_in_the_way(pod, node, std::ssize(places)));
  return share + (minds_neighbours ? static_cast<double>(node.pods.size()) : 0);
}

// `places` are sorted by node.
float room_lacking(std::span<const PodPlacement> places, const cache::Cluster& cluster) {
  double lacking = 0;
  while (!places.empty()) {
    const std::span<const PodPlacement> here =
        std::ranges::equal_range(places, places.front().node, {}, &PodPlacement::node);
    lacking += room_lacking_on(cluster[here.front().node], here);
    places = places.subspan(here.size());
  }
  return static_cast<float>(lacking);
}

}  // namespace

bool belongs_to_its_node(const api::Pod& pod) {
  const auto& owner = pod.meta.controller;
  return owner && (owner->kind.str() == "DaemonSet" || owner->kind.str() == api::Node::kind.name);
}

bool is_endless(const api::Pod& pod, const cache::QueueState& queues) {
  if (belongs_to_its_node(pod)) return true;
  if (pod.lifetime != api::Lifetime::Endless) return false;
  const cache::WorkloadInfo* owner = pod.workload.empty() ? nullptr : queues.find({pod.meta.key.ns, pod.workload});
  return owner == nullptr || !cache::may_end(*owner->workload);
}

bool can_have_in_the_end(const Name& queue, const cache::Usage& usage, cache::QueueState& queues) {
  if (!queues.has_endless_usage()) return true;
  cache::QuotaTree& projected = queues.projected_quota();
  cache::QuotaTrial then(projected);
  release_what_ends(*projected.root_of(queue), queues, then);
  then.charge(queue, usage);
  return std::ranges::all_of(usage, [&](const auto& charge) {
    return charge.second == 0 || projected.account(queue, charge.first)->available() >= 0;
  });
}

float quota_lacking(const Name& queue, const cache::Usage& usage, const cache::QueueState& queues) {
  float lacking = 0;
  for (const auto& [key, amount] : usage) {
    const cache::Account* account = queues.quota().account(queue, key);
    if (amount == 0 || account == nullptr) continue;
    lacking += static_cast<float>(std::max<api::Total>(0, amount - account->available())) / static_cast<float>(amount);
  }
  return lacking;
}

// A start in the past is no known start: the booking then waits for what is stopping, which may never stop.
bool BookingDeadlines::lets_stand(const Booking& booking, const AdmissionContext& owner,
                                  const cache::Cluster& cluster) {
  cache::HoldTimer& timer = owner.queues.hold_timer(owner.entry.workload->meta.key);
  if (booking.start > owner.now) {
    timer.stop();
    return true;
  }
  const cache::HoldTimer::Lack lack{quota_lacking(booking.queue, booking.usage, owner.queues),
                                    room_lacking(booking.places, cluster)};
  const bool stands = timer.note(lack, owner.now, config_.hold_timeout);
  Time& deadline = stands ? end_ : resumption_;
  deadline = std::min(deadline, timer.next_turn(owner.now, config_.hold_timeout));
  return stands;
}

bool BookingDeadlines::take_due(Time now) {
  if (std::exchange(timeout_, config_.hold_timeout) == config_.hold_timeout && now < std::min(end_, resumption_))
    return false;
  end_ = resumption_ = Time::max();
  return true;
}

// A booking that stands again matters only to the next decision, and its user. An alarm for that would never let a
// simulation end.
std::optional<Time> BookingDeadlines::next_alarm() const {
  const Time alarm = clock_ == Clock::Real ? std::min(end_, resumption_) : end_;
  return alarm == Time::max() ? std::nullopt : std::optional(alarm);
}

Name describe_lapse(const AdmissionContext& owner) {
  const Duration timeout = owner.config.scheduler.hold_timeout;
  return fmt::format("It came no closer to starting in {} (scheduler.holdTimeout), so nothing is kept for it until {}",
                     format_duration(timeout), format_time(owner.entry.hold_timer.next_turn(owner.now, timeout)));
}

}  // namespace berth::scheduler
