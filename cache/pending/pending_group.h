#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include <boost/container/flat_map.hpp>

#include "cache/pending/inadmissibility.h"
#include "cache/quota/workload_info.h"

namespace berth::cache {

// A pending Workload's place in its ClusterQueue. Less is sooner.
struct QueuePosition {
  auto operator<=>(const QueuePosition&) const = default;

  bool is_set_aside = false;
  // The past usage of its LocalQueue. Zero without admission fair sharing.
  double past_usage = 0;
  std::int64_t negated_priority = 0;
  // Zero unless the queue is `short-first`, and once the Workload is overdue.
  double expected_cost = 0;
  QueueOrder order;
};

// A Waiter is one pending group or several, with the changes that they wait for.
struct Waiter {
  enum class State : std::uint8_t {
    Active,
    // The quota or room that was lacking has freed. It is checked again before a try, since a group ahead may have
    // taken it.
    Recheck,
    Inadmissible,
  };

  State state = State::Active;
  // From the latest attempt. They mean nothing while the state is Active.
  RequeueHints hints;
};

struct WaitingList;

// Pending Workloads that fit or fail alike. Only the first is tried, and the result counts for all.
struct PendingGroup : Waiter {
  WorkloadInfo& first() const { return *members.begin()->second; }
  const QueueOrder& order() const { return members.begin()->first; }
  // Leaves out past usage, which changes without the group.
  QueuePosition position_in_local_queue(const QueueOrder& member) const {
    return {.is_set_aside = is_set_aside,
            .negated_priority = -std::int64_t{member.priority},
            .expected_cost = expected_cost,
            .order = member};
  }
  double usage_that_counts() const { return past_usage && !is_overdue ? *past_usage : 0; }
  QueuePosition position_of(const QueueOrder& member) const;
  bool is_ahead_of(const PendingGroup& other) const;
  // The group's list or, if it is on none, the group itself.
  Waiter& waiter();

  std::map<QueueOrder, WorkloadInfo*> members;
  bool is_set_aside = false;
  bool is_overdue = false;
  double expected_cost = 0;
  // That of the members' LocalQueue. Null without admission fair sharing.
  std::shared_ptr<const double> past_usage;
  WaitingList* list = nullptr;
  // From the latest attempt.
  PendingReasonPtr reason;
  // Some members far back still have an earlier reason.
  bool has_stale_reasons = false;
};

// Groups by the positions of their first members. Erase a group before its position changes, other than by past usage.
class GroupOrder {
 public:
  void insert(PendingGroup& group);
  void erase(const PendingGroup& group);
  bool empty() const { return by_local_queue_.empty(); }
  // Null if there is none. Takes a step for each LocalQueue that is served by its past usage.
  PendingGroup* first() const;

 private:
  // By `PendingGroup::past_usage`.
  boost::container::flat_map<const double*, std::map<QueuePosition, PendingGroup*>> by_local_queue_;
};

// Groups that are nearly alike, so that none can start before the list's hints are satisfied. A change is held against
// the list, and then its groups are tried in their order, until one fails in a way that all would. That group, the
// *scout*, gives the list its new hints. So a change costs the same however many groups wait.
struct WaitingList : Waiter {
  // The Workload that the fewest holds bind.
  const WorkloadInfo& oldest() const { return by_age.begin()->second->first(); }

  std::size_t key = 0;
  GroupOrder groups;
  std::map<QueueOrder, PendingGroup*> by_age;
  // Null once it has left the list.
  const PendingGroup* scout = nullptr;
  // That of the last scout.
  PendingReasonPtr reason;
  // Some groups were last tried when the list waited for another reason.
  bool has_stale_reasons = false;
};

inline Waiter& PendingGroup::waiter() { return list != nullptr ? *list : static_cast<Waiter&>(*this); }

}  // namespace berth::cache
