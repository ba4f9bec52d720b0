#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "api/meta.h"

namespace berth::cache {

// A pod has failed on a node that passes every filter.
struct NodeFailure {
  enum class Kind : std::uint8_t {
    // The pod started. The fault may as well be its own.
    Crash,
    // Its binding was refused, or a volume could not be had there.
    Binding,
    // The kubelet would not start it.
    Rejection,
    // The same, for a fault of the node's own, which other pods would meet too.
    Breakdown,
  };

  Kind kind = Kind::Crash;
  Name node;
  // Empty for a pod that has no held place.
  api::ObjectKey workload{};
};

// The nodes that have lately failed pods. A *suspect* node is used only if no other will do, and a Workload does not
// use one from which it is *barred* at all. Both end by themselves, so that a mended node is tried again.
class NodeFailures {
 public:
  // So many crashes make a node suspect, and so many failed bindings bar it. One rejection bars it.
  static constexpr std::int32_t patience = 3;
  // How long a failure is remembered, from when it happened or its bar ended.
  static constexpr std::chrono::minutes memory{10};
  // Between these, a bar lasts as long as the Workload has been failing, so that bars in a row double.
  static constexpr std::chrono::seconds shortest_bar{30};
  static constexpr std::chrono::hours longest_bar{1};

  // What a failure means for the Workload's places on that node.
  struct Verdict {
    bool moves = false;
    std::optional<Time> barred_until{};
  };

  // The verdict is empty unless it is news.
  Verdict note(const NodeFailure& failure, Time now);
  void forget(const api::ObjectKey& workload) { records_.erase(workload); }
  // Forgets what is due, and returns the nodes from which a bar has been lifted.
  std::vector<Name> expire(Time now);
  std::optional<Time> next_expiry() const { return next_expiry_; }

  std::vector<Name> barred_for(const api::ObjectKey& workload) const;
  // The nodes that are suspect for all pods, and those for this Workload, which may be empty.
  std::vector<Name> suspect_for(const api::ObjectKey& workload) const;
  // Whether the Workload's own failures make the node suspect.
  bool has_failed(const api::ObjectKey& workload, const Name& node) const;

 private:
  struct Entry {
    std::int32_t failures = 0;
    bool is_suspect = false;
    std::optional<Time> barred_until;
    Time forgotten_at{};
  };
  struct Record {
    // When the Workload was first barred from a node.
    std::optional<Time> failing_since;
    std::map<Name, Entry> nodes;
  };

  void remember(Entry& entry, Time from);
  void add_nodes(const api::ObjectKey& workload, bool (*test)(const Entry&), std::vector<Name>& nodes) const;

  // The empty key stands for all pods.
  std::unordered_map<api::ObjectKey, Record> records_;
  std::optional<Time> next_expiry_;
};

}  // namespace berth::cache
