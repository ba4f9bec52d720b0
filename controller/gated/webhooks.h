#pragma once

// The webhooks for Pods, Deployments, StatefulSets and LeaderWorkerSets. They run on the serving thread.

#include "api/kueue/pod_parent.h"
#include "config/configuration.h"
#include "controller/jobs/ancestry.h"
#include "controller/jobs/reserving_workloads.h"
#include "controller/runtime/review.h"

namespace berth::controller::gated {

// What is known of an object beyond itself.
struct Surroundings {
  NamespacePolicy::Terms terms;
  // Its controller is of a job kind, so it is not one to be given the default queue.
  bool belongs_to_job = false;
  // It descends from a queued job, whose Workload pays for it.
  bool has_queued_ancestor = false;
  // For a parent: its template names a Workload that holds quota, which then counts its pods.
  bool names_a_reserving_workload = false;
};

Surroundings surroundings_of(const Review& review, const NamespacePolicy& namespaces, const Ancestry& ancestry,
                             const ReservingWorkloads& workloads);

// Gates a new pod that is queued, or marks a parent's templates so that its pods will be.
Verdict mutate(const Review& review, const Surroundings& around, const config::Configuration& config);

// Checks Kueue's labels and annotations, refuses edits that the admission cannot follow and objects that `mutate`
// should have held, and warns of an object whose queue label has no effect.
Verdict validate(const Review& review, const Surroundings& around, const config::Configuration& config);

}  // namespace berth::controller::gated
