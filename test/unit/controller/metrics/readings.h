#pragma once

#include <algorithm>
#include <cstddef>

#include "controller/metrics/series_set.h"

namespace berth::test {

inline constexpr double absent = -1;

inline double value_of(const controller::metrics::SeriesSet& series, const controller::metrics::Metric& metric,
                       const controller::metrics::LabelValues& labels = {}) {
  const controller::metrics::Reading* reading = series.find(metric, labels);
  return reading == nullptr ? absent : reading->value;
}

// How many series have this as the value of any label.
inline std::ptrdiff_t mentions(const controller::metrics::SeriesSet& series, const Name& value) {
  return std::ranges::count_if(series,
                               [&](const auto& row) { return std::ranges::count(row.first.labels, value) > 0; });
}

}  // namespace berth::test
