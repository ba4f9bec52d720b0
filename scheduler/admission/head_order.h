#pragma once

#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <unordered_map>

#include "cache/context.h"
#include "cache/quota/quota_tree.h"
#include "config/configuration.h"

namespace berth::scheduler {

// Without fair sharing, the lesser key goes first: the head that borrows least, then by priority, then by age.
struct HeadOrderKey {
  static HeadOrderKey of(const cache::WorkloadInfo& head, int borrow_level, const config::Configuration& config);

  int borrow_level = 0;
  cache::QueueOrder order;

  auto operator<=>(const HeadOrderKey&) const = default;
};

// Which ClusterQueue's head is next. What a head would borrow is known only once it has been tried, so until then it is
// taken to borrow as little as it could.
class HeadOrder {
 public:
  explicit HeadOrder(const config::Configuration& config) : config_(config) {}

  // Replaces the queue's earlier head. A head must be entered again when its queue's usage or quota changes.
  void enter(const cache::WorkloadInfo& head, int least_borrow_level);
  void enter(const cache::WorkloadInfo& head, int borrow_level, cache::Usage request, cache::QuotaTree& projected);
  void withdraw(const Name& queue);

  bool empty() const { return heads_.empty(); }
  // Leaves `projected` as it was.
  Name first(cache::QuotaTree& projected) const;

 private:
  // For a ClusterQueue or cohort with its winning head admitted: whether it borrows, its share, and that head's order.
  using Score = std::tuple<bool, cache::Share, cache::QueueOrder>;

  struct Head {
    bool operator<(const Head& other) const { return order_key < other.order_key; }

    HeadOrderKey order_key;
    Name queue;
    std::optional<cache::Usage> request;
    // Both are set once the head's request is known under fair sharing, if its queue is in a cohort.
    Name cohort;
    Score score;
  };

  static Score score_of(const Head& head, const cache::QuotaNode& node, cache::QuotaTree& projected);

  void insert(Head head);
  const Head* winner_below(const cache::QuotaNode& node, cache::QuotaTree& projected) const;

  const config::Configuration& config_;
  std::set<Head> heads_;
  std::unordered_map<Name, std::set<Head>::iterator> by_queue_;
  std::set<Name> untried_;
  // The heads of each cohort's own ClusterQueues.
  std::unordered_map<Name, std::map<Score, const Head*>> by_cohort_;
};

}  // namespace berth::scheduler
