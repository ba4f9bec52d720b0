#include "lifecycle/job/counting.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "api/keys.h"
#include "api/kinds/built_in.h"
#include "api/pod_defaults.h"

namespace berth::lifecycle {
namespace {

using api::PodSet;

std::int32_t admitted_count(const api::Workload& workload, const PodSet& pod_set) {
  const api::PodSetAssignment* assignment =
      workload.status.admission ? workload.status.admission->find(pod_set.name) : nullptr;
  return assignment == nullptr ? pod_set.count : assignment->count;
}

// Decides, one pod at a time, whether a Workload's pod sets still have room to count the pod.
class Places {
 public:
  Places(const api::Workload& workload, const HasQuota& has_quota) : workload_(workload), has_quota_(has_quota) {}

  bool names_its_pod_set(const api::Pod& pod) const {
    return std::ranges::count(workload_.pod_sets, pod.pod_set, &PodSet::name) > 0;
  }

  std::optional<UncountedPod> give_to(const api::PodPtr& pod) {
    const bool named = names_its_pod_set(*pod);
    const PodSet* full = nullptr;
    Name device;
    for (const PodSet& pod_set : workload_.pod_sets) {
      if (named && pod_set.name != pod->pod_set) continue;
      if (Name surplus = surplus_device(*pod, pod_set, has_quota_); !surplus.empty()) {
        device = std::move(surplus);
      } else if (taken_.get(pod_set.name) < places_in(workload_, pod_set)) {
        ++taken_[pod_set.name];
        return std::nullopt;
      } else if (full == nullptr || taken_.get(pod_set.name) < admitted_count(workload_, pod_set)) {
        full = &pod_set;
      }
    }
    const std::string_view name = workload_.meta.key.name.str();
    if (full == nullptr) {
      return UncountedPod{pod, fmt::format("This pod asks for more {} than Workload {} counts", device.str(), name)};
    }
    return UncountedPod{pod,
                        fmt::format("Workload {} counts no more pods: other pods have all the places of pod set {}",
                                    name, full->name.str()),
                        ++taken_[full->name] > admitted_count(workload_, *full) || workload_.slice,
                        workload_.slice.has_value()};
  }

 private:
  const api::Workload& workload_;
  const HasQuota& has_quota_;
  NameMap<std::int32_t> taken_;
};

// The Workload of gated pods counts the pods that were gated for it, and no others.
bool is_of_gated_pods(const api::Workload& workload) {
  return workload.group || (workload.pods_precede() && workload.meta.labels.contains(api::label::job_uid));
}

}  // namespace

std::optional<std::vector<std::string_view>> child_kinds_of(const api::Kind& kind) {
  static const std::map<std::string_view, std::vector<std::string_view>> made_by{{"JobSet", {"Job"}},
                                                                                 {"MPIJob", {"Job"}},
                                                                                 {"RayJob", {"RayCluster", "Job"}},
                                                                                 {"RayCluster", {"Job"}},
                                                                                 {"RayService", {"RayCluster"}},
                                                                                 {"TrainJob", {"JobSet"}}};
  if (std::ranges::count(api::built_in_kinds(), api::framework_of(kind), &api::JobKind::framework) == 0 ||
      kind.name == "AppWrapper")
    return std::nullopt;
  const auto found = made_by.find(kind.name);
  return found == made_by.end() ? std::vector<std::string_view>() : found->second;
}

api::Resources requests_of(const api::PodTemplate& pod) {
  return api::to_resources(api::total_requests(api::with_defaults(pod.resources, {}, nullptr)));
}

Footprint::Footprint(const api::Job& job) {
  if (job.meta.deleted) return;
  for (const api::JobPodSet& pods : job.pod_sets) {
    // Pods behind the elastic gate run only as their Workload gets places for them, however many there are.
    if (!pods.pod_template.pod.awaits_a_place) add_pods(pods.pod_template, pods.count);
  }
}

Footprint::Footprint(const api::Workload& workload) {
  for (const PodSet& pod_set : workload.pod_sets) add_pods(*pod_set.pod_template, pod_set.count);
}

void Footprint::add(const Footprint& other, int times) {
  for (const auto& [resource, total] : other.totals_) add(resource, total * times);
}

bool Footprint::fits_in(const Footprint& whole) const {
  return std::ranges::all_of(totals_,
                             [&](const auto& entry) { return entry.second <= whole.totals_.get(entry.first); });
}

void Footprint::add_pods(const api::PodTemplate& pod, std::int32_t count) {
  add(api::resource::pods, count);
  for (const auto& [resource, amount] : requests_of(pod)) add(resource, api::Total{amount} * count);
}

void Footprint::add(const Name& resource, api::Total amount) {
  totals_[resource] += amount;
  if (totals_.get(resource) == 0) totals_.erase(resource);
}

bool counts_child(const Footprint& workload, const api::Job& child, std::vector<const api::Job*> siblings) {
  const auto turn = [&](const api::Job* job) {
    // A job that is still being created has no creation time, and is the youngest.
    const bool is_new = job->meta.created == Time{};
    return std::tuple(job->suspended, is_new, job->meta.created, job->meta.key.name.str());
  };
  std::erase_if(siblings, [&](const api::Job* job) { return job->meta.key.name == child.meta.key.name; });
  siblings.push_back(&child);
  std::ranges::sort(siblings, {}, turn);
  Footprint counted;
  for (const api::Job* job : siblings) {
    Footprint with_it = counted;
    with_it.add(Footprint(*job));
    const bool fits = with_it.fits_in(workload);
    if (job == &child) return fits;
    if (fits) counted = std::move(with_it);
  }
  return false;
}

std::int32_t places_in(const api::Workload& workload, const PodSet& pod_set) {
  return std::min(workload.needed(pod_set), admitted_count(workload, pod_set));
}

Name surplus_device(const api::Pod& pod, const PodSet& pod_set, const HasQuota& has_quota) {
  for (const auto& [resource, amount] : pod.requests) {
    if (api::is_extended_resource(resource) && amount > requests_of(*pod_set.pod_template).get(resource) &&
        has_quota(resource))
      return resource;
  }
  return {};
}

std::vector<UncountedPod> uncounted_pods(const api::Workload& workload, std::span<const api::PodPtr> pods,
                                         const HasQuota& has_quota) {
  Places places(workload, has_quota);
  std::multimap<std::pair<bool, bool>, api::PodPtr> in_turn;
  for (const api::PodPtr& pod : pods)
    in_turn.emplace(std::pair(!places.names_its_pod_set(*pod), pod->node_name.empty()), pod);
  std::vector<UncountedPod> uncounted;
  for (const auto& [turn, pod] : in_turn) {
    if (is_of_gated_pods(workload)) {
      uncounted.push_back(
          {pod, fmt::format("Workload {} counts only the pods that were gated for it", workload.meta.key.name.str())});
    } else if (std::optional<UncountedPod> left_out = places.give_to(pod)) {
      uncounted.push_back(std::move(*left_out));
    }
  }
  return uncounted;
}

}  // namespace berth::lifecycle
