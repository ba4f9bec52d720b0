#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "test/support/fake_cluster.h"

namespace berth::test {

using Victims = api::PreemptionPolicy::Victims;
using Names = std::vector<std::string>;

inline const Name gpu = "example.com/gpu";
inline const Name licence = "example.com/licence";
inline const Name rack = "example.com/rack";

struct Quota {
  api::Amount nominal = 0;
  std::optional<api::Amount> borrow;
  std::optional<api::Amount> lend;
  Name flavor = "default";
  // Of the second resource, in the same flavor and without limits.
  api::Amount licences = 0;
};

// A ClusterQueue, with a LocalQueue of the same name.
struct Queue {
  Name name;
  Name cohort;
  std::vector<Quota> quotas;
  api::PreemptionPolicy preemption;
  api::Fungibility fungibility;
  bool strict = false;
  // Implies `strict`.
  bool backfill = false;
  bool by_usage = false;
  double weight = 1;
  Duration min_runtime{};
  api::QueueTerms terms{};
};

struct Cohort {
  Name name;
  Name parent;
  std::vector<Quota> quotas;
  double weight = 1;
};

struct Job {
  Name name;
  Name queue;
  // Of each pod.
  api::Amount gpus = 1;
  std::int32_t priority = 0;
  std::int32_t pods = 1;
  std::optional<std::int32_t> min_pods;
  api::Amount licences = 0;
  // The job's pods name Berth, and go to this node unless that is empty.
  std::optional<Name> node;
  std::optional<std::int32_t> seconds;
  std::int32_t pod_priority = 0;
  api::TopologyRequest topology;
  // Stands for a pod of a Deployment, which always restarts and once evicted comes back as a new Workload of the same
  // name.
  bool serves = false;
  Name claim_template;
  // The value of its pods' label `app`.
  Name app;
  api::JobTerms terms{};
  bool is_elastic = false;
};

struct Reservation {
  Name name;
  // In seconds. `after` counts from now.
  std::int64_t after = 0;
  std::int64_t lasts = 100;
  std::optional<std::int32_t> nodes;
  // Empty for any node.
  Name in_rack;
  std::vector<Name> queues;
  std::int64_t lead = 24 * 3600L;
};

// Builds queues, jobs and pods that count GPUs, and stands in for the jobs' controllers: an admitted job's pods start,
// and an evicted job's stop.
class QueueFixture : public FakeCluster {
 public:
  using Outcome = scheduler::AdmissionOutcome;

  explicit QueueFixture(config::Configuration configuration = {});

  using FakeCluster::put;
  // Each makes the object, or replaces it.
  void put(const Queue& queue);
  void put(const Cohort& cohort);
  void put(const Reservation& reservation);
  void put_local(const Name& name, api::LocalQueue::Spec spec, std::optional<api::Consumption> history = {});
  void put_node(const Name& name, api::Amount gpus, const Name& in_rack = {});
  // Nodes `n1` and up, of 8 GPUs each.
  void add_nodes(int count) {
    for (int i = 1; i <= count; ++i) put_node("n" + std::to_string(i), 8);
  }
  // The flavor's nodes lie in racks. It comes before any queue that has the flavor.
  void put_racked_flavor(const Name& name, std::optional<bool> autoscaled = {});
  // A pod of no Workload. It waits if `node` is empty.
  void put_pod(const Name& name, api::Amount gpus, std::int32_t priority, const Name& node = {});
  // The same for a pod that always restarts, and is replaced whenever it is evicted.
  void put_service(const Name& name, api::Amount gpus, std::int32_t priority, const Name& node = {});
  void cordon(const Name& node, bool closed = true);
  void put_budget(const Name& app, std::int32_t allowed);
  void remove_pod(const Name& name);
  // Marks an unqueued pod, or a job's pods, as terminating.
  void begin_to_stop(const Name& name);
  void put_resource_quota(api::Amount pods, api::Amount used = 0);
  void remove_local(const Name& name);
  // As an edit to one of the queue's flavors would, with nothing else changed.
  void wake_all_in(const Name& queue);

  // Each Job is a second younger than the last.
  void submit(const Job& job);
  // Submits it and settles.
  void run(const Job& job);
  // Submits `slice`, which is to take over from `predecessor` with so many pods.
  void grow(const Name& predecessor, const Name& slice, std::int32_t pods);
  void edit(const Name& job, const std::function<void(api::Workload&)>& change);
  // Evicts it as a timeout would, to queue again after `backoff`.
  void requeue(const Name& job, Duration backoff);
  void finish(const Name& job);
  void remove(const Name& job);

  // Runs cycles until there is nothing to do, and returns how many Workloads it tried. Throws past the most.
  int decide(int most_steps = 20'000);
  // Writes each Reservation's and Workload's next status, and returns whether any changed. Evicted jobs stop only if
  // `jobs_stop`.
  bool store(bool jobs_stop = true);
  // Decides and stores until nothing changes. Throws if that never happens.
  void settle(bool jobs_stop = true);
  // Moves the clock, and settles.
  void wait(std::int64_t seconds, bool jobs_stop = true);
  // A new process on the same objects, which it lists in an order that `seed` gives.
  std::unique_ptr<QueueFixture> restarted(unsigned seed = 0) const;

  scheduler::AdmissionContext context_of(const Name& job) { return {scheduling_context(), entry(job)}; }
  // Those with quota that are not on their way out, by name.
  Names running() const;
  bool runs(const Name& job) const { return std::ranges::count(running(), job.string()) > 0; }
  // Each that is evicted by preemption, with the reason: `job:InClusterQueue`.
  Names preempted() const;
  // Why the job waits.
  std::string cause(const Name& job) const;
  // Empty while the job waits.
  std::string flavor(const Name& job) const;
  // The message of its stored `QuotaReserved` condition.
  std::string told(const Name& job) const;
  // The time by which that message says that it will start.
  std::optional<Time> promised_start(const Name& job) const;
  // Of the job's pods and placeholders, sorted.
  Names nodes_of(const Name& job) const;
  Names nodes_kept_by(const Name& reservation) const;

  // Called after each step that tries a Workload.
  std::function<void(Outcome)> on_step;
  // The unqueued pods that were evicted, and the nodes that waiting ones were given.
  Names displaced;
  std::map<Name, Name> bound;
  // The latest reason that each was given for waiting.
  std::map<Name, std::string> notices;
  std::vector<scheduler::WorkloadWarning> warnings;
  // How often each job or pod has been evicted.
  std::map<Name, int> evictions;

 private:
  std::vector<api::ResourceGroup> groups_of(const std::vector<Quota>& quotas);
  void start_pods(const api::Workload& workload);
  void stop_pods(const Name& job);
  void add_pod(const Name& owner, const api::PodPtr& pod);

  void carry_out(const scheduler::Decisions& decisions);
  void store_reservations();
  void replace_workload(api::Workload evicted);
  void replace_service(const Name& name);

  // The pods of each job. An unqueued pod is its own owner.
  std::map<Name, std::vector<api::ObjectKey>> pods_by_owner_;
  // The services that are evicted, and yet to be replaced.
  std::vector<Name> evicted_services_;
  // The pods that elastic jobs have given up, and that are yet to stop.
  std::vector<api::PodPtr> surplus_;
  int pods_made_ = 0;
};

// A job whose pods Berth places.
inline Job placed(const Name& name, api::Amount gpus, std::int32_t pods = 1, std::optional<std::int32_t> limit = {},
                  const Name& queue = "team") {
  return {.name = name, .queue = queue, .gpus = gpus, .pods = pods, .node = "", .seconds = limit};
}

inline Job on(const Name& node, Job job) {
  job.node = node;
  return job;
}

// `least` is the size to which a preemptor may shrink it.
inline Job elastic(Job job, std::optional<std::int32_t> least = {}) {
  job.is_elastic = true;
  job.terms.min_pods = least;
  return job;
}

inline Job opportunistic(Job job) {
  job.terms.opportunistic = true;
  return job;
}

inline api::ObjectKey key_of(const Name& name) { return {"team", name}; }

}  // namespace berth::test
