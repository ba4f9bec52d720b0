#include "test/simulation/cluster/users.h"

#include "test/simulation/checks/accounts.h"
#include "test/simulation/fill.h"
#include "test/simulation/server/patches.h"

namespace berth::simulation {
namespace {

constexpr Actor users_actor = "user";

template <typename T>
Ptr<T> any_of(World& world, auto is_wanted) {
  std::vector<Ptr<T>> found = world.store.all<T>();
  std::erase_if(found, [&](const Ptr<T>& object) { return object->deleted || !is_wanted(*object); });
  return found.empty() ? nullptr : world.dice.pick(found);
}

std::string label_patch(std::string_view label, std::string_view value) {
  return fill(R"({"metadata": {"labels": {"$": "$"}}})", label, value);
}

}  // namespace

Users::Users(World& world, const Webhooks& webhooks, const Administrator& administrator)
    : world_(world),
      webhooks_(webhooks),
      administrator_(administrator),
      habits_(Habits::draw(world.dice, world.has_devices)),
      groups_(world, webhooks),
      services_(world, webhooks) {}

// Work that leaves its queue to the namespace has no label.
Submission Users::draw_submission(std::string ns) {
  Dice& dice = world_.dice;
  const bool unlabelled = administrator_.has_default_queue(ns) && dice.percent(60);
  return Submission::draw(dice, habits_, std::move(ns), unlabelled ? "" : dice.pick(administrator_.queues()));
}

void Users::submit() {
  Dice& dice = world_.dice;
  Submission submission = draw_submission(std::string(dice.pick(namespaces)));
  const int roll = dice.between(1, 100);
  if (roll <= 50) return submit_job(new_name("job"), submission);
  if (roll <= 65) return submit_group(submission);
  if (dice.percent(60)) {
    submission.queue.clear();
    submission.placed = dice.percent(75);
  }
  if (roll <= 80) return submit_service(std::move(submission));
  const std::string name = new_name("pod");
  webhooks_.create(users_actor, {"pods", submission.ns, name}, submission.pod(name));
}

// A queued pod that the default scheduler cannot place meets `waitForPodsReady.timeout`. Its replacement has a Workload
// of its own, which no `backoffLimitCount` stops, so those would be tried for ever, as in Kueue.
void Users::submit_service(Submission submission) {
  submission.placed |= !submission.queue.empty() || administrator_.has_default_queue(submission.ns);
  services_.add(new_name("service"), world_.dice.between(1, 2), std::move(submission));
}

// A leader of its own shape makes a second pod set.
void Users::submit_group(const Submission& submission) {
  Dice& dice = world_.dice;
  if (dice.percent(35)) return groups_.add(new_name("group"), {{"worker", dice.between(2, 3), submission}});
  const Submission other = draw_submission(submission.ns);
  Submission leader = submission;
  leader.requests = other.requests;
  leader.pod_priority = other.pod_priority;
  groups_.add(new_name("group"), {{"leader", 1, std::move(leader)}, {"worker", dice.between(1, 2), submission}});
}

void Users::submit_job(const std::string& name, const Submission& submission) {
  Dice& dice = world_.dice;
  const int parallelism = dice.between(1, 4);
  std::string job = submission.job(name, parallelism, parallelism + dice.one_of({0, 0, 1, 2}));
  if (world_.has_elastic_jobs && dice.percent(70)) {
    job = with_merge_patch(job, fill(R"({"spec": {"completions": $}, "metadata": {"annotations":
        {"kueue.x-k8s.io/elastic-job": "true", "berth.dev/min-pods": $}}})",
                                     dice.between(4, 7), dice.one_of({"null", R"("1")", R"("1")", R"("2")"})));
  } else if (parallelism > 1 && dice.percent(15)) {
    job = with_merge_patch(job, R"({"metadata": {"annotations": {"kueue.x-k8s.io/job-min-parallelism": "1"}}})");
  }
  if (dice.percent(10)) job = with_merge_patch(job, label_patch("kueue.x-k8s.io/max-exec-time-seconds", "40"));
  // As a pipeline's step does, so that the next is deleted with it.
  const auto is_neighbour = [&](const Job& other) { return other.key.ns == submission.ns; };
  if (const Ptr<Job> owner = dice.percent(8) ? any_of<Job>(world_, is_neighbour) : nullptr) {
    job = with_merge_patch(job, fill(R"({"metadata": {"ownerReferences": [
        {"apiVersion": "batch/v1", "kind": "Job", "name": "$", "uid": "$", "controller": true}]}})",
                                     owner->key.name, owner->uid));
  }
  webhooks_.create(users_actor, {"jobs", submission.ns, name}, job);
}

void Users::meddle() {
  const int roll = world_.dice.between(1, 100);
  if (roll > 95) return groups_.abandon_one(users_actor);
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

void Users::rescale() {
  const auto runs_elastically = [](const Job& job) { return job.is_elastic && !job.suspended && !job.finished; };
  if (const Ptr<Job> job = any_of<Job>(world_, runs_elastically))
    edit(*job, fill(R"({"spec": {"parallelism": $}})", world_.dice.between(1, 5)));
}

void Users::meddle_with(const Object& object) {
  if (const auto* job = dynamic_cast<const Job*>(&object)) upset(*job);
  if (const auto* workload = dynamic_cast<const Workload*>(&object)) upset(*workload);
  if (const auto* pod = dynamic_cast<const Pod*>(&object)) upset(*pod);
}

// Nobody else replaces a pod that stands alone.
void Users::upset(const Pod& pod) {
  if (world_.dice.percent(25)) return grow(pod);
  remove(pod);
  if (!pod.key.name.starts_with("pod")) return;
  Submission submission = draw_submission(pod.key.ns);
  if (!pod.is_queued()) submission.queue.clear();
  webhooks_.create(users_actor, pod.key, submission.pod(pod.key.name));
}

void Users::grow(const Pod& pod) {
  const Ptr<Workload> workload = workload_of(world_.store, pod);
  if (pod.phase != "Running" || !workload || !workload->lets_run()) return;
  webhooks_.patch(
      users_actor, pod,
      {.body = fill(R"([{"op": "replace", "path": "/spec/containers/0/resources/requests/cpu", "value": "$"}])",
                    pod.requests.cpus + 1),
       .type = client::content_type::json_patch},
      "resize");
}

void Users::upset(const Job& job) {
  Dice& dice = world_.dice;
  switch (job.is_elastic && dice.percent(50) ? 5 : dice.between(1, 8)) {
    case 1: return remove(job);
    case 2: {
      const auto* policy = dice.one_of({"foregroundDeletion", "orphan"});
      world_.store.patch(users_actor, job.key, {.body = fill(R"({"metadata": {"finalizers": ["$"]}})", policy)});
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

void Users::edit(const Job& job, std::string patch) { webhooks_.patch(users_actor, job, {.body = std::move(patch)}); }

void Users::remove(const Object& object) { world_.store.remove(users_actor, object.key, object.uid); }

void Users::set_active(const Workload& workload, bool active) {
  world_.store.patch(users_actor, workload.key, {.body = fill(R"({"spec": {"active": $}})", active)});
}

}  // namespace berth::simulation
