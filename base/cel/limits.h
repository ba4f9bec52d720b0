#pragma once

#include <cstddef>

namespace berth::cel {

// In bytes. The API server allows a device selector as much.
inline constexpr std::size_t longest_expression = 10 * 1024;
// Of an expression's tree and of a value, which bounds every recursion. The API server's parser has the same figure.
inline constexpr int deepest_nesting = 250;
// Twice the API server's limit for a selector, since literals are steps here too.
inline constexpr std::size_t most_cost = 2'000'000;
// RE2's memory for one pattern, in bytes.
inline constexpr std::size_t most_pattern_memory = 1 << 20;
// RE2's instructions for all the literal patterns of an expression.
inline constexpr std::size_t most_pattern_size = 100'000;

// The work that one evaluation may still do. A step, an item of a list and eight bytes of text each cost one.
// Once the budget is exhausted every result is discarded, so a function that cannot pay may return anything.
class Budget {
 public:
  // False once exhausted.
  bool spend(std::size_t cost) {
    left_ = cost < left_ ? left_ - cost : 0;
    return !exhausted();
  }
  bool spend_on_text(std::size_t bytes) { return spend(bytes / 8); }
  // For values that each need an allocation of their own.
  bool spend_on_new_values(std::size_t count) { return spend(count * 4); }
  std::size_t spent() const { return most_cost + 1 - left_; }
  bool exhausted() const { return left_ == 0; }

 private:
  std::size_t left_ = most_cost + 1;
};

}  // namespace berth::cel
