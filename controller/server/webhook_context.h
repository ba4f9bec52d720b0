#pragma once

// Gathers what the webhooks need to know of the cluster.

#include "controller/jobs/owner_graph.h"
#include "controller/jobs/reserving_workloads.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::controller {

// For a job. On any thread. Also has the job's kind listed, if that was not installed when Berth last checked.
lifecycle::WebhookContext job_context_of(const lifecycle::AdmissionRequest& request, const NamespacePolicy& namespaces,
                                         const OwnerGraph& owner_graph, const config::Configuration& config);

// For a pod, or a parent of gated pods. On any thread.
lifecycle::WebhookContext gated_context_of(const lifecycle::AdmissionRequest& request,
                                           const NamespacePolicy& namespaces, const OwnerGraph& owner_graph,
                                           const ReservingWorkloads& workloads);

}  // namespace berth::controller
