#include "scheduler/admission/flavor_options.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "scheduler/admission/suitability.h"
#include "scheduler/gangs/topology_fit.h"
#include "scheduler/preemption/prospects.h"

namespace berth::scheduler {
namespace {

using api::Total;
using cache::Cause;
using QuotaScope = FlavorQuery::QuotaScope;

Cause shortage_of(const api::FlavorResource& key, Total needed, Total available, Total ceiling) {
  using enum Cause::Kind;
  return {.kind = needed >= api::uncountable ? Uncountable : (needed > ceiling ? ExceedsQuota : InsufficientQuota),
          .resource = key.resource,
          .flavor = key.flavor,
          .needed = api::saturate(needed),
          .free = api::saturate(std::max<Total>(0, available)),
          .limit = api::saturate(ceiling)};
}

}  // namespace

void Grade::worsen(const Grade& other) {
  mode = std::max(mode, other.mode);
  borrow_level = std::max(borrow_level, other.borrow_level);
  is_hoped_for |= other.is_hoped_for;
}

Grade::Preference Grade::preference(const api::Fungibility& fungibility) const {
  const int effort = std::to_underlying(mode);
  if (mode == FitMode::NoVictims) return {2, borrow_level, 0};
  if ((mode == FitMode::Free || !fungibility.avoid_preemption) && (borrow_level == 0 || !fungibility.avoid_borrowing))
    return {};
  return fungibility.prefer_preemption ? std::tuple(1, borrow_level, effort) : std::tuple(1, effort, borrow_level);
}

FlavorOptions::FlavorOptions(const Choice& choice, cache::Inadmissibility& inadmissible)
    : choice_(choice),
      context_(choice.context),
      inadmissible_(inadmissible),
      fungibility_(fungibility_of(context_)),
      ungraded_(choice.group.flavors) {}

std::optional<FlavorOptions::Option> FlavorOptions::next() {
  const auto is_unbeatable = [this](const Option& each) {
    return each.grade.preference(fungibility_) == Grade::Preference{};
  };
  for (;;) {
    for (; !ungraded_.empty() && (graded_.empty() || !is_unbeatable(graded_.back()));
         ungraded_ = ungraded_.subspan(1)) {
      if (const std::optional<Grade> grade = judge(ungraded_.front().flavor, nullptr)) list({ungraded_.data(), *grade});
    }
    if (graded_.empty()) return std::nullopt;
    const Option best = graded_.back();
    graded_.pop_back();
    if (!best.grade.is_hoped_for) return best;
    list({best.quota, grade_flavor(best.quota->flavor, Appraisal::Search, nullptr).value()});
  }
}

// Among equals, the queue's own order decides.
void FlavorOptions::list(const Option& option) {
  const auto rank = [this](const Option& each) { return std::pair(each.grade.preference(fungibility_), each.quota); };
  graded_.insert(std::ranges::upper_bound(graded_, rank(option), std::greater{}, rank), option);
}

std::vector<Cause> FlavorOptions::rejections() {
  std::vector<Cause> causes;
  bool has_option = false;
  for (const api::FlavorQuota& quota : choice_.group.flavors) has_option |= judge(quota.flavor, &causes).has_value();
  if (!has_option && causes.empty() && context_.entry.growth)
    causes.push_back({.kind = Cause::Kind::FlavorNotKept, .resource = choice_.resources.front()});
  return causes;
}

std::optional<Grade> FlavorOptions::judge(const Name& flavor, std::vector<Cause>* rejections) {
  const api::PodSetAssignment* pinned = choice_.pinned;
  if (pinned != nullptr && pinned->flavors.get(choice_.resources.front()) != flavor) return std::nullopt;
  if (std::optional<Cause> unsuited = why_unsuited(*context_.queues.catalog().flavors.named(flavor))) {
    if (rejections != nullptr) rejections->push_back(*std::move(unsuited));
    return std::nullopt;
  }
  const bool has_rivals = choice_.group.flavors.size() > 1 && pinned == nullptr;
  return grade_flavor(flavor, has_rivals ? Appraisal::Hope : Appraisal::None, rejections);
}

std::optional<Cause> FlavorOptions::why_unsuited(const api::ResourceFlavor& flavor) const {
  const cache::QueueCatalog& catalog = context_.queues.catalog();
  const api::PodSet& pod_set = context_.entry.workload->pod_sets[choice_.so_far.pod_sets.size() - 1];
  if (auto reason = topology_mismatch(pod_set, flavor, choice_.group, context_.queue(), catalog)) return reason;
  for (const auto& [resource, chosen] : assignment().flavors) {
    if (auto reason = clash(*catalog.flavors.named(chosen), flavor)) return reason;
  }
  return mismatch(*pod_set.pod_template, flavor);
}

std::optional<Grade> FlavorOptions::grade_flavor(const Name& flavor, Appraisal appraisal,
                                                 std::vector<Cause>* rejections) {
  static const cache::Account no_quota;
  Grade worst;
  std::optional<cache::Shortfall> shortfall;
  double largest_part = 0;
  for (const Name& resource : choice_.resources) {
    const api::Amount asked = assignment().usage.get(resource);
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
  cache::RequeueHints& hints = inadmissible_.hints;
  if (largest_part <= 1 && choice_.query.scope == QuotaScope::WithPreemption)
    await_victims_for({{shortfall->key, api::saturate(shortfall->needed)}}, context_, choice_.query, hints);
  if (std::ranges::count(hints.shortfalls, *shortfall) == 0) hints.shortfalls.push_back(*std::move(shortfall));
  return std::nullopt;
}

std::optional<Grade> FlavorOptions::grade_quota(const api::FlavorResource& key, const cache::Account& account,
                                                Total needed, Appraisal appraisal) {
  using enum Grade::FitMode;
  const QuotaScope scope = choice_.query.scope;
  const bool is_projected_free = needed <= account.available();
  if (!is_projected_free && (scope == QuotaScope::Projected || scope == QuotaScope::Free)) return std::nullopt;
  if (needed >= api::uncountable || needed > account.ceiling()) return std::nullopt;
  const int level = account.borrow_level(needed);
  if (is_projected_free && (scope == QuotaScope::Projected || needed <= context_.available(key)))
    return Grade{Free, level};
  if (scope == QuotaScope::Free) return std::nullopt;
  if (is_projected_free || scope == QuotaScope::IfAlone || scope == QuotaScope::OnEmptyNodes)
    return Grade{Waiting, level};
  if (!may_preempt_for(context_, account, needed)) return std::nullopt;
  if (scope == QuotaScope::Entitled || appraisal == Appraisal::None) return Grade{NoVictims, level};
  if (appraisal == Appraisal::Hope) return best_by_victims(level);

  const auto targets = find_victims(context_, {{key, api::saturate(needed)}}, {}, inadmissible_);
  if (!targets) return Grade{NoVictims, level};
  const bool same_queue = std::ranges::count(targets->victims, preempted::in_queue, &Victim::reason) > 0;
  return Grade{same_queue ? Preempting : Reclaiming, targets->borrow_level};
}

// Only victims in the queue itself can keep it from borrowing.
Grade FlavorOptions::best_by_victims(int level) const {
  const api::PreemptionPolicy& policy = context_.queue().spec.preemption;
  const cache::Evictable& own = context_.queues.quota().evictable(context_.queue_name());
  const bool reclaims = policy.reclaim != api::PreemptionPolicy::Victims::Never;
  const bool has_own_victims = own.has_any_for(policy.within_queue, context_.entry.accounting.order.priority);
  return {.mode = reclaims ? Grade::FitMode::Reclaiming : Grade::FitMode::Preempting,
          .borrow_level = has_own_victims ? 0 : std::min(level, 1),
          .is_hoped_for = true};
}

Total FlavorOptions::taken_earlier(const api::FlavorResource& key) const {
  const std::span<const api::PodSetAssignment> assigned = choice_.so_far.pod_sets;
  Total taken = 0;
  for (const api::PodSetAssignment& earlier : assigned.first(assigned.size() - 1)) {
    if (earlier.flavors.get(key.resource) == key.flavor) taken += earlier.usage.get(key.resource);
  }
  return taken;
}

void await_victims_for(cache::Usage request, const AdmissionContext& context, const FlavorQuery& query,
                       cache::RequeueHints& hints) {
  if (query.scope != QuotaScope::WithPreemption) return;
  // No new victim helps a Workload before its next round of preemption is due.
  const std::optional<Time> next_round = context.queues.history().next_round_of(context.entry, context.now);
  if (next_round && *next_round != Time::max()) {
    hints.retry_by(*next_round);
    hints.is_too_large = false;
  } else {
    hints.preempts_for.push_back(std::move(request));
  }
}

}  // namespace berth::scheduler
