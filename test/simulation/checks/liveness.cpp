#include "test/simulation/checks/liveness.h"

#include "test/simulation/checks/accounts.h"
#include "test/simulation/checks/violation.h"

namespace berth::simulation {
namespace {

void check_job(const Store& store, const Job& job) {
  const Ptr<Workload> workload = workload_of(store, job);
  const std::string name = job.key.string();
  if (job.finished)
    return require(!workload || workload->is("Finished"), "a Workload ends with its job", "not {}'s", name);
  require(workload && !workload->is("Finished"), "each job has a Workload", "{} has none", name);
  require(job.suspended != workload->lets_run(), "a job runs if it is admitted, and only then", "{} is {}", name,
          job.suspended ? "suspended" : "running");
  require(workload->queue == job.label(queue_label), "a Workload is in its job's queue", "not {}'s", name);
  if (!job.is_elastic || !workload->lets_run()) return;
  int wanted = workload->pods_needed();
  for (const Ptr<Workload>& growth : store.all<Workload>()) {
    if (predecessor_of(store, *growth) == workload) wanted = growth->pods_needed();
  }
  require(wanted == job.pods_wanted(), "an elastic job asks for what it wants", "{} asks for {} of {} pods", name,
          wanted, job.pods_wanted());
}

void check_request(const Store& store, const Object& request) {
  const auto owners = owners_of<Workload>(store, request);
  const auto jobs = owners.empty() ? std::vector<Ptr<Job>>() : owners_of<Job>(store, *owners.front());
  const Ptr<Workload> user = !jobs.empty()    ? workload_of(store, *jobs.front())
                             : owners.empty() ? nullptr
                                              : owners.front();
  require(user && user->lets_run(), "no order for nodes outlasts its job's run", "{} does", request.key.string());
}

void check_queued_pod(const Store& store, const Pod& pod) {
  const Ptr<Workload> workload = workload_of(store, pod);
  const std::string name = pod.key.string();
  const bool has_workload = workload && !workload->is("Finished");
  if (!pod.is_live())
    return require(has_workload || pod.finalizers.empty(), "no finalizer is stuck", "{} has one", name);
  require(has_workload, "each queued pod has a Workload", "{} has none", name);
  require(pod.workload.empty() != workload->lets_run(), "a pod starts if it is admitted, and only then", "not {}",
          name);
}

void check_workload(const Store& store, const Workload& workload) {
  const std::string name = workload.key.string();
  if (workload.is("Finished")) return require(workload.finalizers.empty(), "no finalizer is stuck", "{} has one", name);
  require(!owners_of<Job>(store, workload).empty() || !owners_of<Pod>(store, workload).empty(),
          "a Workload ends with its job", "{} has outlived it", name);
  if (workload.is_waiting()) {
    require(!workload.why_waiting().empty(), "whatever waits says why", "{} does not", name);
  }
  if (!workload.holds_quota()) return;
  require(workload.lets_run(), "an eviction or a reservation is seen through", "that of {} is not", name);
  if (!workload.pod_sets.front().placed) return;
  const auto running = std::ranges::count(pods_under(store, workload), "Running", &Pod::phase);
  require(running == workload.pods_needed(), "a job that is admitted starts, whole", "{} runs {} of {} pods", name,
          running, workload.pods_needed());
}

// At rest every admitted pod runs, so only a hold can keep a node.
void check_node(const Store& store, const Node& node) {
  require(!node.kept || std::ranges::any_of(store.all<Workload>(), &Workload::is_waiting),
          "a node is kept from autoscalers only while room is held", "{} is kept for nobody", node.key.string());
}

// A ClusterQueue is kept while it has holders, a flavor while a ClusterQueue names it, and an evicted group's pods
// while its Workload is inactive.
bool may_linger(const Store& store, const Object& object) {
  if (const auto* queue = dynamic_cast<const ClusterQueue*>(&object)) return queue->status.reserving > 0;
  if (const auto* pod = dynamic_cast<const Pod*>(&object)) {
    const Ptr<Workload> workload = workload_of(store, *pod);
    return workload && !workload->is("Finished") && (!workload->active || pod->phase == "Succeeded");
  }
  return object.key.resource == "resourceflavors";
}

QueueStatus true_status(const Store& store, const Queue& queue) {
  const bool is_local = !queue.key.ns.empty();
  QueueStatus status;
  for (const Ptr<Workload>& workload : store.all<Workload>()) {
    const std::string name = is_local ? workload->queue : cluster_queue_of(store, *workload);
    if (name != queue.key.name || (is_local && workload->key.ns != queue.key.ns)) continue;
    status.pending += workload->is_waiting() ? 1 : 0;
    status.reserving += is_charged(*workload) ? 1 : 0;
    status.admitted += workload->lets_run() ? 1 : 0;
    for (const auto& [flavor, charged] : charge_of(store, *workload)) status.reservation[flavor] += charged;
  }
  return status;
}

void check_status(const Store& store, const Queue& queue) {
  const QueueStatus truth = true_status(store, queue);
  require(queue.status == truth, "a queue's status is true", "{} says {} in place of {}", queue.key.string(),
          queue.status.string(), truth.string());
}

}  // namespace

void check_at_rest(const Store& store) {
  for (const Ptr<Object>& object : store.everything()) {
    require(!object->deleted || may_linger(store, *object), "no finalizer is stuck", "{} has one",
            object->key.string());
    if (const auto* queue = dynamic_cast<const Queue*>(object.get())) check_status(store, *queue);
    if (const auto* node = dynamic_cast<const Node*>(object.get())) check_node(store, *node);
    if (object->key.resource == "provisioningrequests") check_request(store, *object);
  }
  for (const Ptr<Job>& job : store.all<Job>()) check_job(store, *job);
  for (const Ptr<Pod>& pod : store.all<Pod>()) {
    if (pod->is_queued()) check_queued_pod(store, *pod);
  }
  for (const Ptr<Workload>& workload : store.all<Workload>()) check_workload(store, *workload);
}

void check_nothing_is_left(const Store& store) {
  for (const Ptr<Object>& object : store.everything()) {
    require(false, "no finalizer is stuck", "{} has outlasted the cluster", object->key.string());
  }
}

}  // namespace berth::simulation
