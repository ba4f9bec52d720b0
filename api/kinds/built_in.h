#pragma once

#include <array>
#include <vector>

#include "api/kinds/job_kind.h"

namespace berth::api {

// The kinds live as long as the program. The first is batch/v1 Job.
const std::vector<JobKind>& built_in_kinds();
inline const JobKind& batch_job() { return built_in_kinds().front(); }

// Kueue queues these, and Berth does not.
inline constexpr std::array lacking_kinds{
    Kind{"trainer.kubeflow.org/v1alpha1", "TrainJob", "trainjobs"},
    Kind{"workload.codeflare.dev/v1beta2", "AppWrapper", "appwrappers"},
    Kind{"sparkoperator.k8s.io/v1beta2", "SparkApplication", "sparkapplications"},
};

}  // namespace berth::api
