#pragma once

// For jobs of every kind that can be suspended.

#include "api/kinds/job_kind.h"
#include "config/configuration.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::lifecycle {

// Null unless it is enabled.
const api::JobKind* enabled_kind_of(const AdmissionRequest& request, const config::Configuration& config);

// For a new job: gives it a queue if it names none and one is due, suspends it if it is queued, and claims its pods.
// For an edit to a job whose pods were claimed: claims those of templates that are new or replaced.
AdmissionResponse mutate_job(const AdmissionRequest& request, const WebhookContext& context,
                             const config::Configuration& config);

// For a job with a queue label: checks Kueue's labels and annotations, that none changes under a running job, and the
// rules of its kind. One that is merely malformed is let in with a warning, and waits.
AdmissionResponse validate_job(const AdmissionRequest& request, const WebhookContext& context,
                               const config::Configuration& config);

// For any job, as it is about to be stored: validate_job, and that a new one is suspended if mutate_job would have done
// that. Another webhook may have undone it, or Berth's may not have been reached.
AdmissionResponse validate_final_job(const AdmissionRequest& request, const WebhookContext& context,
                                     const config::Configuration& config);

}  // namespace berth::lifecycle
