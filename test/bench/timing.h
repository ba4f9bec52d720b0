#pragma once

#include <fmt/core.h>

#include <charconv>
#include <ctime>
#include <functional>
#include <span>
#include <string_view>

namespace berth::test {

inline double cpu_micros(const std::function<void()>& work) {
  const std::clock_t start = std::clock();
  work();
  return 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

// Runs a benchmark on as many nodes as its one argument says, and returns the exit status.
inline int bench_main(std::span<char*> words, void (*run)(int nodes)) {
  constexpr int fewest = 100;
  constexpr int most = 1'000'000;
  const std::string_view word = words.size() > 1 ? words[1] : "5000";
  int nodes = 0;
  const char* end = std::from_chars(word.begin(), word.end(), nodes).ptr;
  if (words.size() <= 2 && end == word.end() && nodes >= fewest && nodes <= most) {
    run(nodes);
    return 0;
  }
  fmt::print(stderr, "usage: {} [NODES], with {} to {} nodes\n", words.front(), fewest, most);
  return 2;
}

}  // namespace berth::test
