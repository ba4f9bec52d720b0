#pragma once

// The writes to a Job and to its Workload's spec.

#include <string>

#include "api/kueue/job.h"
#include "config/configuration.h"
#include "controller/runtime/step.h"
#include "scheduler/lifecycle/job_action.h"

namespace berth::controller {

// What a Workload takes from one version of its Job, and api::Job does not keep.
struct JobSource {
  static JobSource decode(api::Json job);

  std::string resource_version;
  // As JSON.
  std::string pod_template;
  api::Labels provisioning_annotations;
};

Call suspend_call(const api::Job& job);
Call suspend_child_call(const api::Job& job);
Call clear_start_time_call(const api::Job& job);
Call restore_call(const api::Job& job, const scheduler::job_action::Restore& restore);
Call start_call(const api::Job& job, const scheduler::job_action::Start& start);

Call create_workload_call(const api::Job& job, const JobSource& source, const scheduler::Priority& priority,
                          const config::Configuration& config);
Call reshape_workload_call(const api::Workload& workload, const api::Job& job, const JobSource& source,
                           const config::Features& features);
Call relabel_workload_call(const api::Workload& workload, const scheduler::job_action::RelabelWorkload& change);
Call adopt_workload_call(const api::Workload& workload, const api::Job& job);

}  // namespace berth::controller
