#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/kueue/workload.h"
#include "cache/queues/quota_tree.h"

namespace berth::cache {

// Why a Workload has no quota: the reason and message of its `QuotaReserved` condition.
struct Wait {
  api::Name reason;
  api::Name message;

  bool operator==(const Wait&) const = default;
};

// A Workload's place in line. Less is sooner: higher priority, then earlier, then the smaller UID.
struct Rank {
  std::int32_t priority = 0;
  api::Time queued{};
  api::Name uid;

  std::strong_ordering operator<=>(const Rank& other) const {
    if (priority != other.priority) return other.priority <=> priority;
    if (queued != other.queued) return queued <=> other.queued;
    return uid <=> other.uid;
  }
  bool operator==(const Rank&) const = default;
};

// What a Workload asks of a quota.
struct Demand {
  // For one pod of each pod set.
  std::vector<api::Resources> per_pod;
  // Why its pods could never be created, or Berth cannot place them. Empty if all is well.
  api::Name problem;
};

// All that a Workload adds to the accounts and lines. Taking out the old and adding the new is the only way in which
// they change, so they cannot drift.
struct Filing {
  enum class Phase : std::uint8_t { Uncounted, Pending, Reserving, Admitted };

  struct Place {
    Rank rank;
    // Equal for Workloads that fit or fail alike.
    std::size_t shape = 0;

    bool operator==(const Place&) const = default;
  };

  Phase phase = Phase::Uncounted;
  api::ObjectKey local_queue;
  // Empty while it is pending and its LocalQueue leads nowhere.
  api::Name cluster_queue;
  Usage usage;
  // Admitted or about to be, and not all its pods are ready.
  bool starting = false;
  // Set while it stands in its ClusterQueue's line.
  std::optional<Place> place;
  // What keeps it out of the line.
  std::optional<Wait> obstacle;

  bool holds_quota() const { return phase == Phase::Reserving || phase == Phase::Admitted; }
  bool operator==(const Filing&) const = default;
};

struct WorkloadEntry {
  // The stored reservation, else the assumed one, else null.
  const api::Admission* admission() const {
    const api::Admission* stored = workload->status.reservation();
    return stored != nullptr || !assumed ? stored : &*assumed;
  }

  Ptr<api::Workload> workload;
  // Worked out when it first waits, and again when what it rests on changes.
  std::optional<Demand> demand;
  // Decided and charged, but not yet seen stored.
  std::optional<api::Admission> assumed;
  // Why the API server refused to store its admission. It keeps the Workload out of the line for a while.
  api::Name refusal;
  // The latest known cause of its waiting.
  std::optional<Wait> wait;
  Filing filing;
};

}  // namespace berth::cache
