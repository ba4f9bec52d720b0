#pragma once

// What users submit, drawn from the seed.

#include <string>

#include "test/simulation/dice.h"
#include "test/simulation/server/objects.h"

namespace berth::simulation {

inline constexpr std::string_view role_label = "role";

// How the users of one run differ from those of another. Each is in percent of their submissions.
struct Habits {
  static Habits draw(Dice& dice, bool has_devices);

  // Work that does not end keeps contending, so only that can show whether evictions stop and holds end.
  int endless = 0;
  int with_gpus = 0;
  int with_pod_priority = 0;
  int with_claim = 0;
};

// All that the pods of one submission have in common.
struct Submission {
  static Submission draw(Dice& dice, const Habits& habits, std::string ns, std::string queue);

  std::string job(const std::string& name, int parallelism, int completions) const;
  // A pod that is queued on its own, if at all.
  std::string pod(const std::string& name) const;
  // `size` counts the pods of all the group's roles.
  std::string group_member(const std::string& name, const std::string& group, std::string_view role, int size) const;
  std::string service_member(const std::string& name, const std::string& service) const;

  std::string ns;
  // Empty for no queue label.
  std::string queue;
  Amounts requests;
  // Zero for pods that run until the cluster closes.
  int run_seconds = 0;
  // Each is zero for none.
  int workload_priority = 0;
  int pod_priority = 0;
  // Otherwise the default scheduler binds its pods.
  bool placed = true;
  // Any GPUs come from a ResourceClaimTemplate, and not as an extended resource.
  bool has_claim = false;
};

}  // namespace berth::simulation
