#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "controller/framework/events.h"
#include "controller/gated/gated_pod_writer.h"
#include "controller/gated/parents.h"

namespace berth::controller::gated {

// Gives gated pods their Workloads, lifts their gates when those are admitted, and deletes them when those are evicted.
// Only pods with the `managed` label are watched, to their very end, so other pods cost nothing. Runs whatever
// the frameworks, since pods that were gated under another Configuration must still lose their finalizers.
class GroupController {
 public:
  // `report_changed`: `report` may now say something else of this Workload.
  GroupController(ControllerContext& ctx, QueueEventHandlers& handlers, const NamespacePolicy& namespaces,
                  std::function<void(const api::ObjectKey& workload)> report_changed);

  void start();
  informers::Informer<api::GatedPod>& pods() { return pods_; }
  Parents& parents() { return parents_; }
  // On any thread. An object of this kind is being made, so its CRD is there by now.
  void note_arrival(std::string_view kind);

  // These two methods return nothing unless the Workload is that of gated pods.
  std::optional<lifecycle::JobReport> report(const api::Workload& workload, const cache::QueueCatalog& catalog) const;
  // The user's own objects, which hear of what happens to the Workload.
  std::vector<api::ObjectRef> audience(const api::Workload& workload) const;

  // Whether the pod is one that may run only under a Workload.
  bool withholds(const api::Pod& pod) const;

 private:
  using PodPtr = lifecycle::GatedPodPtr;
  using WorkloadPtr = cache::Ptr<api::Workload>;

  // Several groups may ask for one Workload's name. At most one of them has it.
  struct Identity {
    api::ObjectKey workload;
    lifecycle::GroupKind kind = lifecycle::GroupKind::Lone;
    // The UID of a lone pod.
    Name uid;

    bool operator==(const Identity&) const = default;
  };

  // A whole object, kept from when it is fetched until the Workload is written.
  struct FetchedObject {
    Name uid;
    // What the store showed when it was fetched.
    std::string version;
    // Empty if the object had moved on too far to be of use.
    std::string json;
  };

  struct PodGroup {
    Identity id;
    // Set for a StatefulSet, a LeaderWorkerSet or a Deployment's pod.
    const api::ParentType* parent_type = nullptr;
    Name parent_name;
    std::int32_t index = 0;
    // By name.
    std::unordered_map<Name, PodPtr> pods;
    std::vector<FetchedObject> sources;
    EventRenewal renewal;
  };

  // What one action needs to become a call.
  class ActionCalls;

  api::GatedPod decode(Json json) const;
  void follow_pod(const PodPtr& before, const PodPtr& after);
  void follow_workload(const WorkloadPtr& before, const WorkloadPtr& after);
  void note_creation(const PodGroup& group, const api::Workload& workload) const;
  void follow_parent(const api::PodParent& parent);
  void enqueue(const PodGroup& group);

  void file(const PodPtr& pod);
  void unfile(const api::ObjectKey& pod);
  Identity identity_of(const api::GatedPod& pod) const;
  PodGroup& group_for(const Identity& id);
  // Null for a Workload that is none of theirs.
  const PodGroup* owner_of(const api::Workload& workload) const;
  static std::optional<Identity> identity_of(const api::Workload& workload);

  ReconcileResult reconcile(const api::ObjectKey& key) EXCLUDES(cache::ContextRank::lock);
  void forget_idle_groups(const api::ObjectKey& key);
  void order_pod_actions(const PodGroup& group, std::vector<lifecycle::PodAction> pod_actions);
  std::optional<Time> warn(PodGroup& group, const std::optional<lifecycle::GroupPlan::GroupWarning>& warning);
  lifecycle::GroupInputs inputs_of(const PodGroup& group, const cache::QueueCatalog& catalog) const;
  ParentPtr parent_of(const PodGroup& group) const;
  std::vector<api::ObjectRef> audience_of(const PodGroup& group) const;

  ControllerContext& ctx_;
  QueueEventHandlers& handlers_;
  const NamespacePolicy& namespaces_;
  std::function<void(const api::ObjectKey&)> report_changed_;
  Parents parents_;
  informers::Informer<api::GatedPod> pods_;
  // By Workload.
  std::unordered_map<api::ObjectKey, std::vector<PodGroup>> groups_;
  // By pod.
  std::unordered_map<api::ObjectKey, Identity> homes_;
  GatedPodWriter pod_writer_;
  Reconciler reconciler_;
};

}  // namespace berth::controller::gated
