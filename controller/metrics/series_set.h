#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <unordered_map>
#include <vector>

#include "base/name.h"
#include "base/time.h"
#include "controller/metrics/metric.h"

namespace berth::controller::metrics {

// In the order of the metric's label names.
using LabelValues = std::array<Name, max_labels>;

struct Series {
  const Metric* metric = nullptr;
  LabelValues labels;

  bool operator==(const Series&) const = default;
};

struct Reading {
  // For a histogram, the sum.
  double value = 0;
  // For a histogram, the observations between each bound and the one before, and then those above all bounds.
  std::vector<std::uint64_t> buckets;
};

// The readings of some series. It never locks.
class SeriesSet {
 public:
  // Once it has `limit` series, further ones have `other` in place of every label that is not empty.
  explicit SeriesSet(std::size_t limit = std::numeric_limits<std::size_t>::max()) : limit_(limit) {}

  void add(const Metric& metric, const LabelValues& labels = {}, double amount = 1) {
    open(metric, labels).value += amount;
  }
  void set(const Metric& metric, const LabelValues& labels, double value) { open(metric, labels).value = value; }
  // A negative time counts as zero.
  void observe(const Metric& metric, const LabelValues& labels, Duration time);
  // Copies the series of `other`, which leaves out their `first_labels`.
  void include(const SeriesSet& other, std::initializer_list<Name> first_labels = {});

  // Null for a series that it lacks.
  const Reading* find(const Metric& metric, const LabelValues& labels = {}) const;
  // Iterates over (Series, Reading) pairs, in no particular order.
  auto begin() const { return readings_.begin(); }
  auto end() const { return readings_.end(); }

 private:
  struct Hash {
    std::size_t operator()(const Series& series) const;
  };

  Reading& open(const Metric& metric, const LabelValues& labels);

  std::size_t limit_;
  std::unordered_map<Series, Reading, Hash> readings_;
};

inline Duration between(Instant from, Instant to) { return std::chrono::duration_cast<Duration>(to - from); }

}  // namespace berth::controller::metrics
