#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "controller/framework/events.h"
#include "controller/framework/reconciler.h"
#include "controller/framework/refusals.h"
#include "controller/jobs/job_calls.h"
#include "controller/jobs/job_controllers.h"
#include "controller/jobs/training_runtimes.h"
#include "lifecycle/job/slices.h"

namespace berth::controller {

api::Ending owner_not_found();

// For the jobs of one kind: gives each queued job a Workload, starts the job when that is admitted, and stops it when
// that is evicted. All that it knows of the kind is the description. I/O thread only.
class JobController {
 public:
  JobController(const api::JobKind& kind, ControllerContext& ctx, QueueEventHandlers& handlers,
                NamespacePolicy& namespaces, OwnerGraph& owner_graph, JobControllers::Hooks hooks);

  void start() { reconciler_.start(); }
  const informers::Informer<api::Job>& jobs() const { return jobs_; }

  // The key of the object's controller, if that is a job of this kind.
  std::optional<api::ObjectKey> owner_key(const api::ObjectMeta& meta) const;
  // For a Workload that has an `owner_key`. Empty if its job has not been seen yet.
  std::optional<lifecycle::JobReport> report(const api::Workload& workload, const cache::QueueCatalog& catalog) const;

 private:
  using JobPtr = cache::Ptr<api::Job>;
  using WorkloadPtr = cache::Ptr<api::Workload>;

  struct Owned {
    WorkloadPtr workload;
    // Set once its job is known to be gone.
    std::optional<api::Ending> ending;
  };

  // What a job's writes need beyond the stores. Most jobs have none of it.
  struct WriteState {
    std::optional<lifecycle::JobSource> source;
    // The version that was in the store when the job was last fetched.
    std::string fetched_at;
    // A start was sent for this version, so while the store shows it the job may be running.
    std::string started_at;
  };

  // What one action needs to become a call.
  class ActionCalls;

  api::Job with_runtime(Json json);
  api::Job decode(Json json);
  void follow_runtime(const api::ObjectKey& job);
  bool decode_again(const api::Job& job);
  void follow_job(const JobPtr& before, const JobPtr& after);
  void follow_workload(const WorkloadPtr& before, const WorkloadPtr& after);
  void enqueue_namespace(const Name& ns);
  void enqueue(const api::ObjectKey& job);

  ReconcileResult reconcile(const api::ObjectKey& key) EXCLUDES(cache::ContextRank::lock);
  ReconcileResult reconcile_child(const api::Job& child, const OwnerGraph::QueuedAncestor& ancestor)
      EXCLUDES(cache::ContextRank::lock);
  Name missed_queue(const api::Job& job, const OwnerGraph::QueuedAncestor& ancestor) const;
  void await_stop(const lifecycle::JobInputs& inputs);
  std::optional<ReconcileResult> find_missing_owner(const api::ObjectKey& key, const JobPtr& job);
  void mark_gone(const api::ObjectKey& key, const Name& uid, const std::optional<api::Ending>& ending);

  const std::vector<Owned>& owned_under(const api::ObjectKey& job) const;
  lifecycle::OwnedWorkloads workloads_of(const api::Job& job) const;
  lifecycle::JobInputs inputs_of(const api::Job& job, const api::Workload* workload, const api::Workload* growth,
                                 const cache::QueueCatalog& catalog) const;
  bool may_have_started(const api::Job& job) const;

  const api::JobKind& kind_;
  ControllerContext& ctx_;
  QueueEventHandlers& handlers_;
  const NamespacePolicy& namespaces_;
  const OwnerGraph& owner_graph_;
  JobControllers::Hooks hooks_;
  informers::Informer<api::Job> jobs_;
  // Empty unless the kind needs them.
  std::optional<TrainingRuntimes> runtimes_;
  // By the key of the owner, of whatever UID.
  std::unordered_map<api::ObjectKey, std::vector<Owned>> owned_;
  std::unordered_map<api::ObjectKey, WriteState> notes_;
  // The jobs that wait for another object, each with the name that its Workload has or would have.
  std::unordered_map<api::ObjectKey, Name> waiting_;
  // When the API server last showed an owner that the store lacks.
  std::unordered_map<api::ObjectKey, Instant> seen_alive_;
  EventRenewal renewal_;
  // The warnings to jobs that should have stopped by now.
  EventRenewal overdue_;
  // The refused writes to suspended jobs. A lasting refusal puts the job's Workload on hold.
  Refusals refusals_;
  Reconciler reconciler_;
};

}  // namespace berth::controller
