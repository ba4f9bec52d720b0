#pragma once

// Each `check_` function reports through the field that it is given. The function for a kind takes the whole object.

#include <string_view>

#include "lifecycle/webhooks/field.h"

namespace berth::lifecycle::validation {

// Kubernetes' own syntax.
void check_qualified_name(const Field& name);
void check_label_value(const Field& value);
void check_labels(const Field& labels);
void check_annotations(const Field& annotations);
void check_selector(const Field& selector);
void check_tolerations(const Field& tolerations);
void check_not_negative(const Field& quantity);
// Checks what Berth needs of a Workload's pod template, which the CRD's schema leaves unchecked.
void check_pod_template(const Field& pod_template);

// Checks the values of Berth's annotations on an object of this kind.
void check_own_annotations(std::string_view kind, const Field& object);

void check_resource_flavor(const Field& flavor);
void check_cluster_queue(const Field& queue);
void check_cluster_queue_update(const Field& queue, Json old);
void check_cohort(const Field& cohort);
void check_local_queue(const Field& queue);
void check_workload(const Field& workload);
void check_workload_update(const Field& workload, Json old);

}  // namespace berth::lifecycle::validation
