#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "controller/framework/reconciler.h"
#include "controller/jobs/owner_graph.h"
#include "controller/jobs/reserving_workloads.h"
#include "lifecycle/job/counting.h"

namespace berth::controller {

// Finds the pods that would run outside quota: those beyond what their Workload counts, and those that should have been
// gated and were not. Berth does not bind such a pod, and deletes it if it is bound all the same. A job's pods meet no
// webhook, so this is what checks them, and what makes a pod of an `early_pod_set` name its Workload. Pods that were
// gated are the GroupController's. I/O thread only.
class Headcount {
 public:
  Headcount(ControllerContext& ctx, QueueEventHandlers& handlers, NamespacePolicy& namespaces,
            const OwnerGraph& owner_graph, const ReservingWorkloads& workloads);

  // `changed` hears of each pod for which `why_uncounted` may now say something else.
  void start(const informers::Informer<api::Pod>& pods, std::function<void(const api::ObjectKey& pod)> changed);
  // For every change to a pod. A null `after` means that it has ended or gone.
  void note(const api::PodPtr& before, const api::PodPtr& after);
  // The pods of this owner may now have another queued ancestor.
  void reconsider(const Name& owner_uid);

  // Empty if the pod may run.
  std::string why_uncounted(const api::Pod& pod) const;

 private:
  struct CountedPod {
    api::PodPtr pod;
    std::uint64_t arrival = 0;
  };

  // The pods that name one Workload. Pods that need a Workload and have none are under an empty name.
  struct Roll {
    std::unordered_map<Name, CountedPod> pods;
    NameMap<std::int32_t> by_pod_set;
    std::unordered_set<Name> uncounted;
    // Every pod has been held against a Workload that still has its quota.
    bool is_checked = true;
  };

  struct Finding {
    lifecycle::UncountedPod uncounted;
    Instant since;
  };

  std::optional<api::ObjectKey> roll_for(const api::Pod& pod) const;
  bool would_be_gated(const api::Pod& pod) const;
  void index_owner(const api::Pod& pod, bool indexed);
  // Returns the pod's roll if that must now be called.
  std::optional<api::ObjectKey> file(const api::PodPtr& pod);
  void file_all(std::vector<api::PodPtr> pods);
  void unfile(const api::ObjectKey& pod);
  void follow_workload(const cache::Ptr<api::Workload>& before, const cache::Ptr<api::Workload>& after);
  void enqueue_namespace(const Name& ns);

  bool has_a_place(const api::Pod& pod, const Roll& roll, const api::Workload* workload) const;
  std::vector<lifecycle::UncountedPod> find_uncounted(const api::ObjectKey& key, const Roll& roll) const;
  void call_roll(const api::ObjectKey& key);
  void call_roll_soon(const api::ObjectKey& key);
  bool is_early(const api::Pod& pod) const;
  ReconcileResult admit_late(const api::Pod& pod) const;
  ReconcileResult reconcile(const api::ObjectKey& key) const;

  ControllerContext& ctx_;
  const NamespacePolicy& namespaces_;
  const OwnerGraph& owner_graph_;
  const ReservingWorkloads& workloads_;
  lifecycle::HasQuota has_quota_;
  // Null until the start.
  const informers::Informer<api::Pod>* pods_ = nullptr;
  std::function<void(const api::ObjectKey&)> changed_;
  // By gang.
  std::unordered_map<api::ObjectKey, Roll> rolls_;
  std::unordered_set<api::ObjectKey> due_;
  // Both maps are keyed by pod.
  std::unordered_map<api::ObjectKey, api::ObjectKey> homes_;
  std::unordered_map<api::ObjectKey, Finding> findings_;
  // The pods whose Workload depends on their queued ancestor, by the UID of their controller.
  std::unordered_map<Name, std::unordered_set<api::ObjectKey>> by_owner_;
  std::uint64_t arrivals_ = 0;
  Reconciler reconciler_;
};

}  // namespace berth::controller
