#pragma once

#include <optional>
#include <unordered_map>

#include "api/kueue/queues.h"
#include "api/resources.h"

namespace berth::cache {

// For admission fair sharing: what each LocalQueue has consumed, decaying with time, and the penalties of the Workloads
// that have been given quota and are not yet admitted. The scheduler reads only this, never a LocalQueue's status.
class UsageLedger {
 public:
  // In cores, bytes and pieces.
  using Amounts = NameMap<double>;

  explicit UsageLedger(api::UsageRules rules) : rules_(std::move(rules)) {}

  const api::UsageRules& rules() const { return rules_; }

  // Starts from the consumption in the queue's status, without decaying it for the time since. Does nothing if the
  // queue is open already. The other methods ignore a queue that is not open.
  void open(const api::ObjectKey& queue, const std::optional<api::Consumption>& stored);
  void close(const api::ObjectKey& queue) { accounts_.erase(queue); }

  // Charges as much as running `request` for one sampling interval would, in place of any earlier penalty.
  void charge_penalty(const api::ObjectKey& queue, const Name& workload, const Amounts& request);
  // `drop_penalty` and `settle_penalty` return whether the Workload had a penalty.
  bool drop_penalty(const api::ObjectKey& queue, const Name& workload);
  // Samples, and moves the penalty into consumption, in one step.
  bool settle_penalty(const api::ObjectKey& queue, const Name& workload, const Amounts& running, Time now);

  // Counts `running` as in use since the last sample. A `now` before that sample changes nothing.
  void sample(const api::ObjectKey& queue, const Amounts& running, Time now);
  // Empty for a queue that is not open.
  std::optional<Time> next_sample(const api::ObjectKey& queue) const;

  // Consumption and penalties, weighted by resource and divided by `weight`. Infinite for a weight of zero.
  double usage(const api::ObjectKey& queue, double weight) const;
  // For the queue's status. Empty before its first sample.
  std::optional<api::Consumption> consumption(const api::ObjectKey& queue) const;

 private:
  struct Account {
    Amounts consumed;
    std::optional<Time> sampled;
    // By Workload.
    std::unordered_map<Name, Amounts> penalties;
  };

  double decay_over(Duration time) const;
  double weighted(const Amounts& amounts) const;

  api::UsageRules rules_;
  std::unordered_map<api::ObjectKey, Account> accounts_;
};

// Converts from the units of quota, which counts CPU in millicores.
double in_whole_units(const Name& resource, api::Total amount);

}  // namespace berth::cache
