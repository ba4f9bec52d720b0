// Converts between the whole admission of a slice, as it is stored, and the part that the slice adds to its
// predecessor's, which is what it is judged by.
#pragma once

#include "cache/quota/workload_info.h"

namespace berth::cache {

// The admission that the Workload is charged for and planned by. It must have one.
api::Admission charged_admission(const WorkloadInfo& entry);

// For a growing slice: `added` with the pods that its predecessor has.
api::Admission whole_admission(api::Admission added, const WorkloadInfo& entry);
api::TopologyAssignment whole_layout(const Name& pod_set, const api::TopologyAssignment& added,
                                     const WorkloadInfo& entry);

// How many pods of the pod set may run under the Workload's admission.
std::int32_t places_in(const api::Workload& workload, const api::Admission& admission, const api::PodSet& pod_set);

}  // namespace berth::cache
