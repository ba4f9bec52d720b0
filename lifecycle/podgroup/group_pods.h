#pragma once

// The pods that share one Workload, sorted into pod sets and states. A lone pod is a group of one.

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
  // A plain pod, or a Deployment's pod.
  Lone,
  // Pods that name a group. The Workload is made from them, and they own it.
  Plain,
  // A StatefulSet, or one group of a LeaderWorkerSet. The Workload is made from that parent, which owns it.
  Set,
};

struct GroupInputs {
  struct SeenPod {
    GatedPodPtr pod;
    // The pod is gated as far as is known, but a write that removes its gate may yet be stored.
    bool maybe_started = false;
    // Why the API server keeps refusing to start the pod or to mark it for termination. Empty if it does not.
    Name refusal{};
  };

  GroupKind kind = GroupKind::Lone;
  Name workload_name;
  // The UID of a lone pod, even after the pod has gone.
  Name uid;
  std::vector<SeenPod> pods;
  // The Workload called `workload_name`, whoever it belongs to. Null if there is none.
  const api::Workload* workload = nullptr;
  // The StatefulSet or LeaderWorkerSet. Null once that parent is gone, or while it is not known.
  const api::PodParent* parent = nullptr;
  std::int32_t index = 0;
  // Whether a null `parent` is known to be gone.
  bool parents_listed = true;
  const cache::QueueCatalog& catalog;
  const config::Configuration& config;
  Time now;
};

// Whether the Workload's owners are those that a group of this kind would give it. `uid` is a lone pod's.
bool is_workload_of(const api::Workload& workload, GroupKind kind, const Name& uid);

inline bool has_own_workload(const GroupInputs& in) {
  return in.workload != nullptr && is_workload_of(*in.workload, in.kind, in.uid);
}

struct GroupPod {
  // Where a pod set has too many pods, those in an earlier state are kept.
  enum class State : std::uint8_t {
    // The pod succeeded without being told to stop, and needs no replacement.
    Done,
    Started,
    Gated,
    // The pod is deleted, and still runs.
    Leaving,
    // The pod will not run again, and does not count as a success.
    Spent,
  };

  bool has_a_place() const { return state <= State::Gated; }

  GatedPodPtr pod;
  State state = State::Gated;
  // Whether the pod is an owner of the Workload.
  bool owner = false;
  Name refusal;
};

// The members of one pod set.
struct PodSetMembers {
  std::int32_t count(GroupPod::State state) const;

  const api::PodSet* pod_set = nullptr;
  // How many pods have succeeded, including pods that have since vanished, or were scaled away.
  std::int32_t done = 0;
  // The done, started and gated pods that the pod set counts. The rest of such pods are `surplus`.
  std::vector<const GroupPod*> placed;
  std::vector<const GroupPod*> surplus;
  // The pods that are Leaving or Spent.
  std::vector<const GroupPod*> former;
};

// A pod of the group that fits no pod set of the Workload.
struct UnmatchedPod {
  const GroupPod* member = nullptr;
  // Starts with the path of the field at fault.
  std::string why;
};

class GroupPods {
 public:
  explicit GroupPods(const GroupInputs& in);
  GroupPods(const GroupPods&) = delete;
  GroupPods& operator=(const GroupPods&) = delete;

  // In the order in which pod sets count them.
  std::span<const GroupPod> members() const { return members_; }
  bool has(GroupPod::State state) const;
  bool is_serving() const { return serving_; }

  // These two lists are empty unless the group has its Workload.
  std::span<const PodSetMembers> roles() const { return roles_; }
  std::span<const UnmatchedPod> unmatched() const { return unmatched_; }

 private:
  void sort_into_pod_sets(const GroupInputs& in);

  bool serving_;
  std::vector<GroupPod> members_;
  std::vector<PodSetMembers> roles_;
  std::vector<UnmatchedPod> unmatched_;
};

// When a deleted pod no longer counts as running, even if its node never says so.
Time given_up_at(const api::GatedPod& deleted);

}  // namespace berth::lifecycle
