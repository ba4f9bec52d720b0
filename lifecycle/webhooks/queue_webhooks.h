#pragma once

#include <string>
#include <vector>

#include "lifecycle/webhooks/admission.h"

namespace berth::lifecycle {

// Checks what the CRDs' schemas cannot, for any of Kueue's kinds, and warns of fields that Berth does not act on.
// Each problem starts with the field's full path. A problem that the object had before an update is let through, so
// that an invalid object can still be fixed piece by piece, stopped or deactivated.
// An object of any other kind only gets warnings, about its annotations.
AdmissionResponse validate_queue_object(const AdmissionRequest& request);

// For a job or a Workload: `kueue.x-k8s.io/admission-gated-by` must list distinct names such as `example.com/gate`,
// and an update may only remove some.
std::vector<std::string> admission_gate_problems(const AdmissionRequest& request);

// Gives a new ClusterQueue or ResourceFlavor its finalizer. The queue controller would add it a moment later, but that
// write would make its creator's next update conflict.
AdmissionResponse protect_queue_object(const AdmissionRequest& request);

}  // namespace berth::lifecycle
