#include "test/simulation/cluster/groups.h"

#include "test/simulation/checks/accounts.h"
#include "test/simulation/fill.h"

namespace berth::simulation {
namespace {

constexpr Actor group_operator = "operator";

bool has_succeeded(const Pod& pod) { return pod.phase == "Succeeded" && (!pod.deleted || pod.ended_by_itself); }

// Berth lets go of a pod whose success no longer counts.
bool fills_its_place(const Pod& pod) { return pod.is_live() || (has_succeeded(pod) && !pod.finalizers.empty()); }

}  // namespace

void Groups::add(std::string name, std::vector<Role> roles) {
  groups_.push_back({std::move(name), std::move(roles)});
  sync_soon();
}

void Groups::abandon_one(Actor user) {
  if (groups_.empty()) return;
  remove_pods(user, groups_.front());
  if (world_.dice.percent(50)) groups_.erase(groups_.begin());
}

void Groups::sync() {
  std::erase_if(groups_, [this](const Group& group) { return !keep_whole(group); });
}

bool Groups::keep_whole(const Group& group) {
  const Ptr<Object> ns = world_.store.find({"namespaces", "", group.roles.front().submission.ns});
  if (!ns || ns->deleted) return false;
  const std::vector<Ptr<Pod>> pods = pods_labelled(world_.store, group_label, group.name);
  int size = 0;
  const Role* lacking = nullptr;
  for (const Role& role : group.roles) {
    size += role.size;
    const auto is_present = [&](const Ptr<Pod>& pod) {
      return pod->label(role_label) == role.name && fills_its_place(*pod);
    };
    if (std::ranges::count_if(pods, is_present) < role.size) lacking = &role;
  }
  const bool is_done = std::ranges::count_if(pods, [](const Ptr<Pod>& pod) { return has_succeeded(*pod); }) >= size;
  if (lacking == nullptr) return !is_done || std::ranges::any_of(pods, &Pod::is_live);
  if (is_done) {
    remove_pods(group_operator, group);
    return false;
  }
  // One at a time, so that Berth sees incomplete groups.
  const std::string name = fill("$-$", group.name, ++pods_made_);
  webhooks_.create(group_operator, {"pods", ns->key.name, name},
                   lacking->submission.group_member(name, group.name, lacking->name, size));
  sync_soon();
  return true;
}

void Groups::remove_pods(Actor actor, const Group& group) {
  for (const Ptr<Pod>& pod : pods_labelled(world_.store, group_label, group.name))
    world_.store.remove(actor, pod->key, pod->uid);
}

}  // namespace berth::simulation
