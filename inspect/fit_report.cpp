#include "inspect/fit_report.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "scheduler/admission/suitability.h"
#include "scheduler/framework/filters.h"
#include "scheduler/gangs/planned_pods.h"
#include "scheduler/gangs/planner.h"
#include "scheduler/gangs/topology_fit.h"

namespace berth::inspect {
namespace {

// By reason, and whether fewer pods could help.
using Rows = std::map<std::pair<std::string, bool>, Rejections::Reason>;

Rejections::Reason& count(Rows& rows, const std::string& text, const scheduler::FilterReason& reason,
                          const cache::NodeInfo& node) {
  Rejections::Reason& row = rows[{text, preemption_may_help(&reason)}];
  row.reason = text;
  row.nodes.push_back(node.name);
  return row;
}

Rejections::Reason& count(Rows& rows, const scheduler::FilterReason& reason, const Name& detail,
                          const cache::NodeInfo& node) {
  return count(rows, fmt::format("{}{}{}", reason.text, detail.empty() ? "" : " ", detail.str()), reason, node);
}

bool is_shortage(scheduler::FilterStatus rejection) {
  return rejection == &scheduler::ResourceFilter::insufficient || rejection == &scheduler::ResourceFilter::too_small;
}

// The filter is asked about one resource at a time.
void count_shortages(Rows& rows, const api::Pod& pod, const cache::NodeInfo& node) {
  for (const auto& [resource, amount] : pod.requests) {
    const api::Pod probe{.requests = {{resource, amount}}};
    const scheduler::FilterStatus rejection = scheduler::ResourceFilter(probe).check(node);
    if (!is_shortage(rejection)) continue;
    const bool in_use = preemption_may_help(rejection);
    auto& shortage = count(rows, *rejection, resource, node).shortage;
    const api::Total free = in_use ? node.resource(resource).free() : node.resource(resource).allocatable;
    shortage = {resource, amount, std::max(free, shortage ? shortage->most_free : 0), in_use};
  }
}

// The filter's own words name the request, the pool or the selector's error.
void count_devices(Rows& rows, const scheduler::Filters& filters, const scheduler::FilterReason& reason,
                   const cache::NodeInfo& node) {
  scheduler::Diagnosis diagnosis(1);
  filters.explain(node, diagnosis);
  const std::vector<cache::Cause> causes = diagnosis.causes(scheduler::Diagnosis::Order::WithoutCounts);
  const cache::Cause& last = causes.back();
  if (last.kind != cache::Cause::Kind::DeviceShortage) {
    count(rows, last.parts.empty() ? std::string(reason.text) : last.parts.front().detail.string(), reason, node);
    return;
  }
  const bool in_use = preemption_may_help(&reason);
  const api::Total free = in_use ? last.free : filters.cycle_state().devices.tightest(node).value().suitable;
  auto& shortage = count(rows, reason, last.subject, node).shortage;
  shortage = {last.object, last.needed, std::max(free, shortage ? shortage->most_free : 0), in_use, last.subject};
}

using api::Total;
using Totals = NameMap<Total>;

// A Workload's needs, held against a ClusterQueue's resource groups.
class FitReporter {
 public:
  FitReporter(const api::Workload& workload, const api::ClusterQueue& queue, const cache::QueueState& queues)
      : workload_(workload), queue_(queue), queues_(queues), catalog_(queues.catalog()) {
    const cache::Demand demand = cache::demand_of(workload, catalog_, queues.rules());
    for (std::size_t set = 0; set < workload.pod_sets.size(); ++set) {
      const std::int32_t pods = asked_for(workload.pod_sets[set]);
      Totals& needs = needs_.emplace_back();
      for (const auto& [resource, amount] : demand.per_pod[set]) needs[resource] = Total{amount} * pods;
      if (queue.spec.covers(api::resource::pods)) needs[api::resource::pods] = pods;
    }
  }

  FlavorFitReport flavor_report(const api::ResourceGroup& group, const Name& flavor,
                                const cache::QuotaTree& quota) const {
    FlavorFitReport report{.flavor = flavor};
    Totals totals;
    for (std::size_t set = 0; set < needs_.size(); ++set) {
      if (!draws_on(set, group)) continue;
      if (const auto why = why_unsuited(set, group, flavor)) {
        const std::string_view name = workload_.pod_sets[set].name.str();
        report.mismatches.push_back(needs_.size() == 1 ? why->message()
                                                       : fmt::format("pod set {}: {}", name, why->message()));
        continue;
      }
      for (const auto& [resource, amount] : needs_[set]) {
        if (group.covers(resource)) totals[resource] += amount;
      }
    }
    for (const auto& [resource, needed] : totals) report.sums.push_back(sum({flavor, resource}, needed, quota));
    return report;
  }

  FlavorFitReport uncovered() const {
    if (queues_.rules().resources.ignore_undeclared) return {};
    Totals totals;
    for (const Totals& needs : needs_) {
      for (const auto& [resource, amount] : needs) {
        if (amount != 0 && !queue_.spec.covers(resource)) totals[resource] += amount;
      }
    }
    FlavorFitReport report;
    for (const auto& [resource, needed] : totals) report.sums.push_back({resource, needed});
    return report;
  }

  // Only an empty name for a pod set that needs no flavor.
  std::vector<Name> flavors_for(std::size_t set) const {
    std::vector<Name> flavors;
    bool needs_one = false;
    for (const api::ResourceGroup& group : queue_.spec.groups) {
      if (!draws_on(set, group)) continue;
      needs_one = true;
      for (const api::FlavorQuota& quota : group.flavors) {
        if (!why_unsuited(set, group, quota.flavor)) flavors.push_back(quota.flavor);
      }
    }
    return needs_one ? flavors : std::vector<Name>(1);
  }

  // Empty if the nodes are not asked.
  std::vector<cache::PodSetShape> pods_in(std::size_t set, const Name& flavor) const {
    api::Admission admission{.cluster_queue = queue_.meta.key.name};
    for (const api::PodSet& pod_set : std::span(workload_.pod_sets).first(set + 1))
      admission.pod_sets.push_back({.name = pod_set.name, .count = asked_for(pod_set)});
    // A pod gets the same from a flavor whichever resource it is for.
    if (!flavor.empty()) admission.pod_sets.back().flavors[api::resource::pods] = flavor;
    std::ignore = scheduler::choose_topology(workload_, admission, catalog_);
    admission.pod_sets.erase(admission.pod_sets.begin(), admission.pod_sets.end() - 1);
    return scheduler::pods_to_place(workload_, admission, queues_);
  }

 private:
  std::int32_t asked_for(const api::PodSet& pod_set) const {
    const cache::WorkloadInfo* entry = queues_.find(workload_.meta.key);
    return entry != nullptr ? entry->asks_for(pod_set) : workload_.needed(pod_set);
  }

  bool draws_on(std::size_t set, const api::ResourceGroup& group) const {
    return std::ranges::any_of(needs_[set], [&](const Totals::Entry& need) { return group.covers(need.first); });
  }

  std::optional<cache::Cause> why_unsuited(std::size_t set, const api::ResourceGroup& group, const Name& name) const {
    const api::ResourceFlavor* flavor = catalog_.flavors.named(name);
    if (flavor == nullptr) return std::nullopt;
    const api::PodSet& pod_set = workload_.pod_sets[set];
    return scheduler::topology_mismatch(pod_set, *flavor, group, queue_, catalog_).or_else([&] {
      return scheduler::mismatch(*pod_set.pod_template, *flavor);
    });
  }

  QuotaSum sum(const api::FlavorResource& key, Total needed, const cache::QuotaTree& quota) const {
    const cache::Account* account = quota.account(queue_.meta.key.name, key);
    if (account == nullptr) return {key.resource, needed};
    const Total unused = std::max<Total>(0, account->available());
    const Total available = std::clamp<Total>(queues_.quota().of(queue_.meta.key.name).available(key), 0, unused);
    return {key.resource, needed, account->nominal, account->usage, available, account->ceiling(), unused - available};
  }

  const api::Workload& workload_;
  const api::ClusterQueue& queue_;
  const cache::QueueState& queues_;
  const cache::QueueCatalog& catalog_;
  // For each pod set.
  std::vector<Totals> needs_;
};

// Whether a stored message says that this quota is short. Every cause that is about quota has these words.
bool is_called_short(const api::FlavorResource& key, std::string_view message) {
  const std::string words = fmt::format("quota for {} in flavor {}", key.resource.str(), key.flavor.str());
  return message.contains(words + ",") || message.contains(words + " ");
}

// Null if neither the cause nor a part of it says that this quota is short.
const cache::Cause* lack_of_quota(const api::FlavorResource& key, const cache::Cause& cause) {
  using enum cache::Cause::Kind;
  const bool is_a_lack = cause.kind == InsufficientQuota || cause.kind == QuotaHeldForHead;
  if (is_a_lack && cause.flavor == key.flavor && cause.resource == key.resource) return &cause;
  for (const cache::Cause& part : cause.parts) {
    if (const cache::Cause* found = lack_of_quota(key, part)) return found;
  }
  return nullptr;
}

}  // namespace

Rejections rejections_of(cache::NodeState& state, const api::PodPtr& given, const scheduler::ReservedNodes& reserved) {
  const api::PodPtr wary = scheduler::obeying_reservations(given, reserved);
  const api::Pod& pod = *wary;
  const scheduler::Filters filters(state, pod);
  if (const auto& refusal = filters.pre_filter_error()) return {.refusal = refusal->message};
  Rejections all;
  Rows rows;
  for (const cache::NodeInfo& node : state.cluster().nodes()) {
    if (!node.node) continue;
    const scheduler::FilterStatus rejection = filters.check(node);
    if (rejection == scheduler::passes) {
      all.passing.push_back(node.name);
    } else if (is_shortage(rejection)) {
      cache::Trial trial(state.cluster());
      filters.add_nominees(node, trial);
      count_shortages(rows, pod, node);
    } else if (scheduler::DeviceFilter::has_details(rejection)) {
      cache::Trial trial(state.cluster());
      filters.add_nominees(node, trial);
      count_devices(rows, filters, *rejection, node);
    } else if (rejection == &scheduler::ReservationFilter::reserved) {
      count(rows, *rejection, *scheduler::ReservationFilter(pod).in_the_way(node), node);
    } else {
      const bool tainted = rejection == &scheduler::TaintFilter::tainted;
      count(rows, *rejection, tainted ? api::first_repelling(node.node->taints, pod.tolerations)->key : Name(), node);
    }
  }
  std::ranges::sort(all.passing);
  for (auto& [key, row] : rows) {
    std::ranges::sort(row.nodes);
    const auto size = [](const Rejections::Reason& each) { return each.nodes.size(); };
    const auto place = std::ranges::upper_bound(all.rows, size(row), std::greater{}, size);
    all.rows.insert(place, std::move(row));
  }
  return all;
}

std::vector<FlavorFitReport> flavor_fit_reports(const api::Workload& workload, const api::ClusterQueue& queue,
                                                const cache::QueueState& queues, const cache::QuotaTree& quota) {
  const FitReporter reporter(workload, queue, queues);
  std::vector<FlavorFitReport> reports;
  for (const api::ResourceGroup& group : queue.spec.groups) {
    for (const api::FlavorQuota& each : group.flavors)
      reports.push_back(reporter.flavor_report(group, each.flavor, quota));
  }
  reports.push_back(reporter.uncovered());
  std::erase_if(reports,
                [](const FlavorFitReport& report) { return report.sums.empty() && report.mismatches.empty(); });
  return reports;
}

void agree_with(const cache::PendingReason& why, std::vector<FlavorFitReport>& reports) {
  for (FlavorFitReport& report : reports) {
    for (QuotaSum& sum : report.sums) {
      const cache::Cause* lack = lack_of_quota({report.flavor, sum.resource}, why.cause);
      if (lack == nullptr || sum.needed > sum.available) continue;
      const Total available = std::min<Total>(lack->free, sum.needed - 1);
      sum.kept += sum.available - available;
      sum.available = available;
    }
  }
  const std::string message = why.message();
  std::erase_if(reports, [&](const FlavorFitReport& report) {
    return std::ranges::any_of(report.sums, [&](const QuotaSum& sum) {
      return sum.needed <= sum.available && is_called_short({report.flavor, sum.resource}, message);
    });
  });
}

std::vector<NodeFitReport> node_fit_reports(const api::Workload& workload, const api::ClusterQueue& queue,
                                            const cache::QueueState& queues, const scheduler::Handle& handle) {
  const FitReporter reporter(workload, queue, queues);
  std::vector<NodeFitReport> reports;
  for (std::size_t set = 0; set < workload.pod_sets.size(); ++set) {
    for (const Name& flavor : reporter.flavors_for(set)) {
      const std::vector<cache::PodSetShape> shapes = reporter.pods_in(set, flavor);
      if (shapes.empty() || shapes.front().count == 0 || shapes.front().autoscaled) continue;
      const api::PodPtr& pod = shapes.front().pod;
      const cache::Plan plan = scheduler::plan_what_fits(handle, shapes);
      std::int32_t count = 0;
      std::int32_t fitting = 0;
      for (const cache::PodSetShape& subgroup : shapes) {
        count += subgroup.count;
        fitting += static_cast<std::int32_t>(plan.nodes_of(subgroup.name).size());
      }
      reports.push_back({pod->pod_set, flavor, count, fitting, rejections_of(handle.nodes, pod, handle.reserved)});
    }
  }
  return reports;
}

}  // namespace berth::inspect
