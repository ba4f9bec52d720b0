#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "controller/jobs/job_calls.h"
#include "controller/queue_feed.h"
#include "controller/reminders.h"
#include "controller/runtime/reconciler.h"

namespace berth::controller {

// Gives each queued Job a Workload, starts the Job when that is admitted, and stops it when that is evicted.
// I/O thread only.
class JobController {
 public:
  struct Hooks {
    // `report` may now say something else of this Workload.
    std::function<void(const api::ObjectKey& workload)> report_changed;
    // `withholds` may now say something else of the pods of the Job with this UID.
    std::function<void(const api::Name& uid)> queueing_changed;
  };

  JobController(Runtime& runtime, QueueFeed& feed, Hooks hooks);

  void start() { reconciler_.start(); }

  // What the Workload's Job says of itself. Empty if it has none, or that has not been seen yet.
  std::optional<scheduler::JobReport> report(const api::Workload& workload, const cache::QueueCatalog& catalog) const;
  std::optional<api::ObjectRef> ref_of_job(const api::Workload& workload) const;
  // Whether the pod belongs to a Job that is queued, or may turn out to be, or whose queued ancestor is not admitted.
  bool withholds(const api::Pod& pod) const EXCLUDES(cache::ContextRank::lock);

 private:
  using JobPtr = cache::Ptr<api::Job>;
  using WorkloadPtr = cache::Ptr<api::Workload>;

  struct Owned {
    WorkloadPtr workload;
    // Set once its Job is known to be gone.
    std::optional<api::Ending> ending;
  };

  // What a Job's writes need beyond the stores. Most Jobs have none of it.
  struct Notes {
    std::optional<JobSource> source;
    // The version that was in the store when the Job was last fetched.
    std::string fetched_at;
    // A start was sent for this version, so while the store shows it the Job may be running.
    std::string started_at;
  };

  // What one action needs to become a call.
  class Steps;

  api::Job decode(api::Json json);
  void follow_job(const JobPtr& before, const JobPtr& after);
  void follow_workload(const WorkloadPtr& before, const WorkloadPtr& after);
  void review_namespace(const api::Name& ns);
  void review_waiting();
  void review_children(const api::ObjectKey& ancestor);

  Step reconcile(const api::ObjectKey& key) EXCLUDES(cache::ContextRank::lock);
  Step reconcile_child(const api::Job& child, const api::Job& ancestor) EXCLUDES(cache::ContextRank::lock);
  std::optional<Step> find_missing_owner(const api::ObjectKey& key, const JobPtr& job);
  void mark_gone(const api::ObjectKey& key, const api::Name& uid, const std::optional<api::Ending>& ending);

  const std::vector<Owned>& owned_under(const api::ObjectKey& job) const;
  WorkloadPtr workload_of(const api::Job& job) const;
  bool is_queued(const api::Job& job) const EXCLUDES(cache::ContextRank::lock);
  JobPtr queued_ancestor(const api::Job& job) const EXCLUDES(cache::ContextRank::lock);
  bool may_have_started(const api::Job& job) const;

  Runtime& runtime_;
  QueueFeed& feed_;
  Hooks hooks_;
  informers::Informer<api::Job> jobs_;
  // By the key of the owner, of whatever UID.
  std::unordered_map<api::ObjectKey, std::vector<Owned>> owned_;
  std::unordered_map<api::ObjectKey, Notes> notes_;
  // The Jobs that wait for another object, each with the name that its Workload has or would have.
  std::unordered_map<api::ObjectKey, api::Name> waiting_;
  // By ancestor: the child Jobs that were decided on its present state.
  std::unordered_map<api::ObjectKey, std::unordered_set<api::ObjectKey>> children_;
  // When the API server last showed an owner that the store lacks.
  std::unordered_map<api::ObjectKey, api::Instant> seen_alive_;
  Reminders reminders_;
  Reconciler reconciler_;
};

}  // namespace berth::controller
