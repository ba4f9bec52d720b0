#include "cache/nodes/gang_cache.h"

#include <algorithm>

#include "api/kueue/conditions.h"

namespace berth::cache {
namespace {

constexpr std::size_t most_lessons = 256;

HeldSet& set_named(Gang& gang, const Name& name) {
  HeldSet* set = gang.find(name);
  return set != nullptr ? *set : gang.sets.emplace_back(name);
}

std::int32_t& counter_of(HeldSet& set, const api::Pod& member) {
  return member.meta.deleted ? set.terminating : set.live;
}

std::int32_t held(const HeldSet& set) { return static_cast<std::int32_t>(set.places.size()); }

void note_loss(Gang& gang, const Name& node) {
  if (std::ranges::count(gang.lost_nodes, node) == 0) gang.lost_nodes.push_back(node);
}

void forget_losses(Gang& gang) {
  gang.lost_nodes.clear();
  gang.lost_nodes_told = 0;
}

bool is_helped(const Gang& gang, Changes changes) {
  return gang.shortage && gang.shortage->wake_on.intersects(changes);
}

}  // namespace

std::int32_t HeldSet::missing() const { return std::max(0, count - live - terminating - held(*this)); }

HeldSet* Gang::find(const Name& pod_set) {
  const auto found = std::ranges::find(sets, pod_set, &HeldSet::name);
  return found == sets.end() ? nullptr : &*found;
}

bool Gang::lacks_room() const {
  return std::ranges::any_of(sets, [](const HeldSet& set) { return set.missing() > 0; });
}

bool Gang::has_started() const {
  return std::ranges::any_of(sets, [](const HeldSet& set) { return set.live > 0; });
}

Gang* Rooms::find(const api::ObjectKey& workload) {
  const auto found = gangs_.find(workload);
  return found != gangs_.end() && found->second.open ? &found->second : nullptr;
}

bool Rooms::is_open(const api::ObjectKey& workload) const {
  const auto found = gangs_.find(workload);
  return found != gangs_.end() && found->second.open;
}

std::vector<Footing> Rooms::footings_of(const api::ObjectKey& workload) const {
  const auto found = gangs_.find(workload);
  if (found == gangs_.end()) return {};
  std::vector<Footing> footings;
  for (const auto& [node, members] : found->second.members) {
    for (const api::PodPtr& pod : cluster_[node].pods) {
      const bool is_member = pod->workload == workload.name && pod->meta.key.ns == workload.ns && !pod->is_template();
      if (is_member) footings.push_back({pod, node});
    }
  }
  for (const HeldSet& set : found->second.sets) {
    for (const NodeId node : set.places) footings.push_back({set.shape, node});
  }
  return footings;
}

bool Rooms::holds_for(const api::Pod& pod) const {
  const auto found = pod.workload.empty() ? gangs_.end() : gangs_.find({pod.meta.key.ns, pod.workload});
  return found != gangs_.end() && found->second.open && found->second.placed;
}

const api::PodPtr& Rooms::true_shape(const api::PodPtr& declared) const {
  const auto found = std::ranges::find_if(lessons_, [&](const Lesson& lesson) {
    return lesson.workload == declared->workload && lesson.declared_hash == declared->shape_hash();
  });
  return found == lessons_.end() ? declared : found->shape;
}

void Rooms::learn_from(const HeldSet& set) {
  if (set.missing() == 0 || set.shape->shape_hash() == set.first_hash) return;
  lessons_.push_front({set.shape->workload, set.first_hash, set.shape});
  if (lessons_.size() > most_lessons) lessons_.pop_back();
}

void Rooms::open(const Room& room, const Plan& plan) {
  const Gang* known = find(room.workload);
  if (known != nullptr && (known->uid != room.uid || known->placed != room.placed)) close(room.workload);
  const std::uint64_t revision = cluster_.revision();

  Gang& gang = gangs_[room.workload];
  const bool opened = !std::exchange(gang.open, true);
  if (opened) {
    closed_.erase(&gang);
    gang.workload = room.workload;
    gang.uid = room.uid;
    gang.reserved_at = room.reserved_at;
    gang.placed = room.placed;
    waiting_.wake_members(gang.workload);
  }
  if (!gang.placed) return;

  for (HeldSet& set : gang.sets) {
    if (std::ranges::find(room.pod_sets, set.name, &PodSetShape::name) == room.pod_sets.end()) set.count = 0;
    trim(set);
  }
  for (const PodSetShape& shape : room.pod_sets) declare(gang, shape);
  hold(gang, plan);
  if (!plan.pod_sets.empty() && plan.revision != revision) {
    for (const HeldSet& set : gang.sets) doubted_.insert(set.places.begin(), set.places.end());
  }
  if (opened || !gang.lacks_room() || cluster_.revision() != revision) review(gang);
}

void Rooms::declare(Gang& gang, const PodSetShape& shape) {
  HeldSet& set = set_named(gang, shape.name);
  if (shape.topology && !set.topology) set.layout = shape.topology->stored;
  set.topology = shape.topology;
  const std::size_t hash = shape.pod->shape_hash();
  const bool reshaped = !set.shape || set.declared_hash != hash;
  const std::int32_t count = std::max(0, shape.count);
  if (!reshaped && set.count == count) return;
  set.count = count;
  set.declared_hash = hash;
  if (!set.shape) set.first_hash = hash;
  trim(set);
  if (reshaped) reshape(gang, set, *true_shape(shape.pod));
  waiting_.wake_members(gang.workload);
  stuck_.erase(seniority(gang));
  due_.insert(seniority(gang));
}

void Rooms::close(const api::ObjectKey& workload) {
  Gang* gang = find(workload);
  if (gang == nullptr) return;
  gang->open = false;
  closed_.insert(gang);
  for (HeldSet& set : gang->sets) {
    learn_from(set);
    set.count = 0;
    trim(set);
    set.shape = nullptr;
    set.topology = nullptr;
    set.layout = {};
    set.adopted.clear();
  }
  waiting_.wake_members(workload);
  review(*gang);
}

void Rooms::hold(Gang& gang, const Plan& plan) {
  for (const Plan::PodSet& planned : plan.pod_sets) {
    HeldSet* set = gang.find(planned.name);
    if (set == nullptr) continue;
    for (const Name& name : planned.nodes) {
      const NodeInfo* node = cluster_.find(name);
      if (node == nullptr || set->live + held(*set) >= set->count) continue;
      cluster_.add_pod(set->shape, node->id);
      set->places.push_back(node->id);
      prefixes_.record(node->id, set->shape->rules().prefix);
      news_.add(Change::PodAdded);
    }
  }
}

void Rooms::drop_place(HeldSet& set, NodeId node) {
  *std::find(set.places.rbegin(), set.places.rend(), node) = set.places.back();
  set.places.pop_back();
  cluster_.remove_pod(set.shape, node);
}

void Rooms::trim(HeldSet& set) {
  while (!set.places.empty() && set.live + held(set) > set.count) {
    news_.add(Change::RoomFreed, set.places.back());
    drop_place(set, set.places.back());
  }
}

void Rooms::reshape(const Gang& gang, HeldSet& set, api::Pod pod) {
  pod.meta = {.key = {.ns = gang.workload.ns}, .labels = std::move(pod.meta.labels)};
  pod.workload = gang.workload.name;
  pod.pod_set = set.name;
  const api::PodPtr before = std::exchange(set.shape, std::make_shared<const api::Pod>(std::move(pod)));
  for (const NodeId node : set.places) {
    cluster_.remove_pod(before, node);
    cluster_.add_pod(set.shape, node);
    doubted_.insert(node);
    news_.add(Change::RoomFreed | Change::Regrouped, node);
  }
}

bool Rooms::adopt_shape(Gang& gang, HeldSet& set, const api::Pod& pod) {
  const std::size_t hash = pod.shape_hash();
  if (std::ranges::find(set.adopted, hash) != set.adopted.end()) return false;
  set.adopted.push_back(hash);
  reshape(gang, set, pod);
  review(gang);
  return true;
}

// The gangs that lack room are not told, or two of them could wake each other for ever.
void Rooms::await(Gang& gang, std::vector<Footing> nominees) {
  const Changes unheard = news_.for_rooms;
  for (const auto& [pod, node] : gang.awaited) {
    cluster_.clear_nomination(pod->meta.key);
    if (std::ranges::count(nominees, node, &Footing::node) == 0) news_.add(Change::RoomFreed, node);
  }
  if (gang.lacks_room()) news_.for_rooms = unheard;
  gang.awaited = std::move(nominees);
  for (const auto& [pod, node] : gang.awaited) cluster_.nominate(pod, node);
}

void Rooms::lose_place(Gang& gang, HeldSet& set, NodeId node) {
  note_loss(gang, cluster_[node].name);
  give_up_place(gang, set, node);
}

void Rooms::give_up_place(Gang& gang, HeldSet& set, NodeId node) {
  drop_place(set, node);
  news_.add(Change::RoomFreed, node);
  review(gang);
}

// Files the gang by whether it lacks room, and forgets one of which nothing is left.
void Rooms::review(Gang& gang) {
  const Seniority key = seniority(gang);
  stuck_.erase(key);
  if (gang.lacks_room()) {
    due_.insert(key);
    return;
  }
  due_.erase(key);
  await(gang, {});
  forget_losses(gang);
  if (std::exchange(gang.shortage, std::nullopt)) waiting_.wake_members(gang.workload);
  const auto is_empty = [](const HeldSet& set) { return set.live == 0 && set.terminating == 0; };
  if (gang.open || !std::ranges::all_of(gang.sets, is_empty)) return;
  closed_.erase(&gang);
  gangs_.erase(key.second);
}

std::pair<Gang&, HeldSet&> Rooms::account_of(const api::Pod& member) {
  const api::ObjectKey workload{member.meta.key.ns, member.workload};
  Gang& gang = gangs_[workload];
  gang.workload = workload;
  if (!gang.open) closed_.insert(&gang);
  return {gang, set_named(gang, member.pod_set)};
}

bool Rooms::member_arrived(const api::Pod& pod, NodeId node) {
  if (pod.workload.empty()) return false;
  auto [gang, set] = account_of(pod);
  ++counter_of(set, pod);
  adjust(gang.members, node, 1);
  set.adopted.clear();
  const bool in_place =
      !pod.meta.deleted && std::find(set.places.rbegin(), set.places.rend(), node) != set.places.rend();
  const bool may_leave_room = in_place && set.shape->requests != pod.requests;
  if (in_place) drop_place(set, node);
  trim(set);
  if (!gang.lacks_room()) review(gang);
  return may_leave_room;
}

bool Rooms::member_left(const api::Pod& pod, NodeId node) {
  if (pod.workload.empty()) return false;
  auto [gang, set] = account_of(pod);
  --counter_of(set, pod);
  adjust(gang.members, node, -1);
  const bool held_again = set.missing() > 0;
  if (held_again) {
    cluster_.add_pod(set.shape, node);
    set.places.push_back(node);
    // The node may have been cordoned while the pod ran.
    doubted_.insert(node);
    waiting_.wake_members(gang.workload);
  }
  if (!gang.lacks_room()) review(gang);
  return held_again;
}

void Rooms::member_changed(const api::Pod& before, const api::Pod& after) {
  if (after.workload.empty()) return;
  auto [gang, set] = account_of(after);
  --counter_of(set, before);
  ++counter_of(set, after);
}

void Rooms::node_gone(NodeId node) {
  for (const api::PodPtr& pod : std::vector(cluster_[node].pods)) {
    if (pod->workload.empty()) continue;
    auto [gang, set] = account_of(*pod);
    note_loss(gang, cluster_[node].name);
    if (pod->is_template()) {
      drop_place(set, node);
    } else {
      --counter_of(set, *pod);
      adjust(gang.members, node, -1);
    }
    review(gang);
  }
  doubted_.erase(node);
}

void Rooms::doubt(NodeId node) {
  if (std::ranges::any_of(cluster_[node].pods, &api::Pod::is_template)) doubted_.insert(node);
}

std::optional<NodeId> Rooms::next_doubted() {
  if (doubted_.empty()) return std::nullopt;
  return doubted_.extract(doubted_.begin()).value();
}

bool Rooms::has_unplanned() const {
  const auto could_be_helped = [&](const Seniority& key) { return is_helped(gangs_.at(key.second), news_.for_rooms); };
  return !doubted_.empty() || !due_.empty() ||
         (!news_.for_rooms.empty() && std::ranges::any_of(stuck_, could_be_helped));
}

void Rooms::hear_news() {
  const Changes changes = std::exchange(news_.for_rooms, {});
  if (changes.empty()) return;
  for (auto key = stuck_.begin(); key != stuck_.end();) {
    const bool helped = is_helped(gangs_.at(key->second), changes);
    if (helped) due_.insert(*key);
    key = helped ? stuck_.erase(key) : std::next(key);
  }
}

Gang* Rooms::next_due() {
  hear_news();
  return due_.empty() ? nullptr : &gangs_.at(due_.begin()->second);
}

void Rooms::settle(Gang& gang, const Plan& plan, std::optional<Shortage> shortage) {
  const std::uint64_t revision = cluster_.revision();
  hold(gang, plan);
  // Taking what fits can succeed where planning it whole did not.
  if (!gang.lacks_room()) {
    shortage.reset();
    forget_losses(gang);
  }
  // Before this gang joins the stuck ones, so that its own places do not wake it.
  hear_news();
  const bool same_cause = shortage && gang.shortage && api::same_cause(shortage->message, gang.shortage->message);
  if (!same_cause || cluster_.revision() != revision) waiting_.wake_members(gang.workload);
  if (shortage && gang.shortage) shortage->since = gang.shortage->since;
  gang.shortage = std::move(shortage);
  due_.erase(seniority(gang));
  if (gang.shortage) stuck_.insert(seniority(gang));
}

std::vector<Gang*> Rooms::short_of_room() {
  std::vector<Gang*> found;
  for (const std::set<Seniority>* keys : {&stuck_, &due_}) {
    for (const auto& [reserved_at, workload] : *keys) {
      if (Gang& gang = gangs_.at(workload); gang.shortage) found.push_back(&gang);
    }
  }
  return found;
}

}  // namespace berth::cache
