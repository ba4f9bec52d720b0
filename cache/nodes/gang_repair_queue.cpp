// Which of the gangs that lack room GangCache has planned next, and what unblocks the others.
#include <algorithm>
#include <tuple>

#include "cache/nodes/gang_cache.h"

namespace berth::cache {
namespace {

void forget_losses(Gang& gang) {
  gang.lost_nodes.clear();
  gang.lost_nodes_told = 0;
}

bool takes_offers(const Gang& gang) { return gang.shortage->awaits_nodes && gang.shortage->node_by_node; }

// By its selector and requests alone, with the unqueued pods that it outranks gone.
bool could_take(const NodeInfo& node, const api::Pod& pod, bool outranks_any) {
  if (!node.node || !api::has_all(node.node->meta.labels, pod.node_selector)) return false;
  return std::ranges::all_of(pod.requests, [&](const api::Resources::Entry& request) {
    api::Total room = node.resource(request.first).free();
    for (const api::PodPtr& other : outranks_any ? node.pods : std::span<const api::PodPtr>()) {
      if (other->workload.empty() && other->priority < pod.priority) room += other->requests.get(request.first);
    }
    return request.second <= 0 || request.second <= room;
  });
}

// Answers for one state of the nodes. Gangs tend to be alike, so it remembers the last pod that could use none.
class Offer {
 public:
  Offer(const std::set<NodeId>& nodes, const Cluster& cluster) : nodes_(nodes), cluster_(cluster) {}

  bool is_of_use_to(const Gang& gang) {
    return std::ranges::any_of(gang.pod_sets,
                               [&](const GangPodSet& set) { return set.missing() > 0 && suits(*set.shape); });
  }

 private:
  bool suits(const api::Pod& pod) {
    const auto needs = [](const api::Pod& each) { return std::tie(each.requests, each.node_selector, each.priority); };
    if (unsuited_ != nullptr && needs(*unsuited_) == needs(pod)) return false;
    const bool outranks_any = cluster_.has_unqueued_below(pod.priority);
    if (std::ranges::any_of(nodes_, [&](NodeId node) { return could_take(cluster_[node], pod, outranks_any); }))
      return true;
    unsuited_ = &pod;
    return false;
  }

  const std::set<NodeId>& nodes_;
  const Cluster& cluster_;
  const api::Pod* unsuited_ = nullptr;
};

}  // namespace

void GangCache::queue_for_repair(Gang& gang) {
  blocked_.erase(age_of(gang));
  to_repair_[age_of(gang)] = &gang;
}

// Queues the gang for repair if it lacks room, and deletes a closed gang that has no members left.
void GangCache::reindex(Gang& gang) {
  if (gang.lacks_room()) return queue_for_repair(gang);
  const Age key = age_of(gang);
  blocked_.erase(key);
  to_repair_.erase(key);
  forget_losses(gang);
  if (std::exchange(gang.shortage, nullptr)) scheduling_queue_.activate_members(gang.workload);
  const auto is_empty = [](const GangPodSet& set) { return set.live == 0 && set.terminating == 0; };
  if (gang.open || !std::ranges::all_of(gang.pod_sets, is_empty)) return;
  closed_.erase(&gang);
  gangs_.erase(key.second);
}

bool GangCache::has_any_to_repair() const {
  if (!to_recheck_.empty() || !to_repair_.empty() || !offered_.empty()) return true;
  return events_.for_gangs.intersects(awaited_) && !blocked_.empty();
}

void GangCache::unblock_for_events() {
  const ClusterEvents events = std::exchange(events_.for_gangs, {});
  if (!events.intersects(awaited_)) return;
  awaited_ = {};
  bool makes_offers = false;
  for (auto each = blocked_.begin(); each != blocked_.end();) {
    const Gang& gang = *each->second;
    const ClusterEvents retry_on = gang.shortage->retry_on;
    if (events.intersects(takes_offers(gang) ? retry_on.without(node_local_events) : retry_on)) {
      to_repair_.insert(blocked_.extract(each++));
      continue;
    }
    awaited_ |= retry_on;
    makes_offers |= takes_offers(gang);
    ++each;
  }
  if (!makes_offers || !events.intersects(node_local_events)) return;
  offered_up_to_.reset();
  if (const auto changed = cluster_.catch_up(changes_)) return offered_.insert(changed->begin(), changed->end());
  for (const NodeInfo& node : cluster_.nodes()) offered_.insert(node.id);
}

// Unblocks at most one gang, since that may use up the nodes.
void GangCache::offer_changed_nodes() {
  if (offered_.empty()) return;
  Offer offer(offered_, cluster_);
  for (auto each = offered_up_to_ ? blocked_.upper_bound(*offered_up_to_) : blocked_.begin(); each != blocked_.end();
       ++each) {
    if (!takes_offers(*each->second) || !offer.is_of_use_to(*each->second)) continue;
    offered_up_to_ = each->first;
    return queue_for_repair(*each->second);
  }
  offered_.clear();
}

Gang* GangCache::next_to_repair() {
  unblock_for_events();
  // The gang that took the last offer is planned before the next offer is made.
  if (!offered_up_to_ || !to_repair_.contains(*offered_up_to_)) offer_changed_nodes();
  return to_repair_.empty() ? nullptr : to_repair_.begin()->second;
}

void GangCache::record_plan(Gang& gang, const Plan& plan, std::optional<Shortage> shortage) {
  const std::uint64_t revision = cluster_.revision();
  add_placeholders(gang, plan);
  // A partial plan can turn out complete, although planning the gang as a whole failed.
  if (!gang.lacks_room()) {
    shortage.reset();
    forget_losses(gang);
  }
  // Consume the events before this gang is blocked, so that its own new placeholders do not unblock it.
  unblock_for_events();
  if (shortage) shortage->awaits_nodes = gang.misses_only_autoscaled_pods();
  const bool goes_on = shortage && gang.shortage && shortage->awaits_nodes == gang.shortage->awaits_nodes;
  if (goes_on) {
    shortage->since = gang.shortage->since;
    shortage->last_turned_away = gang.shortage->last_turned_away;
    shortage->starts_in_stages = gang.shortage->starts_in_stages;
  }
  if (!goes_on || !shortage->cause.is_same_as(gang.shortage->cause) || cluster_.revision() != revision)
    scheduling_queue_.activate_members(gang.workload);
  gang.shortage = shortage ? std::make_unique<Shortage>(*std::move(shortage)) : nullptr;
  to_repair_.erase(age_of(gang));
  blocked_.erase(age_of(gang));
  if (!gang.shortage) return;
  blocked_[age_of(gang)] = &gang;
  awaited_ |= gang.shortage->retry_on;
}

std::vector<Gang*> GangCache::short_of_room() {
  std::vector<Gang*> found;
  for (const auto* gangs : {&blocked_, &to_repair_}) {
    for (const auto& [age, gang] : *gangs) {
      if (gang->shortage) found.push_back(gang);
    }
  }
  return found;
}

}  // namespace berth::cache
