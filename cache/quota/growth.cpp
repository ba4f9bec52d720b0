#include "cache/quota/growth.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace berth::cache {
namespace {

constexpr std::int32_t all_ranks = std::numeric_limits<std::int32_t>::max();

void scale_to(std::int32_t count, api::PodSetAssignment& assignment) {
  for (const auto& [resource, amount] : api::Resources(assignment.usage)) {
    const api::Total each = assignment.count > 0 ? amount / assignment.count : 0;
    assignment.usage[resource] = api::saturate(each * count);
  }
  assignment.count = count;
}

const api::PodSetAssignment* earlier_assignment(const Name& pod_set, const WorkloadInfo& entry) {
  const api::Admission* earlier = entry.growth->predecessor->admission();
  return earlier != nullptr ? earlier->find(pod_set) : nullptr;
}

}  // namespace

api::Admission charged_admission(const WorkloadInfo& entry) {
  api::Admission admission = *entry.admission();
  if (!entry.is_growing()) return admission;
  for (api::PodSetAssignment& assignment : admission.pod_sets) {
    const std::int32_t kept = entry.growth->kept.get(assignment.name);
    const auto pod_set = std::ranges::find(entry.workload->pod_sets, assignment.name, &api::PodSet::name);
    const std::int32_t asked = pod_set != entry.workload->pod_sets.end() ? entry.asks_for(*pod_set) : 0;
    scale_to(std::clamp(assignment.count - kept, 0, asked), assignment);
    const api::TopologyAssignment whole = std::exchange(assignment.topology, {.levels = assignment.topology.levels});
    assignment.topology.append_from(whole, kept, all_ranks);
  }
  return admission;
}

api::Admission whole_admission(api::Admission added, const WorkloadInfo& entry) {
  for (std::size_t i = 0; i < added.pod_sets.size(); ++i) {
    api::PodSetAssignment& assignment = added.pod_sets[i];
    const std::int32_t kept = std::min(entry.growth->kept.get(assignment.name), entry.workload->pod_sets[i].count);
    if (kept == 0) continue;
    const std::int32_t count = kept + assignment.count;
    if (assignment.count == 0) {
      assignment = *earlier_assignment(assignment.name, entry);
    } else {
      assignment.topology = whole_layout(assignment.name, assignment.topology, entry);
    }
    scale_to(count, assignment);
  }
  return added;
}

api::TopologyAssignment whole_layout(const Name& pod_set, const api::TopologyAssignment& added,
                                     const WorkloadInfo& entry) {
  api::TopologyAssignment whole{.levels = added.levels};
  const api::PodSetAssignment* earlier = earlier_assignment(pod_set, entry);
  if (earlier != nullptr && !added.levels.empty() && earlier->topology.levels == added.levels)
    whole.append_from(earlier->topology, 0, entry.growth->kept.get(pod_set));
  whole.append_from(added, 0, all_ranks);
  return whole;
}

std::int32_t places_in(const api::Workload& workload, const api::Admission& admission, const api::PodSet& pod_set) {
  const api::PodSetAssignment* assignment = admission.find(pod_set.name);
  return std::min(workload.needed(pod_set), assignment != nullptr ? assignment->count : pod_set.count);
}

}  // namespace berth::cache
