#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <expected>
#include <string>

#include "api/core/devices.h"
#include "base/cel/limits.h"
#include "base/cel/program.h"

namespace berth::cache {

// One CEL expression over `device`. It is evaluated once for all devices with the same traits, unless it reads one of
// their identifiers: then once for each device.
class DeviceSelector {
 public:
  struct Verdict {
    bool selects = false;
    // Why the expression gave neither true nor false.
    Name error{};
  };

  explicit DeviceSelector(const Name& expression) : program_(cel::Program::compile(expression.str())) {}

  // The reference is valid until the next call.
  const Verdict& test(const api::Device& device) {
    const auto known = by_traits_.find(device.traits->hash);
    return known != by_traits_.end() ? known->second : test_further(device);
  }

  bool has_failed() const { return has_failed_; }
  std::size_t evaluations() const { return evaluations_; }
  // Frees the verdicts, most of which may be about devices that are gone.
  void forget();

 private:
  const Verdict& test_further(const api::Device& device);

  std::expected<cel::Program, std::string> program_;
  boost::unordered_flat_map<std::size_t, Verdict> by_traits_;
  boost::unordered_flat_map<std::size_t, Verdict> by_device_;
  std::size_t evaluations_ = 0;
  // The cost that evaluations may still have. Each adds to it, so that only a selector that is costly on many devices
  // runs out. That one then fails on all the rest.
  std::int64_t credit_ = cel::most_cost;
  bool has_failed_ = false;
};

}  // namespace berth::cache
