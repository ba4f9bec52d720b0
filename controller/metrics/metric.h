#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace berth::controller::metrics {

inline constexpr std::size_t max_labels = 5;

// What a metric is, without any value. Its address is its identity.
struct Metric {
  enum class Type : std::uint8_t { Counter, Gauge, Histogram };
  // Without `replica_role`, which the page adds.
  using LabelNames = std::array<std::string_view, max_labels>;

  Type type;
  std::string_view name;
  LabelNames labels;
  std::string_view help;
  // A histogram's upper bounds, without the infinite one.
  std::span<const double> bounds;
};

constexpr Metric counter(std::string_view name, Metric::LabelNames labels, std::string_view help) {
  return {.type = Metric::Type::Counter, .name = name, .labels = labels, .help = help};
}

constexpr Metric gauge(std::string_view name, Metric::LabelNames labels, std::string_view help) {
  return {.type = Metric::Type::Gauge, .name = name, .labels = labels, .help = help};
}

constexpr Metric histogram(std::string_view name, Metric::LabelNames labels, std::span<const double> bounds,
                           std::string_view help) {
  return {Metric::Type::Histogram, name, labels, help, bounds};
}

// The bounds that Prometheus' clients use by default.
inline constexpr std::array<double, 11> usual_bounds{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10};

}  // namespace berth::controller::metrics
