#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "controller/jobs/owner_graph.h"
#include "lifecycle/workload/workload_progress.h"

namespace berth::controller {

class JobController;

// A JobController for each enabled kind that can be suspended. I/O thread only.
class JobControllers {
 public:
  struct Hooks {
    // `report` may now say something else of this Workload.
    std::function<void(const api::ObjectKey& workload)> report_changed;
    // Records a warning on the Workload's job, of whatever kind.
    std::function<void(const api::Workload& workload, const Name& reason, std::string note)> warn_job_of;
  };

  JobControllers(ControllerContext& ctx, QueueEventHandlers& handlers, NamespacePolicy& namespaces,
                 OwnerGraph& owner_graph, const Hooks& hooks);
  ~JobControllers();

  void start();
  void for_each(const std::function<void(const cache::Ptr<api::Job>&)>& visit) const;

  // What the Workload's job says of itself. Empty if it has none, or that has not been seen yet.
  std::optional<lifecycle::JobReport> report(const api::Workload& workload, const cache::QueueCatalog& catalog) const;
  // For a pod that names no Workload: whether its job is queued, or may turn out to be, or has a queued ancestor that
  // is not admitted.
  bool withholds(const api::Pod& pod) const;

 private:
  const OwnerGraph& owner_graph_;
  std::vector<std::unique_ptr<JobController>> controllers_;
};

}  // namespace berth::controller
