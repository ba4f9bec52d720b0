#include "lifecycle/workload/checks.h"

#include <fmt/core.h>

#include <algorithm>

namespace berth::lifecycle {
namespace {

using api::CheckState;
using State = CheckState::State;

// Before quota is reserved: the checks that apply to every flavor. Afterwards: also those of the assigned flavors.
std::vector<Name> required_checks(const api::ClusterQueue& queue, const api::Admission* admission) {
  std::vector<Name> required;
  for (const api::CheckRule& rule : queue.spec.checks) {
    const auto applies = [&](const Name& flavor) { return rule.applies_to(flavor); };
    const auto assigned = [&](const api::PodSetAssignment& assignment) {
      return std::ranges::any_of(assignment.flavors, applies, &api::Labels::Entry::second);
    };
    if (std::ranges::all_of(queue.spec.flavors(), applies) ||
        (admission != nullptr && std::ranges::any_of(admission->pod_sets, assigned))) {
      required.push_back(rule.check);
    }
  }
  std::ranges::sort(required);
  return required;
}

}  // namespace

void list_checks(api::WorkloadStatus& status, const api::ClusterQueue& queue, Time now) {
  const std::vector<Name> required = required_checks(queue, status.reservation());
  std::erase_if(status.checks,
                [&](const CheckState& check) { return !std::ranges::binary_search(required, check.name); });
  for (const Name& name : required) {
    if (std::ranges::count(status.checks, name, &CheckState::name) > 0) continue;
    status.checks.push_back({.name = name, .since = whole_seconds(now)});
  }
}

void reset_checks(api::WorkloadStatus& status, Time now) {
  for (CheckState& check : status.checks) {
    if (check.state == State::Pending) continue;
    check = {.name = check.name,
             .since = whole_seconds(now),
             .message = fmt::format("Reset to Pending after eviction. Previously: {}", to_string(check.state)),
             .requeue_after_seconds = check.requeue_after_seconds,
             .retry_count = check.state == State::Retry ? check.retry_count.value_or(0) + 1 : check.retry_count};
  }
}

bool all_checks_ready(const api::WorkloadStatus& status) {
  return std::ranges::all_of(status.checks, [](const CheckState& check) { return check.state == State::Ready; });
}

std::optional<Time> retry_due(const api::WorkloadStatus& status) {
  std::optional<Time> latest;
  for (const CheckState& check : status.checks) {
    const std::chrono::seconds delay{check.requeue_after_seconds.value_or(0)};
    if (check.state == State::Retry && delay.count() > 0 && latest < check.since + delay) latest = check.since + delay;
  }
  return latest;
}

std::string describe_checks(const api::WorkloadStatus& status, State state) {
  std::string text;
  for (const CheckState& check : status.checks) {
    if (check.state != state) continue;
    text += fmt::format(R"({}"{}")", text.empty() ? "" : "; ", check.name.str());
    if (!check.message.empty()) text += fmt::format(" ({})", check.message.str());
  }
  const bool several = std::ranges::count(status.checks, state, &CheckState::state) > 1;
  return fmt::format("AdmissionCheck{} in {} state: {}", several ? "s" : "", to_string(state), text);
}

}  // namespace berth::lifecycle
