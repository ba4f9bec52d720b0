#pragma once

// The pods that share one Workload, by how far each has come. A lone pod is a group of one.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/kueue/gated_pod.h"
#include "api/kueue/workload.h"
#include "cache/quota/catalog.h"
#include "config/configuration.h"

namespace berth::lifecycle {

using GatedPodPtr = std::shared_ptr<const api::GatedPod>;

enum class GroupKind : std::uint8_t {
  // A plain pod, or one of a Deployment's.
  Lone,
  // Pods that name a group. The Workload is made from them, and they own it.
  Plain,
  // A StatefulSet, or one group of a LeaderWorkerSet. The Workload is made from that parent, which owns it.
  Set,
};

struct GroupInputs {
  struct SeenPod {
    GatedPodPtr pod;
    // It is gated as far as is known, but a write that lifts its gate may yet be stored.
    bool maybe_started = false;
    // Why the API server keeps refusing to start or condemn it. Empty unless it does.
    Name refusal{};
  };

  GroupKind kind = GroupKind::Lone;
  Name workload_name;
  // Of a lone pod, even one that is gone.
  Name uid;
  std::vector<SeenPod> pods;
  // Of that name, whoever it belongs to. Null if there is none.
  const api::Workload* workload = nullptr;
  // Of a set. Null once it is gone, or while it is not known.
  const api::PodParent* parent = nullptr;
  std::int32_t index = 0;
  // Whether a null `parent` is known to be gone.
  bool parents_listed = true;
  const cache::QueueCatalog& catalog;
  const config::Configuration& config;
  Time now;
};

// Whether the Workload is of the sort that such a group has. `uid` is a lone pod's.
bool is_workload_of(const api::Workload& workload, GroupKind kind, const Name& uid);

inline bool has_own_workload(const GroupInputs& in) {
  return in.workload != nullptr && is_workload_of(*in.workload, in.kind, in.uid);
}

struct GroupPod {
  // In the order in which they keep their places.
  enum class State : std::uint8_t {
    // The pod succeeded without being told to stop, and needs no replacement.
    Done,
    Started,
    Gated,
    // It is deleted, and still runs.
    Leaving,
    // It will not run again.
    Spent,
  };

  bool has_a_place() const { return state <= State::Gated; }

  GatedPodPtr pod;
  State state = State::Gated;
  // Of the Workload.
  bool owner = false;
  Name refusal;
};

// The members of one pod set.
struct PodSetMembers {
  std::int32_t count(GroupPod::State state) const;

  const api::PodSet* pod_set = nullptr;
  // Pods that succeeded, those that have since vanished included.
  std::int32_t done = 0;
  // At most as many as it has places.
  std::vector<const GroupPod*> placed;
  std::vector<const GroupPod*> surplus;
  // Those that are leaving or spent.
  std::vector<const GroupPod*> former;
};

// A member that no pod set of the Workload stands for.
struct UnmatchedPod {
  const GroupPod* member = nullptr;
  // Starts with the field.
  std::string why;
};

class GroupPods {
 public:
  explicit GroupPods(const GroupInputs& in);
  GroupPods(const GroupPods&) = delete;
  GroupPods& operator=(const GroupPods&) = delete;

  // Those with the best claim to a place come first.
  std::span<const GroupPod> members() const { return members_; }
  bool has(GroupPod::State state) const;
  bool is_serving() const { return serving_; }

  // Both are empty unless the group has its Workload.
  std::span<const PodSetMembers> roles() const { return roles_; }
  std::span<const UnmatchedPod> unmatched() const { return unmatched_; }

 private:
  void cast(const GroupInputs& in);

  bool serving_;
  std::vector<GroupPod> members_;
  std::vector<PodSetMembers> roles_;
  std::vector<UnmatchedPod> unmatched_;
};

// When a deleted pod no longer counts as running, even if its node never says so.
Time given_up_at(const api::GatedPod& deleted);

}  // namespace berth::lifecycle
