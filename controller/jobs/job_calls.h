#pragma once

// The writes to a job and to its Workload's spec.

#include <span>

#include "api/kinds/job.h"
#include "controller/framework/api_call.h"
#include "lifecycle/job/job_action.h"
#include "lifecycle/job/workload_draft.h"

namespace berth::controller {

ApiCall suspend_call(const api::Job& job, const lifecycle::job_action::Suspend& suspend);
ApiCall suspend_child_call(const api::Job& job);
ApiCall set_queue_call(const api::Job& job, const Name& queue);
ApiCall clear_start_time_call(const api::Job& job);
ApiCall restore_call(const api::Job& job, const lifecycle::job_action::Restore& restore);
ApiCall start_call(const api::Job& job, const lifecycle::job_action::Start& start);

// These three calls serve the Workloads of gated pods too.
ApiCall create_workload_call(const nlohmann::json& workload);
// `job_labels` give the time limit.
ApiCall reshape_workload_call(const api::Workload& workload, std::span<const lifecycle::PodSetDraft> pod_sets,
                              const api::Labels& job_labels);
ApiCall relabel_workload_call(const api::Workload& workload, const lifecycle::job_action::RelabelWorkload& change);

ApiCall adopt_workload_call(const api::Workload& workload, const api::Job& job);

}  // namespace berth::controller
