// How NodeState follows devices and claims, and keeps what the Reserve step has chosen for an assumed pod.
#include "cache/nodes/scheduler_cache.h"

namespace berth::cache {

void NodeState::set_object(const api::ObjectKey& key, Pool::SlicePtr slice) {
  follow_devices(cluster_.set_slice(key.name, std::move(slice)));
}

void NodeState::set_object(const api::ObjectKey& key, DeviceClassPtr device_class) {
  follow_devices(cluster_.set_device_class(key.name, std::move(device_class)));
  events_.add(ClusterEvent::Claims);
}

void NodeState::set_object(const api::ObjectKey& key, std::shared_ptr<const api::DeviceTaintRule> rule) {
  follow_devices(cluster_.set_taint_rule(key.name, std::move(rule)));
}

void NodeState::set_object(const api::ObjectKey& key, const ResourceClaimPtr& claim) {
  DeviceCache& devices = cluster_.devices();
  const ClaimInfo* known = devices.claims.find(key);
  const ResourceClaimPtr either = claim || known == nullptr ? claim : known->stored;
  follow_usage(devices.claims.set(key, claim));
  if (claim && claim->allocation) devices.planned.drop_shared(key);

  // Most claims are one pod's own, and say nothing to the others.
  if (either && either->meta.controller && (!either->pod_claim_name.empty() || either->is_for_extended_resources)) {
    scheduling_queue_.activate({key.ns, either->meta.controller->name});
  } else {
    events_.add(ClusterEvent::Claims);
  }
}

void NodeState::follow_devices(std::span<const NodeId> changed) {
  if (!changed.empty()) ++inputs_;
  for (const NodeId node : changed) {
    fragmentation_.forget(node);
    gangs_.mark_for_recheck(node);
    events_.add(ClusterEvent::NodeChanged, node);
  }
}

// Another scheduler knows nothing of the devices that are held, and may have taken one.
void NodeState::follow_usage(const PoolChanges& changes) {
  for (const Pool* pool : changes.freed) {
    for (const NodeId node : cluster_.note_usage_of(*pool)) events_.add(ClusterEvent::RoomFreed, node);
  }
  for (const Pool* pool : changes.taken) {
    for (const NodeId node : cluster_.note_usage_of(*pool)) gangs_.mark_for_recheck(node);
  }
}

void NodeState::assume(const api::Pod& pod, const NodeInfo& node, const VolumeChoice& choice) {
  catalog_.assume_volume(pod.meta.key, node.name, choice);
}

void NodeState::assume(const api::Pod& pod, const NodeInfo& /*node*/, const DeviceChoice& choice) {
  DeviceCache& devices = cluster_.devices();
  devices.planned.drop_shared(choice.claim);
  for (const Pool* pool : devices.claims.assume(choice.claim, pod.meta.uid, choice.allocation).taken)
    cluster_.note_usage_of(*pool);
}

void NodeState::forget_choices(const api::Pod& pod, bool waits_again) {
  if (catalog_.forget_volumes(pod.meta.key)) events_.add(ClusterEvent::Storage);
  ClaimCache& claims = cluster_.devices().claims;
  if (claims.of_consumer(pod.meta.uid).empty()) return;
  follow_usage(claims.forget(pod.meta.uid, waits_again));
  // A claim that the pod shared may now be free to go elsewhere.
  if (std::ranges::any_of(pod.rules().resource_claims, [](const auto& each) { return each.template_name.empty(); }))
    events_.add(ClusterEvent::Claims);
}

}  // namespace berth::cache
