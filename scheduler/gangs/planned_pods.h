#pragma once

// Works out the pods that an admission will lead to, and keeps the Workload's gang in step with them.

#include <cstdint>
#include <expected>
#include <functional>
#include <string>
#include <vector>

#include "api/kueue/pod_template.h"
#include "cache/context.h"
#include "cache/nodes/scheduler_cache.h"
#include "cache/quota/catalog.h"

namespace berth::scheduler {

// The pod with the spec of each of its claim templates that exists, which then stands for the claim.
api::Pod with_claims_to_come(api::Pod pod, const cache::QueueCatalog& catalog);

// The nameless pod that the API server would create in `ns`, with `merged` in place of the template's own parts.
api::Pod pod_from(const api::PodTemplate& source, const Name& ns, api::PodSetInfo merged,
                  const cache::QueueCatalog& catalog);

// An elastic job's template lasts through many slices, each with check updates of its own. So the template gets the
// elastic gate in their place, and each pod gets them as it loses that gate.
enum class MergeInto : std::uint8_t { Pod, JobTemplate };

// Merges into `base` what an admission adds: the flavors' node labels and tolerations, the admission checks' updates,
// and the labels and annotation that link a pod to its Workload. Pods of another scheduler also get the topology gate,
// if they have a topology assignment. Fails if a key would get two values.
std::expected<api::PodSetInfo, std::string> merge_admission(api::PodSetInfo base, const api::Workload& workload,
                                                            const Name& cluster_queue,
                                                            const api::PodSetAssignment& assignment,
                                                            const cache::QueueCatalog& catalog,
                                                            MergeInto target = MergeInto::Pod);

// Removes the labels and annotation that link a pod to its Workload.
api::PodSetInfo without_own_keys(api::PodSetInfo info);

// Whether one of the assignment's flavors is autoscaled.
bool is_autoscaled(const api::PodSetAssignment& assignment, const cache::QueueCatalog& catalog);
// Whether an admission check orders the pod set's nodes.
bool is_provisioned(const Name& cluster_queue, const api::PodSet& pod_set, const api::PodSetAssignment& assignment,
                    const cache::QueueCatalog& catalog);

// Adds to `shapes` the pods that the API server would create for one pod set: one shape for each subgroup.
void add_admitted_pods(const api::Workload& workload, const api::PodSet& pod_set, const api::Admission& admission,
                       const cache::QueueState& queues, std::vector<cache::PodSetShape>& shapes);

// The pods of each assigned pod set that names Berth as its scheduler or has a topology assignment.
std::vector<cache::PodSetShape> pods_to_place(const api::Workload& workload, const api::Admission& admission,
                                              const cache::QueueState& queues);

// All that a Workload's gang rests on. When this changes, `sync_placeholders` must be called.
struct GangTerms {
  api::Admission admission;
  std::vector<std::int32_t> counts;
  std::vector<api::PodSetUpdate> updates;
  // Empty once the Workload is admitted.
  std::vector<Name> ready_checks;
  cache::PreviewPtr preview;
  cache::Tenure tenure;

  bool operator==(const GangTerms&) const = default;
};

// For a Workload that holds quota.
inline cache::Tenure tenure_of(const cache::Accounting& accounting) {
  return {accounting.cluster_queue, accounting.ends, accounting.opportunistic};
}

// Empty while the Workload's pods may not be bound. `entry` is null for a Workload that is gone.
std::optional<GangTerms> gang_terms_of(const cache::WorkloadInfo* entry);

// For a Workload that holds quota, at the size of that version of it. `now` stands in for the time of a quota
// reservation that is not yet stored.
cache::GangSpec gang_spec_of(const cache::WorkloadInfo& entry, const api::Workload& workload,
                             const cache::QueueState& queues, Time now);

// Opens, resizes or closes the Workload's gang to match the Context.
void sync_placeholders(const api::ObjectKey& workload, const cache::QueueState& queues, cache::NodeState& nodes,
                       Time now, const cache::Plan& plan = {});

// The same for all the slices of an elastic job, since a change to one bears on the others.
void sync_slices(const api::ObjectKey& gang, const cache::QueueState& queues, cache::NodeState& nodes, Time now);

// Declares again the open gangs that have lacked a ResourceClaimTemplate.
void sync_claim_templates(const cache::QueueState& queues, cache::NodeState& nodes);
// Tells each open gang which of its pod sets are autoscaled now, and changes nothing else.
void sync_autoscaling(const cache::QueueState& queues, cache::NodeState& nodes);

}  // namespace berth::scheduler
