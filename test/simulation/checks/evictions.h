#pragma once

#include <map>
#include <set>
#include <string>

#include "test/simulation/world.h"

namespace berth::simulation {

// With no new input, evictions of Workloads and of pods stop, and none is in vain. An *input* is a change that no
// eviction caused: a user's, the administrator's, or a pod's own end. Throws Violation.
class Evictions {
 public:
  explicit Evictions(const World& world) : world_(world) {}

  void check(const Change& change);
  void check_at_rest() const;

 private:
  void count(const Object& victim);
  void follow_preemptions(const Change& change);
  void note_start(const Object& object);

  const World& world_;
  // Since the last input or fault, by submission.
  std::map<std::string, int> counts_;
  // By the UID of a Workload: the submissions that were evicted for it, while nobody else has had what they freed.
  std::map<std::string, std::set<std::string>> victims_;
  // When the administrator last did anything, or Berth's plans died with its process.
  Duration last_upheaval_{};
  std::string leader_;
};

}  // namespace berth::simulation
