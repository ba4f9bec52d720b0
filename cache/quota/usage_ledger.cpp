#include "cache/quota/usage_ledger.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

namespace berth::cache {

using api::ObjectKey;

double in_whole_units(const Name& resource, api::Total amount) {
  return static_cast<double>(amount) / (resource == api::resource::cpu ? 1000 : 1);
}

void UsageLedger::open(const ObjectKey& queue, const std::optional<api::Consumption>& stored) {
  const auto [place, added] = accounts_.try_emplace(queue);
  if (!added || !stored) return;
  for (const auto& [resource, quantity] : stored->resources) {
    place->second.consumed[resource] = std::max(0.0, quantity.approximately());
  }
}

// The fraction of past usage that decays in this time.
double UsageLedger::decay_over(Duration time) const {
  if (rules_.half_life <= Duration{} || time <= Duration{}) return 0;
  return -std::expm1(-std::numbers::ln2 * static_cast<double>(time.count()) /
                     static_cast<double>(rules_.half_life.count()));
}

void UsageLedger::charge_penalty(const ObjectKey& queue, const Name& workload, const Amounts& request) {
  const auto found = accounts_.find(queue);
  if (found == accounts_.end()) return;
  Amounts penalty;
  for (const auto& [resource, amount] : request) penalty[resource] = amount * decay_over(rules_.sampling_interval);
  found->second.penalties[workload] = std::move(penalty);
}

bool UsageLedger::drop_penalty(const ObjectKey& queue, const Name& workload) {
  const auto found = accounts_.find(queue);
  return found != accounts_.end() && found->second.penalties.erase(workload) > 0;
}

bool UsageLedger::settle_penalty(const ObjectKey& queue, const Name& workload, const Amounts& running, Time now) {
  const auto found = accounts_.find(queue);
  if (found == accounts_.end()) return false;
  const auto penalty = found->second.penalties.extract(workload);
  if (penalty.empty()) return false;
  sample(queue, running, now);
  for (const auto& [resource, amount] : penalty.mapped()) found->second.consumed[resource] += amount;
  return true;
}

void UsageLedger::sample(const ObjectKey& queue, const Amounts& running, Time now) {
  const auto found = accounts_.find(queue);
  if (found == accounts_.end()) return;
  Account& account = found->second;
  const Time last = account.sampled.value_or(now);
  account.sampled = std::max(last, now);

  Amounts consumed;
  if (rules_.half_life > Duration{}) {
    const double decay = decay_over(now - last);
    for (const auto& [resource, amount] : account.consumed) consumed[resource] = (1 - decay) * amount;
    for (const auto& [resource, amount] : running) consumed[resource] += decay * amount;
  }
  account.consumed = std::move(consumed);
}

std::optional<Time> UsageLedger::next_sample(const ObjectKey& queue) const {
  const auto found = accounts_.find(queue);
  if (found == accounts_.end()) return std::nullopt;
  const std::optional<Time>& last = found->second.sampled;
  return last ? *last + rules_.sampling_interval : Time{};
}

double UsageLedger::weighted(const Amounts& amounts) const {
  double sum = 0;
  for (const auto& [resource, amount] : amounts) {
    const double* weight = rules_.resource_weights.find(resource);
    sum += amount * (weight == nullptr ? 1 : *weight);
  }
  return sum;
}

double UsageLedger::usage(const ObjectKey& queue, double weight) const {
  if (weight <= 0) return std::numeric_limits<double>::infinity();
  const auto found = accounts_.find(queue);
  if (found == accounts_.end()) return 0;
  double sum = weighted(found->second.consumed);
  for (const auto& [workload, penalty] : found->second.penalties) sum += weighted(penalty);
  return sum / weight;
}

std::optional<api::Consumption> UsageLedger::consumption(const ObjectKey& queue) const {
  const auto found = accounts_.find(queue);
  if (found == accounts_.end() || !found->second.sampled) return std::nullopt;
  api::Consumption stated{.updated = whole_seconds(*found->second.sampled)};
  for (const auto& [resource, amount] : found->second.consumed)
    stated.resources[resource] = Quantity::from_double(amount);
  return stated;
}

}  // namespace berth::cache
