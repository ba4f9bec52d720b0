#pragma once

#include <functional>
#include <unordered_map>

#include "controller/pods/feed.h"
#include "controller/runtime/reconciler.h"
#include "scheduler/framework/decisions.h"

namespace berth::controller::pods {

// Marks each victim of a preemption as a DisruptionTarget, and then deletes it.
// A victim is spared if its preemptor is a pod that stops waiting first, or the API server refuses.
class Evictor {
 public:
  using AwaitsWorkload = std::function<bool(const api::Pod&)>;

  Evictor(Runtime& runtime, Feed& feed, AwaitsWorkload awaits_workload);

  void start() { reconciler_.start(); }
  void add(scheduler::PodEviction eviction);

 private:
  struct Progress {
    scheduler::PodEviction eviction;
    bool marked = false;
    bool delete_sent = false;
  };
  using Victims = std::unordered_map<api::ObjectKey, Progress>;

  Step reconcile(const api::ObjectKey& key);
  void take_reply(const api::Pod& victim, const client::Response& response);
  void finish(Victims::iterator entry);
  void spare(Victims::iterator entry);

  Runtime& runtime_;
  Feed& feed_;
  AwaitsWorkload awaits_workload_;
  Victims victims_;
  Reconciler reconciler_;
};

}  // namespace berth::controller::pods
