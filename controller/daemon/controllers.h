#pragma once

#include <memory>

#include "controller/framework/controller_context.h"
#include "controller/framework/scheduling_loop.h"
#include "informers/informer.h"
#include "inspect/cluster_snapshot.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::controller {

// Every controller, and the caches that they share. The daemon gives it its threads.
class Controllers {
 public:
  // Registers the informers. No other thread runs yet.
  explicit Controllers(ControllerContext& ctx);
  ~Controllers();

  // The kinds that Berth may annotate, and of which a cluster may have very many.
  static informers::Marking marking();

  // On the I/O thread, once all informers have synced. Until the runtime may act, they only keep the caches warm.
  void start();
  // On the I/O thread, just before a standby may act, and after its informers have caught up.
  void take_over();
  // On the scheduling thread, only after `start`, and only once the runtime may act.
  CycleResult cycle();
  // On the I/O thread. Runs `change`, which edits the Configuration's `scheduler` block, between two decisions.
  void retune(const std::function<void()>& change);
  // Asked for once, on the I/O thread, after `start`. The webhooks themselves run on the serving thread, and read the
  // Configuration that belongs to it.
  lifecycle::WebhookRoutes webhooks(const config::Configuration& config);

  // For the parts of the Manager that only report. The first two belong to the I/O thread.
  informers::Informer<api::Workload>& workloads();
  inspect::ClusterSnapshot read_cluster() const;
  const cache::Context& context() const;

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace berth::controller
