#include "cache/nodes/node_change_log.h"

#include <algorithm>
#include <utility>

namespace berth::cache {
namespace {

constexpr std::size_t shortest_log = 256;

}  // namespace

void NodeChangeLog::note(NodeId id, std::size_t nodes) {
  std::vector<NodeId>& entries = trials_under_way_ > 0 ? tried_ : lasting_;
  if (!std::exchange(was_read_, false) && !entries.empty() && entries.back() == id) return;
  const std::size_t kept = std::max(shortest_log, nodes);
  if (lasting_.size() >= 2 * kept) {
    start_ += lasting_.size() - kept;
    lasting_.erase(lasting_.begin(), lasting_.end() - static_cast<std::ptrdiff_t>(kept));
  }
  entries.push_back(id);
}

void NodeChangeLog::end_trial() {
  if (--trials_under_way_ > 0 || tried_.empty()) return;
  tried_.clear();
  ++trial_;
  // The lasting entries may have been read before the trial.
  was_read_ = true;
}

std::optional<std::span<const NodeId>> NodeChangeLog::catch_up(Reader& reader) {
  was_read_ = true;
  answer_.clear();
  // The earlier trial that the reader saw has been undone, so its nodes have changed again.
  if (std::exchange(reader.trial_, trial_) != trial_) answer_.swap(reader.tried_);
  const auto unseen = std::span(tried_).subspan(reader.tried_.size());
  answer_.insert(answer_.end(), unseen.begin(), unseen.end());
  reader.tried_.insert(reader.tried_.end(), unseen.begin(), unseen.end());

  const std::uint64_t from = std::exchange(reader.position_, start_ + lasting_.size());
  if (from < start_) return std::nullopt;
  answer_.insert(answer_.end(), lasting_.begin() + static_cast<std::ptrdiff_t>(from - start_), lasting_.end());
  return answer_;
}

}  // namespace berth::cache
