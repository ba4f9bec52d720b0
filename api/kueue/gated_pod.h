#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/kueue/pod_parent.h"
#include "api/kueue/pod_template.h"
#include "api/meta.h"

namespace berth::api {

// A pod that is queued behind a scheduling gate, from its creation until it is gone.
struct GatedPod {
  enum class Phase : std::uint8_t { Pending, Running, Succeeded, Failed };
  // Whether it was told to stop before it ended. A pod that exits 0 when told to has the phase Succeeded too.
  enum class Stop : std::uint8_t {
    Untold,
    // Only an earlier version shows that it was not.
    RecalledUntold,
    Told,
    Unclear,
  };

  static constexpr Kind kind{"v1", "Pod", "pods"};
  // What cannot be read goes into `problem`.
  static GatedPod decode(Json json);

  static inline const Name termination_target = "TerminationTarget";
  // The condition with which Berth vouches for a success that the pod's deletion has made unclear.
  static inline const Name ended_by_itself = "EndedByItself";

  // Settles what this version leaves unclear by an earlier version of the same pod.
  void recall(const GatedPod& earlier);

  Name queue() const;
  bool has_ended() const { return phase == Phase::Succeeded || phase == Phase::Failed; }
  bool has_succeeded() const { return phase == Phase::Succeeded && stop <= Stop::RecalledUntold; }
  // Whether its Workload is made from its parent, and not from pods.
  bool is_of_a_set() const { return parent != nullptr && parent != &parent_type::deployment; }

  ObjectMeta meta;
  // Null for a plain pod.
  const ParentType* parent = nullptr;
  // Empty if it names no parent, or does not say which.
  Name parent_name;
  // Which of a LeaderWorkerSet's groups it is in, and whether it has a leader there.
  std::int32_t group_index = 0;
  bool follows_leader = false;

  // Empty for a pod that has the `managed` label but never passed the webhook.
  Name role;
  Name group;
  std::optional<std::int32_t> group_size;
  bool fast_admission = false;
  bool serving = false;
  bool retriable = true;
  Name prebuilt_workload;
  Name gated_by;

  Name scheduler_name;
  Name priority_class;
  Resources requests;
  // These three fields are set only while the pod is gated.
  PodSetInfo info;
  std::size_t node_selection_hash = 0;
  std::vector<Name> claims;
  Name problem;

  bool gated = false;
  // The one that it was started under.
  Name workload;
  Phase phase = Phase::Pending;
  bool ready = false;
  Name message;
  // Berth has told it why it is to be deleted.
  bool is_termination_target = false;
  Stop stop = Stop::Untold;
  // The grace period of the pod's deletion.
  Duration grace{};
};

// The group that a pod names, from the whole pod.
std::string_view group_name_of(Json pod);

// Whether two pod specs need the same of a node is decided by their shapes.
struct ShapePart {
  std::string_view field;
  // As JSON.
  std::string value;

  bool operator==(const ShapePart&) const = default;
};
std::vector<ShapePart> shape_of(Json spec);

// Names the pod set of all pods of that shape. It equals Kueue's, so a replacement pod joins a group that Kueue began.
std::string role_hash(Json spec);

}  // namespace berth::api
