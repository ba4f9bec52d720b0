#pragma once

// The writes to a job and to its Workload's spec.

#include <string>
#include <vector>

#include "api/kueue/job.h"
#include "config/configuration.h"
#include "controller/jobs/workload_draft.h"
#include "controller/runtime/step.h"
#include "lifecycle/job/job_action.h"

namespace berth::controller {

// What a Workload takes from one version of its job, and api::Job does not keep.
struct JobSource {
  // `job` is what `json` decodes to.
  static JobSource of(const api::Job& job, Json json, const config::Features& features);

  std::string resource_version;
  std::vector<PodSetDraft> pod_sets;
  api::Labels annotations;
  std::vector<std::string> unsupported;
};

// What the job asks for that Berth does not do. One sentence each, which starts with the field.
std::vector<std::string> unsupported_requests(const api::JobKind& kind, Json job);

Call suspend_call(const api::Job& job, const lifecycle::job_action::Suspend& suspend);
Call suspend_child_call(const api::Job& job);
Call set_queue_call(const api::Job& job, const Name& queue);
Call clear_start_time_call(const api::Job& job);
Call restore_call(const api::Job& job, const lifecycle::job_action::Restore& restore);
Call start_call(const api::Job& job, const lifecycle::job_action::Start& start);

Call create_workload_call(const api::Job& job, const JobSource& source, const lifecycle::Priority& priority,
                          const config::Configuration& config);
Call reshape_workload_call(const api::Workload& workload, const api::Job& job, const JobSource& source);
Call relabel_workload_call(const api::Workload& workload, const lifecycle::job_action::RelabelWorkload& change);
Call adopt_workload_call(const api::Workload& workload, const api::Job& job);

}  // namespace berth::controller
