#include "lifecycle/queue/usage_meter.h"

#include <algorithm>
#include <tuple>

#include "cache/quota/accounting.h"

namespace berth::lifecycle {
namespace {

using api::DailyUsage;
using api::UsageKey;

// With nothing stored, work that started within this time is counted from its start, since a predecessor may have died
// before its first write. Older work is counted from now.
constexpr std::chrono::minutes longest_unrecorded{1};
// The field names and the numbers of one tally.
constexpr std::size_t bytes_beside_names = 160;

// Empty unless the Workload has an admission. One that has finished keeps it.
std::optional<Time> admitted_at(const api::Workload& workload) {
  const api::Condition* admitted = workload.status.conditions.if_true(api::condition::admitted);
  return admitted != nullptr && workload.status.admission ? std::optional(admitted->since) : std::nullopt;
}

bool is_in_use(const api::Workload* workload) {
  return workload != nullptr && admitted_at(*workload) && !workload->status.is_finished();
}

// For a Workload that has an admission.
std::vector<std::pair<UsageKey, api::Amount>> rates_of(const api::Workload& workload) {
  const api::Admission& admission = *workload.status.admission;
  std::vector<std::pair<UsageKey, api::Amount>> rates;
  for (const auto& [key, amount] : cache::usage_of(workload, admission)) {
    if (amount > 0)
      rates.emplace_back(UsageKey{admission.cluster_queue, workload.meta.key.ns, key.flavor, key.resource}, amount);
  }
  return rates;
}

std::size_t bytes_for(const UsageKey& key) {
  return bytes_beside_names + key.cluster_queue.str().size() + key.ns.str().size() + key.flavor.str().size() +
         key.resource.str().size();
}

}  // namespace

UsageMeter::UsageMeter(std::optional<DailyUsage> latest, std::span<const cache::Ptr<api::Workload>> workloads, Time now)
    : now_(latest ? latest->until : now - longest_unrecorded),
      today_(std::move(latest).value_or(DailyUsage{.day = day_of(now_)})) {
  for (const auto& [key, tally] : today_.tallies) {
    bytes_ += bytes_for(key);
    counters_[key] = {{.rate = tally.rate}, now_};
  }
  replay(workloads, now_, now);
  // The predecessor's counters have had that time already.
  counters_.clear();
  for (const auto& workload : workloads) {
    if (is_in_use(workload.get())) change_rates(*workload, 1);
  }
}

void UsageMeter::replay(std::span<const cache::Ptr<api::Workload>> workloads, Time from, Time now) {
  struct Step {
    Time time;
    int sign;
    const api::Workload* workload;
  };
  std::vector<Step> steps;
  for (const auto& workload : workloads) {
    const std::optional<Time> start = admitted_at(*workload);
    const api::Condition* finished = workload->status.conditions.if_true(api::condition::finished);
    if (start > from) steps.push_back({*start, 1, workload.get()});
    if (start && finished != nullptr && finished->since > from) steps.push_back({finished->since, -1, workload.get()});
  }
  std::ranges::sort(steps, {}, [](const Step& step) { return std::tuple(step.time, -step.sign); });
  for (const Step& step : steps) {
    advance_to(std::min(step.time, now));
    change_rates(*step.workload, step.sign);
  }
  today(now);
}

bool UsageMeter::follow(const api::Workload* before, const api::Workload* after, Time now) {
  const bool was_in_use = is_in_use(before);
  const bool is_now_in_use = is_in_use(after);
  const bool same_run = was_in_use && is_now_in_use && admitted_at(*before) == admitted_at(*after);
  if (same_run ? rates_of(*before) == rates_of(*after) : !was_in_use && !is_now_in_use) return false;
  advance_to(now);
  if (was_in_use) change_rates(*before, -1);
  if (is_now_in_use) change_rates(*after, 1);
  const api::WorkloadStatus& last = (after != nullptr ? after : before)->status;
  // Only an eviction comes between two admissions.
  if (was_in_use && !same_run && !last.is_finished() && (last.is_evicted() || is_now_in_use)) count_as_lost(*before);
  return true;
}

const DailyUsage& UsageMeter::today(Time now) {
  advance_to(now);
  settle_all();
  return today_;
}

const std::map<UsageKey, UsageMeter::Counter>& UsageMeter::counters(Time now) {
  today(now);
  return counters_;
}

void UsageMeter::change_rates(const api::Workload& workload, int sign) {
  for (const auto& [key, amount] : rates_of(workload)) {
    Counter& counter = counters_[key];
    settle(key, counter);
    counter.tally.rate = std::max<api::Total>(0, counter.tally.rate + (api::Total{amount} * sign));
  }
}

void UsageMeter::count_as_lost(const api::Workload& workload) {
  const double seconds = std::max(0.0, in_seconds(now_ - admitted_at(workload).value()));
  for (const auto& [key, amount] : rates_of(workload)) {
    const double lost = api::in_units(key.resource, amount) * seconds;
    counters_[key].tally.lost += lost;
    tally_of(key).lost += lost;
  }
}

void UsageMeter::advance_to(Time now) {
  while (today_.day < day_of(now)) {
    const Day tomorrow = today_.day + std::chrono::days{1};
    now_ = tomorrow;
    settle_all();
    std::erase_if(counters_, [&](const auto& each) {
      return each.second.tally.rate == 0 && !today_.tallies.contains(each.first);
    });
    if (!today_.tallies.empty()) past_days_.push_back(std::move(today_));
    today_ = {.day = tomorrow, .until = tomorrow};
    bytes_ = 0;
  }
  now_ = std::max(now_, now);
}

void UsageMeter::settle(const UsageKey& key, Counter& counter) {
  const Duration span = now_ - std::exchange(counter.until, now_);
  if (counter.tally.rate == 0) return;
  const double used = api::in_units(key.resource, counter.tally.rate) * in_seconds(span);
  counter.tally.used += used;
  tally_of(key).used += used;
}

void UsageMeter::settle_all() {
  for (auto& [key, tally] : today_.tallies) tally.rate = 0;
  for (auto& [key, counter] : counters_) {
    settle(key, counter);
    if (counter.tally.rate > 0) tally_of(key).rate += counter.tally.rate;
  }
  today_.until = now_;
}

DailyUsage::Tally& UsageMeter::tally_of(UsageKey key) {
  const auto lacks_room = [&](std::size_t limit) { return bytes_ >= limit && !today_.tallies.contains(key); };
  if (lacks_room(roomy_bytes)) key.ns = DailyUsage::other;
  if (lacks_room(full_bytes)) key.cluster_queue = key.flavor = DailyUsage::other;
  const auto [entry, is_new] = today_.tallies.try_emplace(key);
  if (is_new) bytes_ += bytes_for(key);
  return entry->second;
}

}  // namespace berth::lifecycle
