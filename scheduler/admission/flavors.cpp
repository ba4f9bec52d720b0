#include "scheduler/admission/flavors.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "scheduler/admission/flavor_options.h"
#include "scheduler/gangs/empty_nodes.h"
#include "scheduler/gangs/planned_pods.h"
#include "scheduler/gangs/topology_fit.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/holds/hold_owners.h"

namespace berth::scheduler {
namespace {

using api::Total;
using cache::Cause;
using QuotaScope = FlavorQuery::QuotaScope;

// Revising choices is exponential in the worst case. Within these bounds a first choice is always followed to its end.
constexpr int most_revisions = 128;
constexpr std::size_t most_reasons = 16;

// Depth first over the pod sets and, within each, the resource groups.
class FlavorSearch {
 public:
  FlavorSearch(const AdmissionContext& context, const FlavorQuery& query)
      : context_(context),
        query_(query),
        workload_(*context.entry.workload),
        queues_(context.queues),
        queue_(context.queue()),
        name_(queue_.meta.key.name) {
    result_.admission.cluster_queue = name_;
  }

  AssignmentResult run() && {
    if (start_pod_set({})) {
      if (query_.on_nodes && query_.scope != QuotaScope::OnEmptyNodes)
        lay_out(result_.admission, result_.plan, context_.nodes.cluster());
      inadmissible_.hints.is_too_large = false;
      return {std::move(result_), std::move(inadmissible_)};
    }
    inadmissible_.reason.cause = {.kind = Cause::Kind::NoFlavor, .subject = failed_pod_set_};
    for (auto& [rank, cause] : reasons_) inadmissible_.reason.cause.parts.push_back(std::move(cause));
    return {.inadmissible = std::move(inadmissible_)};
  }

 private:
  std::vector<api::PodSetAssignment>& assigned() { return result_.admission.pod_sets; }
  // Whether anyone may read why the search fails.
  bool is_worded() const {
    return query_.removal == nullptr && !query_.start &&
           (query_.scope == QuotaScope::Free || query_.scope == QuotaScope::OnEmptyNodes);
  }
  const api::PodSet& pod_set() { return workload_.pod_sets[assigned().size() - 1]; }

  // The flavors that the current pod set must have, or null. An elastic job grows in those that it has.
  const api::PodSetAssignment* pinned_assignment() {
    const cache::Growth* growth = context_.entry.growth.get();
    const api::Admission* pinned =
        query_.pinned == nullptr && growth != nullptr ? growth->predecessor->admission() : query_.pinned;
    const api::PodSetAssignment* assignment = pinned != nullptr ? pinned->find(pod_set().name) : nullptr;
    return assignment != nullptr && !assignment->flavors.empty() ? assignment : nullptr;
  }

  bool start_pod_set(Grade so_far) {
    const std::size_t index = assigned().size();
    if (index == workload_.pod_sets.size()) return conclude(so_far);
    assigned().push_back({.name = workload_.pod_sets[index].name, .count = query_.counts[index]});
    if (total_up(context_.entry.demand.value().per_pod[index]) && choose_for_group(0, so_far)) return true;
    assigned().pop_back();
    return false;
  }

  // Fills in the current pod set's usage. Fails on a resource that the queue does not cover.
  bool total_up(const api::Resources& per_pod) {
    api::PodSetAssignment& assignment = assigned().back();
    // An elastic job's pod set gets no flavor until it first has pods, and may then have any.
    if (workload_.slice && assignment.count == 0 && pinned_assignment() == nullptr) return true;
    std::vector<Cause> uncovered;
    for (const auto& [resource, amount] : per_pod) {
      const api::Amount total = api::saturate(Total{amount} * assignment.count);
      if (queue_.spec.covers(resource)) {
        assignment.usage[resource] = total;
      } else if (total != 0 && !queues_.rules().resources.ignore_undeclared) {
        uncovered.push_back(
            {.kind = Cause::Kind::ResourceNotCovered, .resource = resource, .subject = name_, .needed = total});
      }
    }
    if (queue_.spec.covers(api::resource::pods)) assignment.usage[api::resource::pods] = assignment.count;
    if (!uncovered.empty()) report(uncovered);
    return uncovered.empty();
  }

  // Called once the current pod set has all its flavors.
  bool end_pod_set(Grade so_far) {
    if (const auto problem = choose_topology(workload_, result_.admission, queues_.catalog())) {
      report({*problem});
      return false;
    }
    api::PodSetAssignment& assignment = assigned().back();
    const bool is_delayed =
        !assignment.topology.levels.empty() && is_provisioned(name_, pod_set(), assignment, queues_.catalog());
    assignment.delayed_topology_request = is_delayed ? api::delayed_topology::pending : Name();
    // Victims are sought for all pod sets at once, so then the nodes are asked only at the end.
    return (query_.scope == QuotaScope::WithPreemption || depends_on_later_pod_sets() || has_room()) &&
           start_pod_set(so_far);
  }

  // Pods with affinity or spread constraints may fit only once the later pod sets are planned too.
  bool depends_on_later_pod_sets() {
    const auto depends = [](const api::PodSet& each) {
      const api::PodRules& rules = each.pod_template->pod.rules();
      return !rules.spread.empty() ||
             std::ranges::count(rules.affinity, api::AffinityTerm::Role::Attracts, &api::AffinityTerm::role) > 0;
    };
    return assigned().size() < workload_.pod_sets.size() &&
           std::ranges::any_of(std::span(workload_.pod_sets).first(assigned().size()), depends);
  }

  bool choose_for_group(std::size_t index, Grade so_far) {
    if (index == queue_.spec.groups.size()) return end_pod_set(so_far);
    const api::ResourceGroup& group = queue_.spec.groups[index];
    std::vector<Name> resources;
    for (const auto& [resource, amount] : assigned().back().usage) {
      if (group.covers(resource)) resources.push_back(resource);
    }
    if (resources.empty()) return choose_for_group(index + 1, so_far);

    FlavorOptions options({context_, query_, result_.admission, group, resources, pinned_assignment()}, inadmissible_);
    std::size_t tried = 0;
    while (const std::optional<FlavorOptions::Option> option = options.next()) {
      if (tried++ > 0 && ++revisions_ > most_revisions) {
        // The flavors that are left untried may have any request.
        await_victims_for({}, context_, query_, inadmissible_.hints);
        inadmissible_.hints.is_too_large = false;
        break;
      }
      for (const Name& resource : resources) assigned().back().flavors[resource] = option->quota->flavor;
      Grade grade = so_far;
      grade.worsen(option->grade);
      if (choose_for_group(index + 1, grade)) return true;
      for (const Name& resource : resources) assigned().back().flavors.erase(resource);
    }
    // Most searches end well or are never read, so the flavors are judged a second time for their causes.
    if (is_worded() && (tried == 0 || lacked_room_) && tried < group.flavors.size()) report(options.rejections());
    return false;
  }

  // Called once every pod set has its flavors. Finds the victims, if any are needed.
  bool conclude(const Grade& grade) {
    result_.borrow_level = grade.borrow_level;
    if (query_.scope != QuotaScope::WithPreemption || (grade.mode == Grade::FitMode::Free && has_room())) return true;

    const cache::Usage request = cache::usage_of(workload_, result_.admission);
    const std::vector<cache::PodSetShape> pod_sets =
        query_.on_nodes ? pods_to_place(workload_, result_.admission, queues_) : std::vector<cache::PodSetShape>();
    std::optional<PreemptionTargets> targets = find_victims(context_, request, pod_sets, inadmissible_);
    if (!targets) {
      await_victims_for(request, context_, query_, inadmissible_.hints);
      return false;
    }
    result_.borrow_level = targets->borrow_level;
    result_.plan = std::move(targets->plan);
    result_.victims = std::move(targets->victims);
    result_.pod_victims = std::move(targets->pod_victims);
    return true;
  }

  // Whether the nodes have room for the pod sets that are assigned so far.
  bool has_room() {
    if (!query_.on_nodes) return true;
    const std::vector<cache::PodSetShape> pod_sets = pods_to_place(workload_, result_.admission, queues_);
    if (query_.scope == QuotaScope::OnEmptyNodes) return fit_on_empty_nodes(pod_sets);
    // IfAlone ignores the namespace's ResourceQuotas too.
    auto planned = query_.scope == QuotaScope::IfAlone
                       ? plan_for_admission(context_.handle(), pod_sets, Wording::None)
                       : check_room(context_, pod_sets, query_.removal, is_worded() ? Wording::Full : Wording::None);
    if (planned) {
      result_.plan = std::move(*planned);
      return true;
    }
    lacked_room_ = true;
    const FitError& no_room = planned.error();
    await_room(inadmissible_, no_room, context_);
    if (no_room.capacity_hints.empty()) note_unhinted(no_room, pod_sets);
    const bool is_refused = no_room.retry_on.intersects(cache::ClusterEvent::ResourceQuota);
    inadmissible_.hints.lacks_room |= !is_refused && !no_room.unresolvable;
    if (!is_worded()) return false;
    if (is_refused) {
      report({no_room.cause});
    } else {
      report({about_the_nodes(Cause::Kind::NoRoom, no_room.cause)});
      if (!no_room.unresolvable) name_hold_in_the_way(pod_sets);
    }
    return false;
  }

  // A slightly smaller Workload may fit where even empty nodes would not hold this one, and a hint tells when.
  void note_unhinted(const FitError& no_room, std::span<const cache::PodSetShape> pod_sets) {
    const bool is_beyond_the_nodes = no_room.unresolvable && !no_room.cause.has(Cause::Kind::PodSetRefused);
    if (!is_beyond_the_nodes || pod_sets.size() != 1 || pod_sets.front().topology) {
      inadmissible_.hints.is_too_large = false;
      return;
    }
    const cache::PodSetShape& set = pod_sets.front();
    inadmissible_.hints.capacity.push_back({.pod = set.pod, .missing = set.count, .wanted = set.count});
  }

  bool fit_on_empty_nodes(std::span<const cache::PodSetShape> pod_sets) {
    return std::ranges::all_of(pod_sets, [&](const cache::PodSetShape& set) {
      const std::int64_t most = set.autoscaled ? set.count : most_on_empty_nodes(context_.nodes, set);
      if (most >= set.count) return true;
      inadmissible_.hints.events |= cache::ClusterEvent::NodeChanged;
      report({about_the_nodes(Cause::Kind::TooFewNodes, too_few_nodes(most))});
      return false;
    });
  }

  // Where only more nodes could help, it also says why none are asked of an autoscaler.
  Cause about_the_nodes(Cause::Kind kind, const Cause& detail) {
    Cause cause{.kind = kind, .flavor = chosen_flavors(), .parts = {detail}};
    if (!detail.is_beyond_the_nodes() && !detail.has(Cause::Kind::NoNodes)) return cause;
    const bool is_strict = pod_set().topology.is_strict();
    const auto is_unannotated = [&](const auto& chosen) {
      return !queues_.catalog().flavors.named(chosen.second)->spec.autoscaled.has_value();
    };
    if (is_autoscaled(assigned().back(), queues_.catalog())) {
      if (is_strict) cause.parts.push_back({.kind = Cause::Kind::TopologyNeedsNodes});
    } else if (!is_strict && std::ranges::any_of(assigned().back().flavors, is_unannotated)) {
      cause.parts.push_back({.kind = Cause::Kind::NoAutoscalerSeen});
    }
    return cause;
  }

  // BackfillCheck names the holds that it applies.
  void name_hold_in_the_way(std::span<const cache::PodSetShape> pod_sets) {
    if (context_.spare != nullptr || context_.nodes.cluster().nominations().empty()) return;
    for (const cache::PodSetShape& set : pod_sets) {
      if (auto hold = nominee_in_the_way(Filters(context_.nodes, *set.pod))) {
        inadmissible_.reason.remarks = {std::move(hold->remark)};
        inadmissible_.hints.hold_owner = std::move(hold->workload);
        inadmissible_.hints.events |= hold->outdated_by;
        return;
      }
    }
  }

  std::string chosen_flavors() {
    std::vector<Name> seen;
    std::string text;
    for (const auto& [resource, flavor] : assigned().back().flavors) {
      if (std::ranges::count(seen, flavor) > 0) continue;
      text.append(seen.empty() ? "" : " and ").append(flavor.str());
      seen.push_back(flavor);
    }
    return text;
  }

  // Keeps the causes of the pod set at which the search first got stuck. The flavors that are closest to serving the
  // pod set come first, and within a flavor the cause that is hardest to cure.
  void report(const std::vector<Cause>& reasons) {
    if (failed_pod_set_.empty()) failed_pod_set_ = pod_set().name;
    if (failed_pod_set_ != pod_set().name) return;
    for (const Cause& reason : reasons) {
      if (std::ranges::count(reasons_ | std::views::values, reason) > 0) continue;
      std::pair rank{0, -reason.remoteness()};
      for (const Cause& other : reasons) {
        if (other.flavor == reason.flavor) rank.first = std::max(rank.first, other.remoteness());
      }
      reasons_.emplace(rank, reason);
      if (reasons_.size() > most_reasons) reasons_.erase(std::prev(reasons_.end()));
    }
  }

  const AdmissionContext& context_;
  const FlavorQuery& query_;
  const api::Workload& workload_;
  const cache::QueueState& queues_;
  const api::ClusterQueue& queue_;
  const Name& name_;

  Assignment result_;
  int revisions_ = 0;
  bool lacked_room_ = false;
  // The Workload counts as too large until some flavor fails for another cause.
  cache::Inadmissibility inadmissible_{.hints = {.is_too_large = true}};
  Name failed_pod_set_;
  std::multimap<std::pair<int, int>, Cause> reasons_;
};

}  // namespace

AssignmentResult search_flavors(const AdmissionContext& context, const FlavorQuery& query) {
  if (!query.on_nodes || context.holds.count(HoldKind::Reservation) == 0) return FlavorSearch(context, query).run();
  const ReservedNodes reserved = reserved_from(query.start.value_or(context.now), context);
  AdmissionContext beside_reservations = context;
  beside_reservations.reserved = &reserved;
  return FlavorSearch(beside_reservations, query).run();
}

api::Fungibility fungibility_of(const AdmissionContext& context) {
  return context.config.features.flavor_fungibility ? context.queue().spec.fungibility : api::Fungibility{};
}

}  // namespace berth::scheduler
