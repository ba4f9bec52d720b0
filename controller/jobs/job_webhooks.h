#pragma once

// For jobs of every kind that can be suspended.

#include "config/configuration.h"
#include "controller/jobs/namespace_policy.h"
#include "controller/runtime/review.h"

namespace berth::controller {

class Ancestry;

// What the webhooks know beyond the job itself.
struct JobSetting {
  NamespacePolicy::Terms terms;
  bool has_queued_ancestor = false;
  // As in Ancestry.
  bool belongs_to_job = false;
  // RBAC did not let Berth list its kind.
  bool is_forbidden = false;
  // The version of its kind that Berth queues is served.
  bool is_served = false;
  // As in Ancestry::Lineage.
  Name inherited_queue{};
};

// On any thread. It also has the job's kind listed, if that was not installed when Berth last looked.
JobSetting setting_of(const Review& review, const NamespacePolicy& namespaces, const Ancestry& ancestry,
                      const config::Configuration& config);

// For a new job: gives it a queue if it names none and one is due, suspends it if it is queued, and claims its pods.
// For an edit to a job whose pods were claimed: claims those of templates that are new or replaced.
Verdict mutate_job(const Review& review, const JobSetting& setting, const config::Configuration& config);

// For a job with a queue label: checks Kueue's labels and annotations, that none changes under a running job, and the
// rules of its kind. One that is merely malformed is let in with a warning, and waits.
Verdict validate_job(const Review& review, const JobSetting& setting, const config::Configuration& config);

// For any job, as it is about to be stored: validate_job, and that a new one is suspended if mutate_job would have done
// that. Another webhook may have undone it, or Berth's may not have been reached.
Verdict validate_final_job(const Review& review, const JobSetting& setting, const config::Configuration& config);

}  // namespace berth::controller
