#include "lifecycle/webhooks/pod_edits.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/core/pod.h"
#include "api/keys.h"
#include "lifecycle/job/counting.h"
#include "lifecycle/webhooks/metadata_keys.h"

namespace berth::lifecycle {
namespace {

const MetadataKey workload_key{"annotations", api::annotation::workload};
const MetadataKey slice_key{"annotations", api::annotation::slice_name};
const MetadataKey pod_set_key{"labels", api::label::pod_set};
const MetadataKey managed_key{"labels", api::label::managed};

api::Resources requests_of_pod(Json pod) {
  return api::to_resources(api::total_requests(api::decode_pod_resources(pod["spec"])));
}

// The larger of the pod's requests and its pod set's, since a pod that has shrunk may grow back.
api::Resources charged_for(Json pod, const api::Workload* workload) {
  api::Resources charged = requests_of_pod(pod);
  if (workload == nullptr) return charged;
  const auto pod_set = std::ranges::find(workload->pod_sets, pod_set_key.in(pod).name(), &api::PodSet::name);
  if (pod_set == workload->pod_sets.end()) return charged;
  for (const auto& [resource, amount] : requests_of(*pod_set->pod_template))
    charged[resource] = std::max(charged.get(resource), amount);
  return charged;
}

}  // namespace

api::ObjectKey workload_named_by(Json pod, const Name& ns) { return {ns, api::workload_named_by(pod)}; }

AdmissionResponse validate_pod_edit(const AdmissionRequest& request, const api::Workload* workload) {
  if (workload == nullptr && !managed_key.in(request.old_object)) return {};
  MetadataCheck check(request.object, request.old_object);
  // The API server ignores whatever else a resize carries.
  if (request.subresource.empty())
    check.refuse_changes({workload_key, slice_key, pod_set_key}, " while the pod's Workload holds quota");
  const api::Resources charged = charged_for(request.old_object, workload);
  for (const auto& [resource, amount] : requests_of_pod(request.object)) {
    if (amount <= charged.get(resource)) continue;
    check.problems.push_back(fmt::format(
        "spec.containers: a queued pod cannot grow in place beyond the {} of {} that it was queued with, so not to {}",
        api::format_amount(resource, charged.get(resource)), resource.str(), api::format_amount(resource, amount)));
  }
  return {.problems = std::move(check.problems)};
}

}  // namespace berth::lifecycle
