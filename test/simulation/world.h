#pragma once

#include <cstdint>

#include "test/simulation/clock.h"
#include "test/simulation/dice.h"
#include "test/simulation/journal.h"
#include "test/simulation/server/store.h"

namespace berth::simulation {

// What all the parts of one run share.
struct World {
  explicit World(std::uint32_t seed)
      : has_devices(seed % 3 == 0),
        plans_in_time(seed % 4 == 1),
        has_elastic_jobs(seed % 5 >= 3),
        provisions(seed % 7 < 2 && !has_devices),
        marks_small_kinds(seed % 11 < 4),
        dice(seed) {}

  // A fault of this chance, in percent, happens now.
  bool mishap(int chance) { return stormy && chance > 0 && dice.percent(chance); }

  // The GPUs are DRA devices, and no device plugin serves them.
  bool has_devices;
  // Queues may be short-first, opportunistic or movable and have a max-wait, and nodes are reserved now and then.
  bool plans_in_time;
  // Many Jobs are elastic, and some of those may be shrunk.
  bool has_elastic_jobs;
  // The admission check orders nodes from an autoscaler, and more queues have it.
  bool provisions;
  // A new leader marks even these few objects, as it would the many of a real cluster. Otherwise it only lists.
  bool marks_small_kinds;
  Dice dice;
  Clock clock;
  Journal journal{clock};
  Store store{clock};
  // Faults happen only while this is set.
  bool stormy = false;
  // Once this is set, the pods that have no set time to run end too.
  bool closing = false;
};

}  // namespace berth::simulation
