#include "cache/nodes/scheduling_queue.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "api/core/pod_shape.h"

namespace berth::cache {

bool SchedulingQueue::Order::operator()(const Entry* left, const Entry* right) const {
  return std::tie(right->pod->priority, left->pod->meta.created, left->arrival) <
         std::tie(left->pod->priority, right->pod->meta.created, right->arrival);
}

bool SchedulingQueue::add(const api::PodPtr& pod) {
  const auto found = entries_.find(pod->meta.key);
  const bool added = found == entries_.end();
  const std::uint64_t arrival = added ? ++arrivals_ : found->second.arrival;
  if (!added) {
    api::PodPtr& known = found->second.pod;
    if (known->workload == pod->workload && api::shape_hash(*known) == api::shape_hash(*pod) &&
        known->rules().resource_claims == pod->rules().resource_claims) {
      known = pod;
      return false;
    }
    erase(pod->meta.key);
  }
  Entry& entry = entries_[pod->meta.key] = {.pod = pod, .arrival = arrival};
  lane_of(*pod).insert(&entry);
  if (!pod->workload.empty()) by_workload_[{pod->meta.key.ns, pod->workload}].insert(pod->meta.key);
  return added;
}

void SchedulingQueue::erase(const api::ObjectKey& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  const api::PodPtr pod = found->second.pod;
  unindex(found->second);
  end_scouting(found->second, std::nullopt);
  lane_of(*pod).erase(&found->second);
  tried_.erase(&found->second);
  active_nominated_.erase(&found->second);
  entries_.erase(found);
  if (pod->workload.empty()) return;
  const auto members = by_workload_.find({pod->meta.key.ns, pod->workload});
  members->second.erase(pod->meta.key);
  if (members->second.empty()) by_workload_.erase(members);
}

api::PodPtr SchedulingQueue::find(const api::ObjectKey& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : found->second.pod;
}

std::vector<api::PodPtr> SchedulingQueue::members_of(const api::ObjectKey& workload) const {
  std::vector<api::PodPtr> pods;
  if (const auto found = by_workload_.find(workload); found != by_workload_.end()) {
    for (const api::ObjectKey& key : found->second) pods.push_back(entries_.at(key).pod);
  }
  return pods;
}

api::PodPtr SchedulingQueue::pop(Lane lane) {
  Queue& queue = lane == Lane::Members ? members_ : unqueued_;
  if (turns_owed_ > 0) --turns_owed_;
  const Entry* first = queue.extract(queue.begin()).value();
  active_nominated_.erase(first);
  return first->pod;
}

void SchedulingQueue::mark_unschedulable(const api::ObjectKey& key, ClusterEvents retry_on,
                                         std::optional<std::size_t> lack) {
  Entry& entry = entries_.at(key);
  unindex(entry);
  end_scouting(entry, lack);
  entry.lack = lack;
  if (lack) {
    lacking_[*lack].waiting.insert(&entry);
    retry_on = retry_on.without(ClusterEvent::RoomFreed);
  }
  lane_of(*entry.pod).erase(&entry);
  active_nominated_.erase(&entry);
  entry.retry_on = retry_on;
  entry.nominated = false;
  if (entry.pod->workload.empty()) tried_.insert(&entry);
  if (!retry_on.empty()) unschedulable_[retry_on].insert(key);
}

void SchedulingQueue::note_nominated(const api::ObjectKey& key) {
  Entry& entry = entries_.at(key);
  entry.nominated = entry.pod->workload.empty();
}

std::vector<api::PodPtr> SchedulingQueue::unplaced_above(std::int32_t priority, std::size_t most) const {
  std::vector<api::PodPtr> pods;
  for (const Entry* entry : tried_) {
    if (entry->pod->priority <= priority || pods.size() == most) break;
    pods.push_back(entry->pod);
  }
  return pods;
}

bool SchedulingQueue::mark_urgent_above(std::int32_t priority) {
  if (unqueued_.empty() || (*unqueued_.begin())->pod->priority <= priority) return false;
  urgent_above_ = priority;
  return true;
}

bool SchedulingQueue::has_urgent() {
  if (unqueued_.empty() || (*unqueued_.begin())->pod->priority <= urgent_above_) urgent_above_.reset();
  return urgent_above_ || !active_nominated_.empty();
}

void SchedulingQueue::unindex(Entry& entry) {
  if (!entry.retry_on.empty()) unschedulable_[std::exchange(entry.retry_on, {})].erase(entry.pod->meta.key);
  const auto pods = entry.lack ? lacking_.find(*entry.lack) : lacking_.end();
  if (pods == lacking_.end() || pods->second.scout == &entry) return;
  entry.lack.reset();
  pods->second.waiting.erase(&entry);
  if (pods->second.waiting.empty() && pods->second.scout == nullptr) lacking_.erase(pods);
}

void SchedulingQueue::send_scout(Lacking& pods) {
  pods.scout = pods.waiting.extract(pods.waiting.begin()).value();
  activate(pods.scout->pod->meta.key);
}

// For a pod that is done with its try, and has failed with `lack` or with none.
void SchedulingQueue::end_scouting(Entry& entry, std::optional<std::size_t> lack) {
  if (!entry.lack) return;
  const auto pods = lacking_.find(*std::exchange(entry.lack, std::nullopt));
  pods->second.scout = nullptr;
  if (pods->second.waiting.empty()) {
    lacking_.erase(pods);
  } else if (lack != pods->first) {
    send_scout(pods->second);
  }
}

void SchedulingQueue::activate(const api::ObjectKey& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  unindex(entry);
  lane_of(*entry.pod).insert(&entry);
  if (entry.nominated) active_nominated_.insert(&entry);
}

void SchedulingQueue::activate_members(const api::ObjectKey& workload) {
  const auto found = by_workload_.find(workload);
  if (found == by_workload_.end()) return;
  for (const api::ObjectKey& key : found->second) activate(key);
}

void SchedulingQueue::activate_all() {
  for (const auto& [key, entry] : entries_) activate(key);
}

bool SchedulingQueue::could_help(ClusterEvents events) const {
  if (events.intersects(ClusterEvent::RoomFreed) && !lacking_.empty()) return true;
  return std::ranges::any_of(
      unschedulable_, [&](const auto& group) { return group.first.intersects(events) && !group.second.empty(); });
}

void SchedulingQueue::activate_for(ClusterEvents& events) {
  if (events.empty() || (turns_owed_ > 0 && !(members_.empty() && unqueued_.empty()))) return;
  bool activated = false;
  for (auto& [retry_on, keys] : unschedulable_) {
    if (keys.empty() || !retry_on.intersects(events)) continue;
    for (const api::ObjectKey& key : std::exchange(keys, {})) activate(key);
    activated = true;
  }
  for (auto& [lack, pods] : lacking_) {
    if (!events.intersects(ClusterEvent::RoomFreed) || pods.scout != nullptr) continue;
    send_scout(pods);
    activated = true;
  }
  turns_owed_ = activated ? members_.size() + unqueued_.size() : 0;
  events = {};
}

}  // namespace berth::cache
