#include "simulator/run/usage_log.h"

#include <algorithm>

#include "simulator/input/object.h"

namespace berth::simulator {
namespace {

void add_up(Use& use, Duration end) {
  double area = 0;
  Duration until = end;
  for (auto step = use.steps.rbegin(); step != use.steps.rend(); until = (step++)->first) {
    area += static_cast<double>(step->second) * static_cast<double>((until - step->first).count());
    use.peak = std::max(use.peak, step->second);
  }
  use.mean = end > Duration{} ? area / static_cast<double>(end.count()) : static_cast<double>(use.peak);
}

}  // namespace

UsageLog::UsageLog(const cache::QueueState& queues) : queues_(queues) {
  for (const auto& [key, queue] : queues.catalog().cluster_queues) {
    QueueOutcome& log = logs_[key.name] = {.name = key.name, .cohort = queue->spec.cohort};
    for (const api::ResourceGroup& group : queue->spec.groups) {
      for (const auto& [flavor, quotas] : group.flavors) {
        for (const api::QuotaLimits& quota : quotas)
          log.uses.push_back({.key = {flavor, quota.resource}, .quota = quota.nominal});
      }
    }
  }
}

void UsageLog::note(Duration now) {
  for (const Name& queue : std::exchange(touched_, {})) {
    const auto log = logs_.find(queue);
    if (log == logs_.end()) continue;
    const cache::QueueCounts::Totals& used = queues_.quota().cluster_queue_counts(queue).reservation;
    for (Use& use : log->second.uses) {
      const auto found = used.find(use.key);
      const api::Amount amount = found == used.end() ? 0 : api::saturate(found->second);
      if (!use.steps.empty() && use.steps.back().first == now) use.steps.pop_back();
      if (amount != (use.steps.empty() ? 0 : use.steps.back().second)) use.steps.emplace_back(now, amount);
    }
  }
}

std::vector<QueueOutcome> UsageLog::close(Duration end) && {
  std::vector<QueueOutcome> queues;
  for (auto& [name, log] : logs_) {
    for (Use& use : log.uses) add_up(use, end);
    queues.push_back(std::move(log));
  }
  std::ranges::sort(queues, in_natural_order, [](const QueueOutcome& queue) { return queue.name.str(); });
  return queues;
}

}  // namespace berth::simulator
