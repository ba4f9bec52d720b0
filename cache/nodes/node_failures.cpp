#include "cache/nodes/node_failures.h"

#include <algorithm>
#include <utility>

namespace berth::cache {

NodeFailures::Verdict NodeFailures::note(const NodeFailure& failure, Time now) {
  using enum NodeFailure::Kind;
  if (failure.kind == Breakdown) {
    Entry& for_all = records_[{}].nodes[failure.node];
    for_all.is_suspect = true;
    remember(for_all, now);
  }
  if (failure.workload.name.empty()) return {};

  Record& record = records_[failure.workload];
  Entry& entry = record.nodes[failure.node];
  if (entry.barred_until) return {};
  remember(entry, now);
  const bool is_worn_out = ++entry.failures >= patience;
  if (failure.kind == Crash) return {.moves = is_worn_out && !std::exchange(entry.is_suspect, true)};
  if (failure.kind == Binding && !is_worn_out && !record.failing_since) return {};

  record.failing_since = record.failing_since.value_or(now);
  entry.is_suspect = true;
  entry.barred_until = now + std::clamp<Duration>(now - *record.failing_since, shortest_bar, longest_bar);
  remember(entry, *entry.barred_until);
  return {.moves = true, .barred_until = entry.barred_until};
}

// To the whole minute, so that many failures expire in one pass.
void NodeFailures::remember(Entry& entry, Time from) {
  entry.forgotten_at = std::chrono::ceil<std::chrono::minutes>(from + memory);
  next_expiry_ = earliest({next_expiry_, entry.barred_until, entry.forgotten_at});
}

std::vector<Name> NodeFailures::expire(Time now) {
  if (!next_expiry_ || now < *next_expiry_) return {};
  next_expiry_.reset();
  std::vector<Name> lifted;
  for (auto& [workload, record] : records_) {
    for (auto& [node, entry] : record.nodes) {
      if (entry.barred_until && *entry.barred_until <= now) {
        entry.barred_until.reset();
        lifted.push_back(node);
      }
      if (entry.forgotten_at > now) next_expiry_ = earliest({next_expiry_, entry.barred_until, entry.forgotten_at});
    }
    std::erase_if(record.nodes, [&](const auto& each) { return each.second.forgotten_at <= now; });
  }
  std::erase_if(records_, [](const auto& each) { return each.second.nodes.empty(); });
  return lifted;
}

void NodeFailures::add_nodes(const api::ObjectKey& workload, bool (*test)(const Entry&),
                             std::vector<Name>& nodes) const {
  const auto record = records_.empty() ? records_.end() : records_.find(workload);
  if (record == records_.end()) return;
  for (const auto& [node, entry] : record->second.nodes) {
    if (test(entry)) nodes.push_back(node);
  }
}

std::vector<Name> NodeFailures::barred_for(const api::ObjectKey& workload) const {
  std::vector<Name> nodes;
  add_nodes(workload, [](const Entry& entry) { return entry.barred_until.has_value(); }, nodes);
  return nodes;
}

std::vector<Name> NodeFailures::suspect_for(const api::ObjectKey& workload) const {
  const auto is_suspect = [](const Entry& entry) { return entry.is_suspect; };
  std::vector<Name> nodes;
  add_nodes({}, is_suspect, nodes);
  if (!workload.name.empty()) add_nodes(workload, is_suspect, nodes);
  return nodes;
}

bool NodeFailures::has_failed(const api::ObjectKey& workload, const Name& node) const {
  const auto record = records_.find(workload);
  if (record == records_.end()) return false;
  const auto entry = record->second.nodes.find(node);
  return entry != record->second.nodes.end() && entry->second.is_suspect;
}

}  // namespace berth::cache
