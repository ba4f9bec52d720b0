#pragma once

#include <memory>
#include <set>

#include "controller/framework/reconciler.h"
#include "informers/informer.h"
#include "scheduler/scheduler.h"

namespace berth::controller::pods {

// Tells autoscalers not to remove a node on which room is held, for as long as it is. Most held room gets its pods in
// a moment, so a node is annotated only once two looks in a row have found it held.
class NodeKeeper {
 public:
  NodeKeeper(ControllerContext& ctx, informers::Informer<api::Node>& nodes, scheduler::Scheduler& scheduler);

  void start();
  // For a gang with several pod sets. Its idle nodes are annotated without waiting for the next look.
  void note_admission();

 private:
  void look() EXCLUDES(cache::CacheRank::lock);
  void keep(const std::set<Name>& nodes);
  ReconcileResult reconcile(const api::ObjectKey& key);

  ControllerContext& ctx_;
  const informers::Informer<api::Node>& nodes_;
  scheduler::Scheduler& scheduler_;
  // The nodes that had held room at the last look.
  std::set<Name> held_;
  // The nodes that are to have the annotations.
  std::set<Name> kept_;
  std::unique_ptr<client::Operation> next_look_;
  std::unique_ptr<client::Operation> early_look_;
  Reconciler reconciler_;
};

}  // namespace berth::controller::pods
