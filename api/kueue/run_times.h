// How long a LocalQueue's Workloads have run, as its annotation `berth.dev/run-times` stores that.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/name.h"
#include "base/time.h"

namespace berth::api {

// The traits that make two Workloads of one LocalQueue alike.
struct Likeness {
  // Stands for every size, or every limit.
  static constexpr std::int32_t any = -1;

  bool operator==(const Likeness&) const = default;

  // The job's name without its numbers and random parts. `*` stands for every name.
  Name stem;
  // Grows by one as the Workload doubles.
  std::int32_t size = any;
  // The job's own time limit in seconds, or zero.
  std::int32_t limit = any;
};

struct RunTimes {
  struct Row {
    bool operator==(const Row&) const = default;

    Likeness likeness;
    // A geometric mean, in which later runs count for more. At least 1.
    std::int32_t seconds = 1;
  };

  static constexpr std::size_t most_rows = 128;

  // A damaged annotation gives no rows, since they will be learnt again.
  static RunTimes parse(std::string_view text);
  std::string format() const;
  bool operator==(const RunTimes&) const = default;

  // The end of the latest run that counts.
  Time until{};
  // The most recently updated first.
  std::vector<Row> rows;
};

// Such as `train-resnet` for `train-resnet50-7` and `train-resnet18-x7k2p`.
Name stem_of(std::string_view name);

}  // namespace berth::api
