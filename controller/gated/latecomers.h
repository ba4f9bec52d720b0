#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "api/core/pod.h"
#include "controller/framework/reconciler.h"
#include "controller/gated/parents.h"

namespace berth::controller::gated {

// Queues the Deployments, StatefulSets and LeaderWorkerSets that had a queue label before their framework was enabled
// or their namespace was managed.
//
// Berth writes such a parent again, unchanged, so that the webhook marks its templates. The rollout that follows
// replaces its pods with gated ones. If that rollout stalls, as it does for lack of quota, the old pods are stopped.
class Latecomers {
 public:
  Latecomers(ControllerContext& ctx, NamespacePolicy& namespaces, Parents& parents,
             const informers::Informer<api::Pod>& pods);

  void start();

 private:
  // The pods of one marked parent.
  struct Rollout {
    bool is_stalled() const { return !has_new_pods || has_gated_pods; }

    std::vector<api::PodPtr> old_pods;
    bool has_new_pods = false;
    bool has_gated_pods = false;
  };

  bool lacks_marks(const api::PodParent& parent) const;
  ParentPtr parent_of(const api::Pod& pod) const;
  std::unordered_map<ParentPtr, Rollout> rollouts() const;
  void mark(const api::PodParent& parent);
  void stop_old_pods(const api::PodParent& parent, const Rollout& rollout);
  void order(const api::ObjectRef& target, ApiCall call);
  ReconcileResult sweep();
  ReconcileResult reconcile(const api::ObjectKey& key);

  ControllerContext& ctx_;
  const NamespacePolicy& namespaces_;
  const Parents& parents_;
  const informers::Informer<api::Pod>& pods_;
  // Both are keyed by the parent's UID. Old pods are stopped once: a paused or partitioned rollout brings them back.
  std::unordered_map<Name, Instant> stalled_since_;
  std::unordered_set<Name> stopped_;
  // By the plural and the name of their target.
  std::unordered_map<api::ObjectKey, ApiCall> orders_;
  Reconciler reconciler_;
};

}  // namespace berth::controller::gated
