#include "controller/workloads/workload_calls.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/kueue/encode.h"
#include "lifecycle/job/job_patch.h"

namespace berth::controller {
namespace {

namespace condition = api::condition;
using api::WorkloadStatus;
using nlohmann::json;

// Tools that are written for Kueue clear an admission by applying under this name without one.
constexpr std::string_view admission_manager = "kueue-admission";
// Kueue leaves reclaimable pods out when it applies under that name. If they were that name's, its every write would
// try to remove them, which its own webhook refuses: it could not evict what Berth had admitted.
constexpr std::string_view reclaimable_manager = "kueue-reclaimable-pods";

bool is_berths(const Name& type) {
  return type == condition::quota_reserved || type == condition::admitted || type == condition::evicted ||
         type == condition::preempted || type == condition::requeued || type == condition::deactivation_target ||
         type == condition::finished || type == condition::pods_ready || type == condition::opportunistic ||
         type == condition::queue_time_limit;
}

// An apply cannot remove what another manager owns too, so a write that must remove something is a merge patch.
bool removes_something(const WorkloadStatus& stored, const WorkloadStatus& wanted) {
  const auto is_erased = [&](const api::Condition& was) { return wanted.conditions.find(was.type) == nullptr; };
  const auto is_reset = [&](const api::CheckState& was) { return std::ranges::count(wanted.checks, was) == 0; };
  // A new layout is applied, since Kueue could not clear an admission that a merge patch had written part of.
  const bool keeps_quota = stored.reservation() != nullptr && wanted.reservation() != nullptr;
  return (stored.admission && stored.admission != wanted.admission && !keeps_quota) ||
         (stored.requeue_count && !wanted.requeue_count) || (stored.requeue_at && !wanted.requeue_at) ||
         (stored.past_execution_seconds && !wanted.past_execution_seconds) ||
         stored.reclaimable.size() > wanted.reclaimable.size() || std::ranges::any_of(stored.conditions, is_erased) ||
         std::ranges::any_of(stored.checks, is_reset) ||
         // The write that reserved the quota left them out, in vain.
         (stored.reservation() != nullptr && !stored.resource_requests.empty());
}

json merge_patch_between(const json& from, const json& to) {
  if (!from.is_object() || !to.is_object()) return to;
  json patch = json::object();
  for (const auto& [key, value] : from.items()) {
    if (!to.contains(key)) patch[key] = nullptr;
  }
  for (const auto& [key, value] : to.items()) {
    const auto old = from.find(key);
    if (old == from.end()) {
      patch[key] = value;
    } else if (*old != value) {
      patch[key] = merge_patch_between(*old, value);
    }
  }
  return patch;
}

}  // namespace

ApiCall status_call(const api::Workload& workload, const WorkloadStatus& wanted, bool has_job) {
  if (removes_something(workload.status, wanted)) {
    return merge_call(api::Workload::kind, workload.meta, {{"status", merge_patch_between(workload.status, wanted)}},
                      "status");
  }
  WorkloadStatus own = wanted;
  own.reclaimable = workload.status.reclaimable;
  // Where more than these has changed, they are left to the next write.
  if (own == workload.status) {
    const WorkloadStatus reclaimable{.reclaimable = wanted.reclaimable};
    return apply_call(api::Workload::kind, workload.meta, {{"status", reclaimable}}, reclaimable_manager, "status");
  }
  own.reclaimable = {};
  for (const api::Condition& stated : wanted.conditions) {
    const bool of_its_group = has_job && stated.type == condition::waiting_for_replacement_pods;
    if (!is_berths(stated.type) && !of_its_group) own.conditions.erase(stated.type);
  }

  return apply_call(api::Workload::kind, workload.meta, {{"status", own}}, admission_manager, "status");
}

ApiCall deactivate_call(const api::Workload& workload) {
  return merge_call(api::Workload::kind, workload.meta, {{"spec", {{"active", false}}}});
}

ApiCall resize_call(const api::Workload& workload, std::span<const std::int32_t> counts) {
  json ops = json::array();
  for (std::size_t i = 0; i < counts.size(); ++i)
    ops.push_back(lifecycle::add_op("/spec/podSets/" + std::to_string(i) + "/count", counts[i]));
  return json_patch_call(api::Workload::kind, workload.meta, std::move(ops));
}

ApiCall priority_call(const api::Workload& workload, std::int32_t priority) {
  return merge_call(api::Workload::kind, workload.meta, {{"spec", {{"priority", priority}}}});
}

}  // namespace berth::controller
