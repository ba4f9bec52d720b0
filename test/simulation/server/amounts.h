#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <string>
#include <string_view>

namespace berth::simulation {

// Whole units of the model's two resources.
struct Amounts {
  bool operator==(const Amounts&) const = default;
  Amounts operator+(const Amounts& other) const { return {cpus + other.cpus, gpus + other.gpus}; }
  Amounts operator-(const Amounts& other) const { return {cpus - other.cpus, gpus - other.gpus}; }
  Amounts operator*(int times) const { return {cpus * times, gpus * times}; }
  Amounts& operator+=(const Amounts& other) { return *this = *this + other; }

  // What is not asked for fits even where less than nothing is left.
  int times_in(const Amounts& room) const {
    const auto times = [](int asked, int left) { return asked == 0 ? plenty : std::max(0, left) / asked; };
    return std::min(times(cpus, room.cpus), times(gpus, room.gpus));
  }
  bool fits_in(const Amounts& room) const { return times_in(room) > 0; }

  std::string string() const { return std::to_string(cpus) + "c" + (gpus == 0 ? "" : std::to_string(gpus) + "g"); }

  static constexpr int plenty = std::numeric_limits<int>::max();

  int cpus = 0;
  int gpus = 0;
};

struct Resource {
  std::string_view name;
  int Amounts::* amount;
};

inline constexpr std::array<Resource, 2> resources{{{"cpu", &Amounts::cpus}, {"example.com/gpu", &Amounts::gpus}}};

}  // namespace berth::simulation
