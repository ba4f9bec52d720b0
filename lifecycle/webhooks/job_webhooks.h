#pragma once

// The webhooks for jobs of every kind that can be suspended.

#include "api/kinds/job_kind.h"
#include "config/configuration.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::lifecycle {

// The kind of the request's object. Null unless that is a job kind whose framework is enabled.
const api::JobKind* enabled_kind_of(const AdmissionRequest& request, const config::Configuration& config);

// For a new job that is queued: gives it a queue label if it needs one, suspends it, and sets its pods'
// `schedulerName`.
// For an update of a job whose pods named Berth: sets `schedulerName` in templates that are new or replaced.
AdmissionResponse mutate_job(const AdmissionRequest& request, const WebhookContext& context,
                             const config::Configuration& config);

// For a job with a queue label: checks Kueue's labels and annotations, that none changes under a running job, and the
// rules of the job's kind. A job that is merely malformed is accepted with a warning, and waits.
AdmissionResponse validate_job(const AdmissionRequest& request, const WebhookContext& context,
                               const config::Configuration& config);

// For any job, as it is about to be stored: does what `validate_job` does, and refuses a new job that `mutate_job`
// would have suspended. Another webhook may have resumed the job, or Berth's webhook may not have been reached.
AdmissionResponse validate_final_job(const AdmissionRequest& request, const WebhookContext& context,
                                     const config::Configuration& config);

}  // namespace berth::lifecycle
