#pragma once

// The writes to a job and to its Workload's spec.

#include <string>
#include <vector>

#include "api/kinds/job.h"
#include "config/configuration.h"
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

ApiCall create_workload_call(const api::Job& job, const lifecycle::JobSource& source,
                             const lifecycle::Priority& priority, const config::Configuration& config);
ApiCall reshape_workload_call(const api::Workload& workload, const api::Job& job, const lifecycle::JobSource& source);
ApiCall relabel_workload_call(const api::Workload& workload, const lifecycle::job_action::RelabelWorkload& change);
ApiCall adopt_workload_call(const api::Workload& workload, const api::Job& job);

// `basis` is best the job's UID, since its own controller changes its version just as the Workload is made.
ApiCall create_call(const nlohmann::json& workload, std::string basis);

}  // namespace berth::controller
