#include "base/spelling.h"

#include <algorithm>
#include <cctype>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

namespace berth {
namespace {

constexpr std::size_t longest_compared = 80;

bool is_same_letter(unsigned char left, unsigned char right) { return std::tolower(left) == std::tolower(right); }

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (is_same_letter(letter, to[i - 1]) ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

NearestName nearest_name(std::string_view written, std::span<const std::string_view> candidates) {
  written = written.substr(0, longest_compared);
  std::size_t least = std::numeric_limits<std::size_t>::max();
  NearestName nearest;
  for (const std::string_view candidate : candidates) {
    const std::size_t distance = edit_distance(written, candidate);
    if (distance >= least) continue;
    least = distance;
    nearest = {candidate, distance <= std::max<std::size_t>(2, written.size() / 3)};
  }
  return nearest;
}

}  // namespace berth
