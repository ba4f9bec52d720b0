#pragma once

#include <atomic>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace berth {

// An interned string: one pointer wide, and compared for equality and hashed without reading the text.
// The text is freed with its last Name. Making one from text takes a lock, so hot paths keep theirs. Thread-safe.
class Name {
 public:
  Name() = default;
  Name(std::string_view text);
  Name(const char* text) : Name(std::string_view(text)) {}
  Name(const std::string& text) : Name(std::string_view(text)) {}

  Name(const Name& other) noexcept : entry_(other.entry_) {
    if (entry_ != nullptr) entry_->users.fetch_add(1, std::memory_order_relaxed);
  }
  Name(Name&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Name& operator=(Name other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Name() {
    if (entry_ != nullptr) release(entry_);
  }

  bool empty() const { return entry_ == nullptr; }
  std::string_view str() const { return entry_ == nullptr ? std::string_view("") : entry_->text(); }
  std::string string() const { return std::string(str()); }
  // Depends on the text alone, so hash tables iterate alike on every run.
  std::size_t hash() const { return entry_ == nullptr ? 0 : entry_->hash; }

  bool operator==(const Name&) const = default;
  // Alphabetical.
  std::strong_ordering operator<=>(const Name& other) const {
    return entry_ == other.entry_ ? std::strong_ordering::equal : str() <=> other.str();
  }

  // How many distinct texts are alive.
  static std::size_t interned();

 private:
  // The text follows the entry in the same allocation.
  struct Entry {
    std::size_t hash;
    std::atomic<std::uint32_t> users;
    std::uint32_t size;
    std::string_view text() const { return {reinterpret_cast<const char*>(this + 1), size}; }
  };
  struct Table;

  static Table& table();
  static void release(Entry* entry) noexcept;

  Entry* entry_ = nullptr;
};

constexpr std::size_t mix_hash(std::size_t seed, std::size_t value) {
  const std::size_t mixed = (seed ^ (value + 0x9e3779b97f4a7c15ULL + (seed << 6U))) * 0xbf58476d1ce4e5b9ULL;
  return mixed ^ (mixed >> 31U);
}

}  // namespace berth

template <>
struct std::hash<berth::Name> {
  std::size_t operator()(const berth::Name& name) const noexcept { return name.hash(); }
};
