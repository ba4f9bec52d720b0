#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace berth::simulation {

struct Outcome {
  // Empty if every rule held.
  std::string failure;
  std::vector<std::string> journal;
  std::size_t writes = 0;
};

// One cluster's life: a storm of work and faults, a calm in which Berth must put all right, the end of all work, and
// the deletion of everything. The seed decides all of it.
Outcome run(std::uint32_t seed);

}  // namespace berth::simulation
