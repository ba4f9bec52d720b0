#include "scheduler/gangs/planner.h"

#include <algorithm>
#include <functional>
#include <tuple>

#include "api/core/pod_shape.h"
#include "scheduler/gangs/followers.h"
#include "scheduler/gangs/own_claims.h"
#include "scheduler/gangs/plan_attempt.h"

namespace berth::scheduler {
namespace {

using cache::PodSetShape;
using config::NodeScoring;
using Order = std::vector<PodSetGroup>;

// The orders of the pod sets that are tried for each way of scoring.
constexpr std::size_t most_orders = 8;

// Devices are scarcer than CPU, and CPU than memory.
auto size_of(const PodSetShape* set) {
  api::Total devices = 0;
  for (const auto& [name, amount] : set->pod->requests) devices += api::is_extended_resource(name) ? amount : 0;
  for (const api::PodResourceClaim& claim : set->pod->rules().resource_claims) {
    if (!claim.spec) continue;
    for (const auto& alternatives : claim.spec->requests) devices += alternatives.front().count;
  }
  return std::tuple(devices, set->pod->requests.get(api::resource::cpu), set->pod->requests.get(api::resource::memory));
}

bool share_a_domain(const PodSetShape& left, const PodSetShape& right) {
  const auto is_grouped = [](const PodSetShape& set) {
    return set.topology && !set.topology->anchor && !set.topology->request.group.empty() &&
           !set.topology->request.level.empty();
  };
  return is_grouped(left) && is_grouped(right) && left.topology->request.group == right.topology->request.group;
}

Order largest_first(std::span<const PodSetShape> pod_sets) {
  PodSetGroup sets;
  for (const PodSetShape& set : pod_sets) {
    if (set.count > 0) sets.push_back(&set);
  }
  std::ranges::sort(sets, [](const PodSetShape* left, const PodSetShape* right) {
    return std::pair(size_of(right), left) < std::pair(size_of(left), right);
  });
  Order order;
  for (const PodSetShape* set : sets) {
    const auto group =
        std::ranges::find_if(order, [&](const PodSetGroup& group) { return share_a_domain(*set, *group.front()); });
    (group == order.end() ? order.emplace_back() : *group).push_back(set);
  }
  return order;
}

bool depends_on_other_pods(const PodSetShape* set) {
  const api::PodRules& rules = set->pod->rules();
  return !rules.affinity.empty() || !rules.spread.empty();
}

// Bounded backtracking: other orders of the pod sets, then the other ways of scoring, and then other domains for the
// pod sets that others must follow.
class Planner {
 public:
  Planner(const Handle& handle, std::span<const PodSetShape> pod_sets, const cache::Plan& favoured, Wording wording)
      : handle_(handle), pod_sets_(pod_sets), favoured_(favoured), wording_(wording) {}

  std::expected<cache::Plan, FitError> run(NodeScoring scoring) && {
    std::optional<cache::Plan> plan = try_orders(scoring);
    // Without accelerators, LeastFragmented is MostAllocated.
    const bool has_packed = scoring == NodeScoring::MostAllocated ||
                            (scoring == NodeScoring::LeastFragmented && !handle_.nodes.cluster().has_accelerators());
    if (!plan && !settled_ && !has_packed) plan = try_orders(NodeScoring::MostAllocated);
    if (!plan && !settled_ && scoring != NodeScoring::LeastAllocated) plan = try_orders(NodeScoring::LeastAllocated);
    if (!plan && !settled_ && !node_by_node_) plan = try_domains(scoring);
    if (plan) return *std::move(plan);
    if (!settled_ && (node_by_node_ || node_by_node_but_for_selected_)) {
      for (const PodSetShape& set : pod_sets_)
        failure_.capacity_hints.push_back({.pod = set.pod, .wanted = set.count, .minds_other_pods = !node_by_node_});
    }
    return std::unexpected(std::move(failure_));
  }

 private:
  std::optional<cache::Plan> try_orders(NodeScoring scoring) {
    Order order = largest_first(pod_sets_);
    const std::size_t orders = std::min(most_orders, (2 * std::max<std::size_t>(1, order.size())) - 1);
    for (std::size_t attempt = 0; attempt < orders && !settled_; ++attempt) {
      PlanAttempt plan_attempt(handle_, pod_sets_, scoring, favoured_, wording_);
      const auto failed = std::ranges::find_if(order, [&](const PodSetGroup& group) {
        const std::optional<PodSetFitError> error = plan_attempt.add_whole(group);
        if (error) note(*error, &group == order.data() && group.size() == 1);
        return error.has_value();
      });
      if (failed == order.end()) return plan_attempt.take_plan();
      if (!reorder(order, failed)) break;
    }
    return std::nullopt;
  }

  std::optional<cache::Plan> try_domains(NodeScoring scoring) const {
    const std::vector<Following> followings = followings_of(handle_.nodes, largest_first(pod_sets_));
    if (std::ranges::none_of(followings, &Following::is_tied)) return std::nullopt;
    PlanAttempt attempt(handle_, pod_sets_, scoring, favoured_, Wording::None);
    for (const Following& tied : followings) {
      const auto will_do = [&](const cache::Plan& domain) { return attempt.add_together(tied.groups, domain); };
      if (tied.is_tied() && std::ranges::none_of(domains_for(handle_.nodes, tied), will_do)) return std::nullopt;
    }
    for (const Following& free : followings) {
      if (!free.is_tied() && attempt.add_whole(free.groups.front())) return std::nullopt;
    }
    return attempt.take_plan();
  }

  // A group that failed after others goes first. One that failed first may need the others' pods, and goes last.
  static bool reorder(Order& order, Order::iterator failed) {
    if (failed != order.begin()) {
      std::rotate(order.begin(), failed, failed + 1);
      return true;
    }
    std::ranges::rotate(order, order.begin() + 1);
    return std::ranges::any_of(order.back(), depends_on_other_pods);
  }

  // Keeps the first failure as the cause, unless a later one is unresolvable.
  void note(const PodSetFitError& error, bool had_the_nodes_to_itself) {
    if (!std::exchange(has_failed_, true) || error.unresolvable) failure_.cause = error.cause;
    failure_.retry_on |= error.retry_on;
    node_by_node_ &= error.node_by_node;
    node_by_node_but_for_selected_ &= error.node_by_node_but_for_selected;
    failure_.unresolvable = error.unresolvable;
    settled_ = error.unresolvable || (had_the_nodes_to_itself && error.node_by_node);
    if (error.unresolvable) failure_.retry_on = error.retry_on;
    if (settled_ && !error.unresolvable)
      failure_.capacity_hints = {
          {.pod = error.set->pod, .missing = error.set->count - error.fitted, .wanted = error.set->count}};
  }

  const Handle& handle_;
  std::span<const PodSetShape> pod_sets_;
  const cache::Plan& favoured_;
  Wording wording_;
  FitError failure_;
  bool has_failed_ = false;
  // No other attempt could succeed.
  bool settled_ = false;
  bool node_by_node_ =
      std::ranges::all_of(pod_sets_, [](const PodSetShape& set) { return is_judged_node_by_node(*set.pod); });
  bool node_by_node_but_for_selected_ =
      std::ranges::all_of(pod_sets_, [](const PodSetShape& set) { return set.pod->rules().claims.empty(); });
};

api::ObjectKey workload_planned(std::span<const PodSetShape> pod_sets) {
  return pod_sets.empty() ? api::ObjectKey()
                          : api::ObjectKey{pod_sets.front().pod->meta.key.ns, pod_sets.front().pod->workload};
}

// The pod sets as the cluster has shown them to be, and kept off the nodes from which they or the rule bar them.
std::vector<PodSetShape> as_learnt(const cache::NodeState& state, std::span<const PodSetShape> pod_sets,
                                   const api::ReservationRule& rule) {
  const std::vector<Name> barred = state.failures().barred_for(workload_planned(pod_sets));
  std::vector<PodSetShape> learnt(pod_sets.begin(), pod_sets.end());
  for (PodSetShape& set : learnt)
    set.pod = api::obeying(api::avoiding(state.gangs().observed_shape(set.pod), barred), rule);
  return learnt;
}

std::vector<PodSetShape> without_pods_if(const auto& is_left_out, std::span<const PodSetShape> pod_sets) {
  std::vector<PodSetShape> rest(pod_sets.begin(), pod_sets.end());
  for (PodSetShape& set : rest) {
    if (std::invoke(is_left_out, set)) set.count = 0;
  }
  return rest;
}

std::expected<cache::Plan, FitError> plan_as_given(const Handle& handle, std::span<const PodSetShape> pod_sets,
                                                   const cache::Plan& favoured, Wording wording) {
  const ClaimSplit split(handle.nodes, pod_sets);
  auto planned = Planner(handle, split.pod_sets(), favoured, wording).run(handle.config.queued_scoring);
  if (!planned && !favoured.pod_sets.empty())
    planned = Planner(handle, split.pod_sets(), {}, wording).run(handle.config.queued_scoring);
  if (!planned) return planned;
  return split.rejoin(*std::move(planned));
}

std::expected<cache::Plan, FitError> plan_by(const api::ReservationRule& rule, const Handle& handle,
                                             std::span<const PodSetShape> pod_sets, const cache::Plan& favoured,
                                             Wording wording) {
  std::vector<PodSetShape> learnt = as_learnt(handle.nodes, pod_sets, rule);
  auto planned = plan_as_given(handle, learnt, favoured, wording);
  const std::vector<Name> suspects = handle.nodes.failures().suspect_for(workload_planned(pod_sets));
  if (!planned || !planned->uses_any(suspects)) return planned;
  for (PodSetShape& set : learnt) set.pod = api::avoiding(set.pod, suspects);
  auto safer = plan_as_given(handle, learnt, favoured, Wording::None);
  return safer ? safer : planned;
}

}  // namespace

std::expected<cache::Plan, FitError> plan_pods(const Handle& handle, std::span<const PodSetShape> pod_sets,
                                               const cache::Plan& favoured, Wording wording) {
  if (!handle.reserved.preferred.empty()) {
    if (auto planned = plan_by(handle.reserved.preferred, handle, pod_sets, favoured, Wording::None)) return planned;
  }
  return plan_by(handle.reserved.allowed, handle, pod_sets, favoured, wording);
}

std::expected<cache::Plan, FitError> plan_for_admission(const Handle& handle, std::span<const PodSetShape> pod_sets,
                                                        Wording wording) {
  const auto is_requested = [](const PodSetShape& set) {
    return set.provisioning == cache::Provisioning::Requested && set.count > 0;
  };
  if (std::ranges::any_of(pod_sets, is_requested))
    return plan_for_admission(handle, without_pods_if(is_requested, pod_sets), wording);
  const bool may_await_nodes = std::ranges::any_of(pod_sets, &PodSetShape::autoscaled);
  auto planned = plan_pods(handle, pod_sets, {}, may_await_nodes ? Wording::None : wording);
  // No new node would help a pod that is refused outright, as for a claim that does not exist.
  if (planned || !may_await_nodes || planned.error().cause.has(cache::Cause::Kind::PodSetRefused)) return planned;
  return plan_pods(handle, without_pods_if(&PodSetShape::autoscaled, pod_sets), {}, wording);
}

cache::Plan plan_what_fits(const Handle& handle, std::span<const PodSetShape> pod_sets) {
  const cache::Plan none;
  const ClaimSplit split(handle.nodes, as_learnt(handle.nodes, pod_sets, handle.reserved.allowed));
  PlanAttempt plan_attempt(handle, split.pod_sets(), handle.config.queued_scoring, none, Wording::None);
  for (const PodSetGroup& group : largest_first(split.pod_sets())) plan_attempt.add_what_fits(group);
  return split.rejoin(plan_attempt.take_plan());
}

}  // namespace berth::scheduler
