#pragma once

#include <string>
#include <vector>

#include "controller/runtime/review.h"

namespace berth::controller {

// Checks what the CRDs' schemas cannot, for any of Kueue's kinds, and warns of fields that Berth does not act on.
// Each problem starts with the field's full path. One that the object had before an update is let through, so that
// an invalid object can still be mended piece by piece, stopped or deactivated.
// An object of any other kind only gets warnings, about its annotations.
Verdict validate_queue_object(const Review& review);

// For a job or a Workload: `kueue.x-k8s.io/admission-gated-by` must list distinct names such as `example.com/gate`,
// and an update may only remove some.
std::vector<std::string> admission_gate_problems(const Review& review);

}  // namespace berth::controller
