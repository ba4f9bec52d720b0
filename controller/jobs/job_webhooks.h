#pragma once

#include "config/configuration.h"
#include "controller/jobs/namespace_policy.h"
#include "controller/runtime/review.h"

namespace berth::controller {

// For a new Job: gives it the default queue if it names none, suspends it if it is queued, and claims its pods.
Verdict mutate_job(const Review& review, NamespacePolicy::Terms terms, const config::Configuration& config);

// For a Job with a queue label: checks Kueue's labels and annotations, and that none changes under a running Job.
Verdict validate_job(const Review& review, NamespacePolicy::Terms terms, const config::Configuration& config);

}  // namespace berth::controller
