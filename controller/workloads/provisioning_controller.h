#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "controller/framework/queue_event_handlers.h"
#include "controller/framework/reconciler.h"
#include "lifecycle/workload/provisioning.h"

namespace berth::controller {

// The controller of the admission checks that order nodes through a ProvisioningRequest. It watches nothing until there
// is such a check. I/O thread only.
class ProvisioningController {
 public:
  ProvisioningController(ControllerContext& ctx, QueueEventHandlers& handlers);

  void start();

 private:
  using RequestPtr = cache::Ptr<api::ProvisioningRequest>;
  using WorkloadPtr = cache::Ptr<api::Workload>;

  // A request that is being made. After a restart this begins again, and overwrites the PodTemplates that it finds.
  struct Creation {
    // Tells for which attempt, quota reservation and version of the config.
    std::string id;
    // The PodTemplates and then the request, and how many of them are stored.
    std::vector<nlohmann::json> objects;
    std::size_t stored = 0;
    bool overwrites = false;
    std::string refusal;
  };

  void follow_workload(const WorkloadPtr& before, const WorkloadPtr& after);
  void follow_request(const RequestPtr& before, const RequestPtr& after);
  void enqueue_all();
  bool is_informed() const;
  ReconcileResult reconcile_check(const api::ObjectKey& key) const;
  ReconcileResult reconcile(const api::ObjectKey& gang) EXCLUDES(cache::ContextRank::lock);
  std::vector<RequestPtr> requests_of(const api::Workload& workload) const;
  std::optional<ApiCall> call_for(const WorkloadPtr& workload, const lifecycle::ProvisioningStep& step);
  ApiCall draft_call(const WorkloadPtr& workload, const lifecycle::RequestDraft& draft, const std::string& id);
  ApiCall create_call(const WorkloadPtr& workload, const Creation& creation);
  std::optional<ApiCall> hand_over_call(const api::Workload& workload);
  void note_refusal(const api::Workload& workload, Creation& creation, std::string refusal);

  ControllerContext& ctx_;
  QueueEventHandlers& handlers_;
  informers::Informer<api::ProvisioningRequest> requests_;
  // The Workloads that have had checks, by their gang: an elastic job's slices are reconciled together.
  std::unordered_map<api::ObjectKey, std::set<Name>> workloads_;
  // Both maps are keyed by Workload.
  std::unordered_map<api::ObjectKey, std::vector<RequestPtr>> owned_;
  std::unordered_map<api::ObjectKey, Creation> creations_;
  Reconciler check_reconciler_;
  Reconciler reconciler_;
};

}  // namespace berth::controller
