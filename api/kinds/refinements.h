// Decoding steps for the job kinds whose behaviour a JobKind's data cannot express.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "api/kinds/expression.h"
#include "api/kinds/job.h"
#include "base/json.h"

namespace berth::api {

// The labels that differ between two Jobs from one manifest, and that a Workload's template therefore leaves out.
inline constexpr std::array<std::string_view, 3> job_identity_labels{"job-name", "controller-uid",
                                                                     "batch.kubernetes.io/controller-uid"};

// Reads the features of a batch/v1 Job: partial admission, completion indexes, and a start time that freezes its
// template.
void refine_batch_job(Json json, Job& job);

// Reads the features of a JobSet: replicated jobs that wait for one another, and restarts that undo their successes.
void refine_job_set(Json json, Job& job);

// The labels of a pod set's pods that their operator computes. See PodSetRule::compute_labels.
Labels job_set_labels(const Scope& scope);
Labels ray_head_labels(const Scope& scope);
Labels ray_worker_labels(const Scope& scope);

// KubeRay's additions to the templates that a user writes. Each result is a PodTemplateSpec as JSON.

//
// These two are empty if there is nothing to add, or no container to add it to. With GCS fault tolerance, a Job that
// cleans Redis takes the head's place when the cluster is deleted.
std::string ray_head(Json job, Json head, bool cleans_redis);
std::string ray_worker(Json job, Json worker);
// For a RayJob that has no template for it.
std::string ray_submitter(Json head);

}  // namespace berth::api
