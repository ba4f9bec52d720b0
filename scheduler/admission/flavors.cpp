#include "scheduler/admission/flavors.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <tuple>
#include <utility>

#include "scheduler/admission/suitability.h"
#include "scheduler/gangs/empty_nodes.h"
#include "scheduler/gangs/planned_pods.h"
#include "scheduler/gangs/topology_fit.h"
#include "scheduler/holds/hold_ledger.h"
#include "scheduler/holds/hold_owners.h"
#include "scheduler/preemption/prospects.h"

namespace berth::scheduler {
namespace {

using api::Total;
using cache::Cause;
using QuotaScope = FlavorQuery::QuotaScope;

// Revising choices is exponential in the worst case. Within these bounds a first choice is always followed to its end.
constexpr int most_revisions = 128;
constexpr std::size_t most_reasons = 16;

// The cost of getting some quota: the mode, and how far up the tree it borrows. Less is better.
struct Grade {
  enum class FitMode : std::uint8_t { Free, Waiting, Reclaiming, Preempting, NoVictims };

  void worsen(const Grade& other) {
    mode = std::max(mode, other.mode);
    borrow_level = std::max(borrow_level, other.borrow_level);
    is_hoped_for |= other.is_hoped_for;
  }

  // The sort key of a flavor. Those at which `flavorFungibility` stops the search come first, in their own order.
  std::tuple<int, int, int> preference(const api::Fungibility& fungibility) const {
    const int effort = std::to_underlying(mode);
    if (mode == FitMode::NoVictims) return {2, borrow_level, 0};
    if ((mode == FitMode::Free || !fungibility.avoid_preemption) && (borrow_level == 0 || !fungibility.avoid_borrowing))
      return {};
    return fungibility.prefer_preemption ? std::tuple(1, borrow_level, effort) : std::tuple(1, effort, borrow_level);
  }

  FitMode mode = FitMode::Free;
  int borrow_level = 0;
  // It is the best that a search for victims could find, and none has been made.
  bool is_hoped_for = false;
};

// How to grade quota that only victims could free.
enum class Appraisal : std::uint8_t { None, Hope, Search };

Cause shortage_of(const api::FlavorResource& key, Total needed, Total available, Total ceiling) {
  using enum Cause::Kind;
  return {.kind = needed >= api::uncountable ? Uncountable : (needed > ceiling ? ExceedsQuota : InsufficientQuota),
          .resource = key.resource,
          .flavor = key.flavor,
          .needed = api::saturate(needed),
          .free = api::saturate(std::max<Total>(0, available)),
          .limit = api::saturate(ceiling)};
}

// Depth first over the pod sets and, within each, the resource groups.
class FlavorSearch {
 public:
  FlavorSearch(const AdmissionContext& context, const FlavorQuery& query)
      : context_(context),
        query_(query),
        workload_(*context.entry.workload),
        queues_(context.queues),
        queue_(context.queue()),
        name_(queue_.meta.key.name),
        fungibility_(fungibility_of(context)) {
    result_.admission.cluster_queue = name_;
  }

  AssignmentResult run() && {
    if (start_pod_set({})) {
      if (query_.on_nodes && query_.scope != QuotaScope::OnEmptyNodes)
        lay_out(result_.admission, result_.plan, context_.nodes.cluster());
      return {std::move(result_), std::move(inadmissible_)};
    }
    inadmissible_.hints.is_too_large = !has_own_obstacle_;
    inadmissible_.reason.cause = {.kind = Cause::Kind::NoFlavor, .subject = failed_pod_set_};
    for (auto& [rank, cause] : reasons_) inadmissible_.reason.cause.parts.push_back(std::move(cause));
    return {.inadmissible = std::move(inadmissible_)};
  }

 private:
  struct Option {
    const api::FlavorQuota* quota;
    Grade grade;
  };

  auto rank_of(const Option& option) const { return std::pair(option.grade.preference(fungibility_), option.quota); }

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

    std::vector<Option> options = options_in(group, resources, nullptr);
    for (std::size_t tried = 0; tried < options.size(); ++tried) {
      if (tried > 0 && ++revisions_ > most_revisions) {
        // The flavors that are left untried may have any request.
        await_victims_for({});
        has_own_obstacle_ = true;
        break;
      }
      const Option option = bring_best_forward(std::span(options).subspan(tried), resources);
      for (const Name& resource : resources) assigned().back().flavors[resource] = option.quota->flavor;
      Grade grade = so_far;
      grade.worsen(option.grade);
      if (choose_for_group(index + 1, grade)) return true;
    }
    for (const Name& resource : resources) assigned().back().flavors.erase(resource);
    // Most searches end well or are never read, so the flavors are judged a second time for their causes.
    if (is_worded() && (options.empty() || lacked_room_) && options.size() < group.flavors.size()) {
      std::vector<Cause> rejections;
      options_in(group, resources, &rejections);
      report(rejections);
    }
    return false;
  }

  // Victims are sought in a flavor only once it could be the best of those that are left.
  const Option& bring_best_forward(std::span<Option> options, std::span<const Name> resources) {
    const auto rank = [this](const Option& option) { return rank_of(option); };
    while (options.front().grade.is_hoped_for) {
      options.front().grade =
          grade_flavor(options.front().quota->flavor, resources, Appraisal::Search, nullptr).value();
      const std::span<Option> rest = options.subspan(1);
      std::rotate(options.begin(), rest.begin(), std::ranges::upper_bound(rest, rank(options.front()), {}, rank));
    }
    return options.front();
  }

  // The group's flavors that suit the current pod set and whose quota is within reach, best first.
  std::vector<Option> options_in(const api::ResourceGroup& group, std::span<const Name> resources,
                                 std::vector<Cause>* rejections) {
    const auto rank = [this](const Option& option) { return rank_of(option); };
    const api::PodSetAssignment* pinned = pinned_assignment();
    const Appraisal appraisal = group.flavors.size() > 1 && pinned == nullptr ? Appraisal::Hope : Appraisal::None;
    std::vector<Option> options;
    for (const api::FlavorQuota& quota : group.flavors) {
      if (pinned != nullptr && pinned->flavors.get(resources.front()) != quota.flavor) continue;
      const api::ResourceFlavor& flavor = *queues_.catalog().flavors.named(quota.flavor);
      if (auto unsuited = why_unsuited(flavor, group)) {
        if (rejections != nullptr) rejections->push_back(std::move(*unsuited));
      } else if (const auto grade = grade_flavor(quota.flavor, resources, appraisal, rejections)) {
        const Option option{&quota, *grade};
        options.insert(std::ranges::upper_bound(options, rank(option), {}, rank), option);
      }
    }
    if (options.empty() && rejections != nullptr && rejections->empty() && context_.entry.growth)
      rejections->push_back({.kind = Cause::Kind::FlavorNotKept, .resource = resources.front()});
    return options;
  }

  std::optional<Cause> why_unsuited(const api::ResourceFlavor& flavor, const api::ResourceGroup& group) {
    if (auto reason = topology_mismatch(pod_set(), flavor, group, queue_, queues_.catalog())) return reason;
    for (const auto& [resource, chosen] : assigned().back().flavors) {
      if (auto reason = clash(*queues_.catalog().flavors.named(chosen), flavor)) return reason;
    }
    return mismatch(*pod_set().pod_template, flavor);
  }

  // Empty when one of the resources is out of reach.
  std::optional<Grade> grade_flavor(const Name& flavor, std::span<const Name> resources, Appraisal appraisal,
                                    std::vector<Cause>* rejections) {
    static const cache::Account no_quota;
    Grade worst;
    std::optional<cache::Shortfall> shortfall;
    double largest_part = 0;
    for (const Name& resource : resources) {
      const api::Amount asked = assigned().back().usage.get(resource);
      if (asked == 0) continue;
      const api::FlavorResource key{flavor, resource};
      const cache::Account* found = context_.quota.projected->find(key);
      const cache::Account& account = found != nullptr ? *found : no_quota;
      const Total needed = asked + taken_earlier(key);
      if (const auto grade = grade_quota(key, account, needed, appraisal)) {
        worst.worsen(*grade);
        if (worst.mode == Grade::FitMode::NoVictims) appraisal = Appraisal::None;
        continue;
      }
      if (rejections != nullptr)
        rejections->push_back(shortage_of(key, needed, context_.available(key), account.ceiling()));
      // The flavor needs them all, so one is enough to wait for. The largest part of its quota is the last to free.
      const double part = static_cast<double>(needed) / static_cast<double>(std::max<Total>(1, account.ceiling()));
      if (part > std::exchange(largest_part, std::max(largest_part, part))) shortfall = {key, needed};
    }
    if (!shortfall) return worst;
    if (largest_part <= 1) await_victims_for({{shortfall->key, api::saturate(shortfall->needed)}});
    if (std::ranges::count(inadmissible_.hints.shortfalls, *shortfall) == 0)
      inadmissible_.hints.shortfalls.push_back(*shortfall);
    return std::nullopt;
  }

  // Empty if the quota is out of reach.
  std::optional<Grade> grade_quota(const api::FlavorResource& key, const cache::Account& account, Total needed,
                                   Appraisal appraisal) {
    using enum Grade::FitMode;
    if (needed >= api::uncountable || needed > account.ceiling()) return std::nullopt;
    const int level = account.borrow_level(needed);
    if (query_.scope == QuotaScope::Projected)
      return needed <= account.available() ? std::optional(Grade{Free, level}) : std::nullopt;
    if (needed <= context_.available(key)) return Grade{Free, level};
    if (query_.scope == QuotaScope::Free) return std::nullopt;
    if (query_.scope == QuotaScope::IfAlone || query_.scope == QuotaScope::OnEmptyNodes) return Grade{Waiting, level};
    if (needed <= account.available()) return Grade{Waiting, level};
    if (!may_preempt_for(context_, account, needed)) return std::nullopt;
    if (query_.scope == QuotaScope::Entitled || appraisal == Appraisal::None) return Grade{NoVictims, level};
    if (appraisal == Appraisal::Hope) return best_by_victims(level);

    const auto targets = find_victims(context_, {{key, api::saturate(needed)}}, {}, inadmissible_);
    if (!targets) return Grade{NoVictims, level};
    const bool same_queue = std::ranges::count(targets->victims, preempted::in_queue, &Victim::reason) > 0;
    return Grade{same_queue ? Preempting : Reclaiming, targets->borrow_level};
  }

  // Only victims in the queue itself can keep it from borrowing.
  Grade best_by_victims(int level) const {
    const api::PreemptionPolicy& policy = queue_.spec.preemption;
    const bool has_own_victims =
        queues_.quota().evictable(name_).has_any_for(policy.within_queue, context_.entry.accounting.order.priority);
    const bool reclaims = policy.reclaim != api::PreemptionPolicy::Victims::Never;
    return {.mode = reclaims ? Grade::FitMode::Reclaiming : Grade::FitMode::Preempting,
            .borrow_level = has_own_victims ? 0 : std::min(level, 1),
            .is_hoped_for = true};
  }

  void await_victims_for(cache::Usage request) {
    if (query_.scope != QuotaScope::WithPreemption) return;
    // No new victim helps a Workload before its next round of preemption is due.
    const std::optional<Time> next_round = queues_.history().next_round_of(context_.entry, context_.now);
    if (next_round && *next_round != Time::max()) {
      inadmissible_.hints.retry_by(*next_round);
      has_own_obstacle_ = true;
    } else {
      inadmissible_.hints.preempts_for.push_back(std::move(request));
    }
  }

  Total taken_earlier(const api::FlavorResource& key) {
    Total taken = 0;
    for (const api::PodSetAssignment& earlier : std::span(assigned()).first(assigned().size() - 1)) {
      if (earlier.flavors.get(key.resource) == key.flavor) taken += earlier.usage.get(key.resource);
    }
    return taken;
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
      await_victims_for(request);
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
      has_own_obstacle_ = true;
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
  api::Fungibility fungibility_;

  Assignment result_;
  int revisions_ = 0;
  bool lacked_room_ = false;
  // Some flavor failed for another cause than the size of the Workload.
  bool has_own_obstacle_ = false;
  cache::Inadmissibility inadmissible_;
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
