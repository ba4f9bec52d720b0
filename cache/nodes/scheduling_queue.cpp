#include "cache/nodes/scheduling_queue.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace berth::cache {

bool WaitingPods::Turn::operator()(const Entry* left, const Entry* right) const {
  return std::tie(right->pod->priority, left->pod->meta.created, left->arrival) <
         std::tie(left->pod->priority, right->pod->meta.created, right->arrival);
}

bool WaitingPods::put(const api::PodPtr& pod) {
  const auto found = entries_.find(pod->meta.key);
  const bool added = found == entries_.end();
  const std::uint64_t arrival = added ? ++arrivals_ : found->second.arrival;
  if (!added) {
    api::PodPtr& known = found->second.pod;
    if (known->workload == pod->workload && known->shape_hash() == pod->shape_hash()) {
      known = pod;
      return false;
    }
    erase(pod->meta.key);
  }
  Entry& entry = entries_[pod->meta.key] = {.pod = pod, .arrival = arrival};
  line_of(*pod).insert(&entry);
  if (!pod->workload.empty()) by_workload_[{pod->meta.key.ns, pod->workload}].insert(pod->meta.key);
  return added;
}

void WaitingPods::erase(const api::ObjectKey& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  const api::PodPtr pod = found->second.pod;
  unpark(found->second);
  line_of(*pod).erase(&found->second);
  tried_.erase(&found->second);
  nominated_in_line_.erase(&found->second);
  entries_.erase(found);
  if (pod->workload.empty()) return;
  const auto members = by_workload_.find({pod->meta.key.ns, pod->workload});
  members->second.erase(pod->meta.key);
  if (members->second.empty()) by_workload_.erase(members);
}

api::PodPtr WaitingPods::next(Line line) {
  Queue& queue = line == Line::Members ? members_ : unqueued_;
  if (turns_owed_ > 0) --turns_owed_;
  const Entry* first = queue.extract(queue.begin()).value();
  nominated_in_line_.erase(first);
  return first->pod;
}

void WaitingPods::park(const api::ObjectKey& key, Changes wake_on) {
  Entry& entry = entries_.at(key);
  unpark(entry);
  entry.wake_on = wake_on;
  entry.nominated = false;
  if (entry.pod->workload.empty()) tried_.insert(&entry);
  if (!wake_on.empty()) parked_[wake_on].insert(key);
}

void WaitingPods::note_nominated(const api::ObjectKey& key) {
  Entry& entry = entries_.at(key);
  entry.nominated = entry.pod->workload.empty();
}

std::vector<api::PodPtr> WaitingPods::unplaced_above(std::int32_t priority, std::size_t most) const {
  std::vector<api::PodPtr> pods;
  for (const Entry* entry : tried_) {
    if (entry->pod->priority <= priority || pods.size() == most) break;
    pods.push_back(entry->pod);
  }
  return pods;
}

bool WaitingPods::hurry_above(std::int32_t priority) {
  if (unqueued_.empty() || (*unqueued_.begin())->pod->priority <= priority) return false;
  hurried_above_ = priority;
  return true;
}

bool WaitingPods::has_urgent() {
  if (unqueued_.empty() || (*unqueued_.begin())->pod->priority <= hurried_above_) hurried_above_.reset();
  return hurried_above_ || !nominated_in_line_.empty();
}

void WaitingPods::unpark(Entry& entry) {
  if (!entry.wake_on.empty()) parked_[std::exchange(entry.wake_on, {})].erase(entry.pod->meta.key);
}

void WaitingPods::wake(const api::ObjectKey& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  Entry& entry = found->second;
  unpark(entry);
  line_of(*entry.pod).insert(&entry);
  if (entry.nominated) nominated_in_line_.insert(&entry);
}

void WaitingPods::wake_members(const api::ObjectKey& workload) {
  const auto found = by_workload_.find(workload);
  if (found == by_workload_.end()) return;
  for (const api::ObjectKey& key : found->second) wake(key);
}

void WaitingPods::wake_all() {
  for (const auto& [key, entry] : entries_) wake(key);
}

bool WaitingPods::could_help(Changes changes) const {
  return std::ranges::any_of(
      parked_, [&](const auto& group) { return group.first.intersects(changes) && !group.second.empty(); });
}

void WaitingPods::hear(Changes& changes) {
  if (changes.empty() || (turns_owed_ > 0 && !(members_.empty() && unqueued_.empty()))) return;
  bool woke = false;
  for (auto& [wake_on, keys] : parked_) {
    if (keys.empty() || !wake_on.intersects(changes)) continue;
    for (const api::ObjectKey& key : std::exchange(keys, {})) wake(key);
    woke = true;
  }
  turns_owed_ = woke ? members_.size() + unqueued_.size() : 0;
  changes = {};
}

}  // namespace berth::cache
