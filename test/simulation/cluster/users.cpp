#include "test/simulation/cluster/users.h"

#include "test/simulation/fill.h"
#include "test/simulation/server/patches.h"

namespace berth::simulation {
namespace {

constexpr Actor actor = "user";

template <typename T>
Ptr<T> any_of(World& world, auto is_wanted) {
  std::vector<Ptr<T>> found = world.store.all<T>();
  std::erase_if(found, [&](const Ptr<T>& object) { return object->deleted || !is_wanted(*object); });
  return found.empty() ? nullptr : world.dice.pick(found);
}

std::string label_patch(std::string_view label, std::string_view value) {
  return fill(R"({"metadata": {"labels": {"$": "$"}}})", label, value);
}

std::vector<Ptr<Pod>> members_of(const Store& store, std::string_view group) {
  std::vector<Ptr<Pod>> pods = store.all<Pod>();
  std::erase_if(pods, [&](const Ptr<Pod>& pod) { return pod->label(group_label) != group; });
  return pods;
}

}  // namespace

Users::Users(World& world, const Deployment& berth, const Administrator& administrator)
    : StandIn(world), berth_(berth), administrator_(administrator) {}

Submission Users::draw_submission(std::string ns) {
  return Submission::draw(world_.dice, std::move(ns), world_.dice.pick(administrator_.queues()));
}

void Users::submit() {
  Submission submission = draw_submission(std::string(world_.dice.pick(Administrator::namespaces)));
  const int roll = world_.dice.between(1, 100);
  if (roll <= 55) return submit_job(new_name("job"), submission);
  if (roll <= 70) {
    groups_.push_back({new_name("group"), world_.dice.between(2, 3), std::move(submission)});
    return sync_soon();
  }
  if (roll > 85) {
    submission.queue.clear();
    submission.placed = world_.dice.percent(70);
  }
  const std::string name = new_name(submission.queue.empty() ? "free" : "lone");
  create({"pods", submission.ns, name}, submission.pod(name));
}

void Users::submit_job(const std::string& name, const Submission& submission) {
  Dice& dice = world_.dice;
  const int parallelism = dice.between(1, 4);
  std::string job = submission.job(name, parallelism, parallelism + dice.one_of({0, 0, 1, 2}));
  if (parallelism > 1 && dice.percent(15)) {
    job = with_merge_patch(job, R"({"metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "1"}}})");
  }
  if (dice.percent(10)) job = with_merge_patch(job, label_patch("kueue.x-k8s.io/max-exec-time-seconds", "40"));
  create({"jobs", submission.ns, name}, job);
}

void Users::meddle() {
  const int roll = world_.dice.between(1, 100);
  if (roll > 95) return abandon_group();
  Ptr<Object> object;
  if (roll <= 50) {
    object = any_of<Job>(world_, [](const Job& job) { return !job.finished; });
  } else if (roll <= 75) {
    object = any_of<Workload>(world_, [](const Workload& workload) { return !workload.is("Finished"); });
  } else {
    object = any_of<Pod>(world_, [](const Pod& pod) { return pod.is_live(); });
  }
  if (object) meddle_with(*object);
}

void Users::meddle_with(const Object& object) {
  if (const auto* job = dynamic_cast<const Job*>(&object)) upset(*job);
  if (const auto* workload = dynamic_cast<const Workload*>(&object)) upset(*workload);
  if (const auto* pod = dynamic_cast<const Pod*>(&object)) upset(*pod);
}

// Nobody else replaces a pod that stands alone.
void Users::upset(const Pod& pod) {
  remove(pod);
  if (!pod.owners.empty() || !pod.label(group_label).empty()) return;
  Submission submission = draw_submission(pod.key.ns);
  if (!pod.is_queued()) submission.queue.clear();
  create(pod.key, submission.pod(pod.key.name));
}

void Users::upset(const Job& job) {
  Dice& dice = world_.dice;
  switch (dice.between(1, 8)) {
    case 1: return remove(job);
    case 2: {
      const auto* policy = dice.one_of({"foregroundDeletion", "orphan"});
      world_.store.patch(actor, job.key, {.body = fill(R"({"metadata": {"finalizers": ["$"]}})", policy)});
      return remove(job);
    }
    case 3:
    case 4: remove(job); return submit_job(job.key.name, draw_submission(job.key.ns));
    case 5: return edit(job, fill(R"({"spec": {"parallelism": $}})", dice.between(1, 4)));
    case 6: return edit(job, fill(R"({"spec": {"suspend": $}})", !job.suspended));
    case 7: return edit(job, label_patch(queue_label, dice.pick(administrator_.queues())));
    default: return edit(job, label_patch("kueue.x-k8s.io/priority-class", dice.one_of({"work-1", "work-2"})));
  }
}

void Users::upset(const Workload& workload) {
  if (world_.dice.percent(45)) return remove(workload);
  set_active(workload, false);
  world_.clock.later(world_.dice.skewed(40s), [this] { relent(); });
}

void Users::relent() {
  for (const Ptr<Workload>& workload : world_.store.all<Workload>()) {
    if (!workload->active) set_active(*workload, true);
  }
}

void Users::abandon_group() {
  if (groups_.empty()) return;
  for (const Ptr<Pod>& pod : members_of(world_.store, groups_.front().name)) remove(*pod);
  // Or it starts afresh under the same name.
  if (world_.dice.percent(50)) groups_.erase(groups_.begin());
}

void Users::sync() {
  std::erase_if(groups_, [this](const Group& group) { return !keep_whole(group); });
}

bool Users::keep_whole(const Group& group) {
  int succeeded = 0;
  int missing = group.size;
  bool may_yet_fail = false;
  for (const Ptr<Pod>& pod : members_of(world_.store, group.name)) {
    if (pod->deleted) continue;
    succeeded += pod->phase == "Succeeded" ? 1 : 0;
    may_yet_fail |= pod->is_live();
    // Berth lets go of a pod whose success no longer counts.
    if (pod->is_live() || (pod->phase == "Succeeded" && !pod->finalizers.empty())) --missing;
  }
  const Ptr<Object> ns = world_.store.find({"namespaces", "", group.submission.ns});
  if (!ns || ns->deleted) return false;
  if (succeeded >= group.size && missing != 0) {
    for (const Ptr<Pod>& pod : members_of(world_.store, group.name)) remove(*pod);
    return false;
  }
  if (missing <= 0) return succeeded < group.size || may_yet_fail;
  // One at a time, so that Berth sees incomplete groups.
  const std::string name = new_name(group.name + "-");
  create({"pods", ns->key.name, name}, group.submission.group_member(name, group.name, group.size));
  sync_soon();
  return true;
}

void Users::create(const Key& key, const std::string& object) {
  const bool meets_webhooks = object.contains(queue_label);
  if (const auto admitted = meets_webhooks ? berth_.review(key, object) : object) world_.store.create(actor, *admitted);
}

void Users::edit(const Job& job, std::string patch) {
  if (!berth_.review(job.key, with_merge_patch(job.text, patch), job.text)) return;
  world_.store.patch(actor, job.key, {.body = std::move(patch)});
}

void Users::remove(const Object& object) { world_.store.remove(actor, object.key, object.uid); }

void Users::set_active(const Workload& workload, bool active) {
  world_.store.patch(actor, workload.key, {.body = fill(R"({"spec": {"active": $}})", active)});
}

}  // namespace berth::simulation
