#pragma once

#include <initializer_list>
#include <utility>
#include <vector>

#include "base/name.h"

namespace berth {

// A map for the handful of entries that labels and resource lists have: one allocation, alphabetical order,
// and lookups that compare pointers.
template <typename Value>
class NameMap {
 public:
  using Entry = std::pair<Name, Value>;

  NameMap() = default;
  NameMap(std::initializer_list<Entry> entries) {
    for (const auto& [key, value] : entries) (*this)[key] = value;
  }

  // Null when absent.
  const Value* find(const Name& key) const {
    for (const Entry& entry : entries_) {
      if (entry.first == key) return &entry.second;
    }
    return nullptr;
  }
  bool contains(const Name& key) const { return find(key) != nullptr; }
  // The default value when absent.
  Value get(const Name& key) const {
    const Value* found = find(key);
    return found == nullptr ? Value{} : *found;
  }

  // Inserts the default value when absent. Keys that arrive in order, as the API server sends them, cost O(1).
  Value& operator[](const Name& key) {
    auto place = entries_.end();
    while (place != entries_.begin() && key <= (place - 1)->first) --place;
    if (place == entries_.end() || place->first != key) place = entries_.emplace(place, key, Value{});
    return place->second;
  }
  void erase(const Name& key) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.first == key; });
  }
  void reserve(std::size_t count) { entries_.reserve(count); }

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  bool empty() const { return entries_.empty(); }
  std::size_t size() const { return entries_.size(); }
  bool operator==(const NameMap&) const = default;

 private:
  std::vector<Entry> entries_;
};

}  // namespace berth
