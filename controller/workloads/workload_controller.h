#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "controller/framework/events.h"
#include "controller/framework/queue_event_handlers.h"
#include "controller/framework/reconciler.h"
#include "controller/framework/refusals.h"
#include "controller/workloads/late_writes.h"
#include "lifecycle/workload/workload_progress.h"
#include "scheduler/framework/decisions.h"

namespace berth::controller {

// The one writer of Workload status, apart from the answers to checks: it stores the scheduler's admissions and takes
// each Workload through its life cycle. Every write names the version that it was decided on. I/O thread only.
class WorkloadController {
 public:
  // Each function returns nothing for a Workload that belongs to no job that Berth knows, and may be called under the
  // Context's lock.
  struct Jobs {
    std::function<std::optional<lifecycle::JobReport>(const api::Workload&, const cache::QueueCatalog&)> report;
    // The user's own object, which hears of what happens to the Workload.
    std::function<std::optional<api::ObjectRef>(const api::Workload&)> ref;
    // The other objects that get the Workload's events: a group's pods, or their parent.
    std::function<std::vector<api::ObjectRef>(const api::Workload&)> audience;
  };

  WorkloadController(ControllerContext& ctx, QueueEventHandlers& handlers, Jobs jobs);

  void start();
  // Call when the Workload's job has something new to report.
  void enqueue(const api::ObjectKey& workload);
  // Records a warning on the Workload and its job.
  void warn(const api::Workload& workload, const Name& reason, std::string note);
  // Evicts the Workload for having lacked room on the nodes.
  void note_lost_room(const api::ObjectKey& workload, std::string why);
  // Writes the pod set's new `topologyAssignment`.
  void note_layout(scheduler::NewLayout layout);

 private:
  using WorkloadPtr = cache::Ptr<api::Workload>;

  // A step that has been sent.
  struct SentStatus {
    WorkloadPtr workload;
    lifecycle::WorkloadProgress progress;
    bool has_job = false;
    bool admits = false;
  };

  void follow(const WorkloadPtr& before, const WorkloadPtr& after);
  void follow_refusals(const api::Workload& before, const api::Workload* after);
  void follow_priority_class(const Name& name);
  void add_by_urgency(const api::ObjectKey& key) EXCLUDES(cache::ContextRank::lock);

  ReconcileResult reconcile(const api::ObjectKey& key) EXCLUDES(cache::ContextRank::lock);
  bool has_provisioned_room(const cache::WorkloadInfo& entry) EXCLUDES(cache::CacheRank::lock);
  std::optional<Duration> put_off(const api::Workload& workload, const lifecycle::WorkloadProgress& progress,
                                  const cache::QueueState& queues);
  std::optional<ApiCall> update_priority(const api::Workload& workload, const cache::QueueCatalog& catalog);
  std::optional<ReconcileResult> make_detour(const cache::WorkloadInfo& entry,
                                             const lifecycle::WorkloadProgress& progress,
                                             const lifecycle::JobReport* job);
  void go_by(const api::Workload& stored, api::WorkloadStatus unstored);
  void take_response(const SentStatus& attempt, const client::Response& response);
  void warn_if_refused(const api::Workload& workload, const client::Response& response);
  void warn_of_unsupported(const api::Workload& workload);
  std::optional<Time> remind(const cache::WorkloadInfo& entry, const cache::QueueState& queues, Time now);

  ControllerContext& ctx_;
  QueueEventHandlers& handlers_;
  Jobs jobs_;
  EventRenewal renewal_;
  LateWrites late_writes_;
  std::unordered_map<api::ObjectKey, std::string> lost_room_;
  // By pod set. A layout lasts as long as the reservation.
  std::unordered_map<api::ObjectKey, NameMap<api::TopologyAssignment>> layouts_;
  // The Workloads whose WorkloadPriorityClass may have a new value.
  std::unordered_set<api::ObjectKey> to_reprioritise_;
  // A Workload whose admission is refused stays out of the line for as long as it would be.
  Refusals refused_admissions_;
  // The refused writes that hold up quota.
  Refusals refused_steps_;
  Reconciler reconciler_;
};

}  // namespace berth::controller
