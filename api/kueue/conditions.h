#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "base/name.h"
#include "base/time.h"

namespace berth::api {

namespace condition {
inline const Name active = "Active";
inline const Name admitted = "Admitted";
inline const Name deactivation_target = "DeactivationTarget";
inline const Name evicted = "Evicted";
inline const Name finished = "Finished";
inline const Name nodes_reserved = "NodesReserved";
inline const Name opportunistic = "Opportunistic";
inline const Name pods_ready = "PodsReady";
inline const Name preempted = "Preempted";
inline const Name queue_time_limit = "QueueTimeLimit";
inline const Name quota_reserved = "QuotaReserved";
inline const Name requeued = "Requeued";
inline const Name unsupported = "Unsupported";
inline const Name waiting_for_replacement_pods = "WaitingForReplacementPods";
}  // namespace condition

struct Condition {
  enum class Status : std::uint8_t { False, True, Unknown };

  Name type;
  Status status = Status::False;
  Name reason;
  Name message;
  // When the status last changed.
  Time since{};
  std::int64_t observed_generation = 0;

  bool operator==(const Condition&) const = default;
};

std::string_view to_string(Condition::Status status);

// When, and of which generation of an object, a condition is stated.
struct Stamp {
  Time now{};
  std::int64_t generation = 0;
};

// In their stored order. A pointer into them lasts until the next change.
class Conditions {
 public:
  static Conditions decode(Json json);

  // These methods return null unless there is such a condition.
  const Condition* find(const Name& type) const;
  const Condition* if_true(const Name& type) const;
  const Condition* if_false(const Name& type) const;
  bool is_true(const Name& type) const { return if_true(type) != nullptr; }

  // The transition time moves only with the status. An overlong message is cut.
  void set(const Name& type, bool status, const Name& reason, std::string_view message, const Stamp& stamp);
  void erase(const Name& type);

  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }
  bool operator==(const Conditions&) const = default;

 private:
  std::vector<Condition> all_;
};

}  // namespace berth::api
