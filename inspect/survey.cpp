#include "inspect/survey.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace berth::inspect {
namespace {

template <typename Value>
std::optional<Value> value_at(const std::unordered_map<api::ObjectKey, Value>& values, const api::ObjectKey& key) {
  const auto found = values.find(key);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

Survey::Survey(ClusterSnapshot cluster)
    : cluster_(std::move(cluster)),
      settled_(cluster_.snapshot()),
      overview_(overview_as_stored(cluster_, *settled_)),
      dry_run_(*settled_, cluster_.now) {
  if (cluster_.access != ClusterSnapshot::ListAccess::Namespace) pending_ = pending_by_queue(settled_->queues);
  for (const auto& [queue, queued] : pending_) {
    for (std::size_t i = 0; i < queued.size(); ++i) positions_[queued[i]->meta.key] = i + 1;
  }
  for (const auto& [ending, entry] : settled_->queues.quota().endings()) ends_[entry->key()] = ending.first;
  if (cluster_.access == ClusterSnapshot::ListAccess::Nodes) dry_run_.run();
}

std::optional<std::size_t> Survey::position_of(const api::ObjectKey& workload) const {
  return value_at(positions_, workload);
}

std::optional<Time> Survey::end_of(const api::ObjectKey& workload) const { return value_at(ends_, workload); }

const Overview& Survey::overview() {
  if (!std::exchange(has_waiters_, true)) overview_.waiters = waiters_in(*this);
  return overview_;
}

scheduler::DryRun::Estimate Survey::start_of(const api::ObjectKey& workload) {
  if (dry_run_.is_at_rest()) return {};
  if (!run_ahead_) {
    future_ = cluster_.snapshot();
    run_ahead_.emplace(*future_, cluster_.now).run();
  }
  return run_ahead_->run_ahead(workload);
}

BeforeAdmission::BeforeAdmission(Survey& survey, const api::ObjectKey& workload)
    : nodes_(survey.settled().nodes.cluster()),
      current_(survey.settled().queues.quota().current()),
      projected_(survey.settled().queues.quota().projected()),
      room_(nodes_) {
  scheduler::Snapshot& snapshot = survey.settled();
  const std::span<const api::ObjectKey> admitted = survey.dry_run().admitted();
  const std::span<const api::ObjectKey> undone(std::ranges::find(admitted, workload), admitted.end());
  if (undone.empty()) return;
  // A later preemptor's room overlaps that of its victims, and would hide what was free.
  for (const scheduler::Hold& hold :
       snapshot.context_at(survey.cluster().now).holds.all(scheduler::HoldKind::Preemptor))
    std::ranges::move(scheduler::withdraw_all(hold.nominees, nodes_), std::back_inserter(withdrawn_));
  for (const api::ObjectKey& key : undone) {
    const cache::WorkloadInfo& entry = *snapshot.queues.find(key);
    const cache::Accounting& accounting = entry.accounting;
    current_.release(accounting.cluster_queue, accounting.usage);
    if (accounting.usage_state == cache::Accounting::UsageState::Active)
      projected_.release(accounting.cluster_queue, accounting.usage);
    // A slice that has grown shares its gang with the pods that ran before, and those stay.
    for (const auto& [pod, node] : snapshot.nodes.gangs().placements_of(entry.gang())) {
      if (!entry.growth || pod->is_template()) room_.remove_pod(pod, node);
    }
  }
}

BeforeAdmission::~BeforeAdmission() { scheduler::nominate_all(withdrawn_, nodes_); }

}  // namespace berth::inspect
