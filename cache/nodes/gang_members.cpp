// How GangCache counts the real pods of its gangs, as they come to nodes and leave them.
#include <algorithm>

#include "cache/nodes/gang_cache.h"

namespace berth::cache {
namespace {

std::int32_t& counter_of(GangPodSet& set, const api::Pod& member) {
  return member.meta.deleted ? set.terminating : set.live;
}

}  // namespace

Gang& GangCache::gang_of(const api::Pod& pod) {
  const api::ObjectKey workload{pod.meta.key.ns, pod.workload};
  Gang& gang = gangs_[workload];
  gang.workload = workload;
  if (!gang.open) closed_.insert(&gang);
  return gang;
}

GangPodSet& GangCache::enrol(Gang& gang, const api::Pod& member) {
  GangPodSet* found = set_for(gang, member);
  GangPodSet& set = found != nullptr ? *found : gang.pod_sets.emplace_back(member.pod_set);
  if (set.name != member.pod_set)
    gang.subgroup_of[member.meta.key.name] = static_cast<std::size_t>(&set - gang.pod_sets.data());
  ++counter_of(set, member);
  return set;
}

GangPodSet& GangCache::strike_off(Gang& gang, const api::Pod& member) {
  GangPodSet& set = *gang.set_of(member);
  gang.subgroup_of.erase(member.meta.key.name);
  --counter_of(set, member);
  return set;
}

bool GangCache::member_arrived(const api::Pod& pod, NodeId node) {
  if (pod.workload.empty() || cluster_[node].strands(pod)) return false;
  Gang& gang = gang_of(pod);
  GangPodSet& set = enrol(gang, pod);
  adjust(gang.members, node, 1);
  set.adopted.clear();
  const bool in_place = !pod.meta.deleted &&
                        std::find(set.placeholders.rbegin(), set.placeholders.rend(), node) != set.placeholders.rend();
  const bool may_leave_room = in_place && set.shape->requests != pod.requests;
  if (in_place) remove_placeholder(set, node);
  trim(set);
  if (!gang.lacks_room()) reindex(gang);
  return may_leave_room;
}

bool GangCache::member_left(const api::Pod& pod, NodeId node) {
  if (pod.workload.empty() || cluster_[node].strands(pod)) return false;
  Gang& gang = gang_of(pod);
  GangPodSet& set = strike_off(gang, pod);
  adjust(gang.members, node, -1);
  const bool held_again = set.missing() > 0;
  if (held_again) {
    cluster_.add_pod(set.shape, node);
    set.placeholders.push_back(node);
    // The node may have been cordoned while the pod ran.
    to_recheck_.insert(node);
    scheduling_queue_.activate_members(gang.workload);
  }
  // With its last pod gone, a gang that lacks room may move whole.
  if (!gang.lacks_room() || gang.members.empty()) reindex(gang);
  return held_again;
}

void GangCache::member_changed(const api::Pod& before, const api::Pod& after, NodeId node) {
  if (after.workload.empty() || cluster_[node].strands(before)) return;
  if (cluster_[node].strands(after)) return lose_member(before, node);
  GangPodSet& set = *gang_of(after).set_of(after);
  --counter_of(set, before);
  ++counter_of(set, after);
}

void GangCache::lose_member(const api::Pod& pod, NodeId node) {
  Gang& gang = gang_of(pod);
  gang.note_loss(cluster_[node].name);
  strike_off(gang, pod);
  adjust(gang.members, node, -1);
  reindex(gang);
}

void GangCache::node_gone(NodeId node) {
  for (const api::PodPtr& pod : std::vector(cluster_[node].pods)) {
    if (pod->workload.empty() || cluster_[node].strands(*pod)) continue;
    if (!pod->is_template()) {
      lose_member(*pod, node);
      continue;
    }
    Gang& gang = gang_of(*pod);
    gang.note_loss(cluster_[node].name);
    remove_placeholder(*gang.set_of(*pod), node);
    reindex(gang);
  }
  to_recheck_.erase(node);
}

void GangCache::node_went_down_or_up(NodeId node) {
  for (const api::PodPtr& pod : std::vector(cluster_[node].pods)) {
    if (pod->workload.empty() || !pod->meta.deleted) continue;
    cluster_[node].strands(*pod) ? lose_member(*pod, node) : void(member_arrived(*pod, node));
  }
}

}  // namespace berth::cache
