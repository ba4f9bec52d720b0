#pragma once

// What users submit, drawn from the seed.

#include <string>

#include "test/simulation/dice.h"
#include "test/simulation/server/objects.h"

namespace berth::simulation {

// All that the pods of one submission have in common.
struct Submission {
  static Submission draw(Dice& dice, std::string ns, std::string queue);

  std::string job(const std::string& name, int parallelism, int completions) const;
  // A pod that is queued on its own or, without a queue, not at all.
  std::string pod(const std::string& name) const;
  std::string group_member(const std::string& name, const std::string& group, int size) const;

  std::string ns;
  std::string queue;
  int cpus = 1;
  // Zero for pods that run until the cluster closes.
  int run_seconds = 0;
  // Each is zero for none.
  int workload_priority = 0;
  int pod_priority = 0;
  // Otherwise the default scheduler binds its pods.
  bool placed = true;
};

}  // namespace berth::simulation
