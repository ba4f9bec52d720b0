#include "base/name.h"

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstring>
#include <mutex>
#include <new>

namespace berth {

struct Name::Table {
  struct Probe {
    std::string_view text;
    std::size_t hash;
  };
  struct Hash {
    using is_transparent = void;
    std::size_t operator()(const Entry* entry) const noexcept { return entry->hash; }
    std::size_t operator()(const Probe& probe) const noexcept { return probe.hash; }
  };
  struct Equal {
    using is_transparent = void;
    bool operator()(const Entry* left, const Entry* right) const { return left == right; }
    bool operator()(const Probe& probe, const Entry* entry) const { return probe.text == entry->text(); }
  };

  std::mutex mutex;
  boost::unordered_flat_set<Entry*, Hash, Equal> entries;
};

Name::Table& Name::table() {
  // Never destroyed: static Names outlive any order of destruction.
  static auto* const instance = new Table;
  return *instance;
}

Name::Name(std::string_view text) {
  if (text.empty()) return;
  const Table::Probe probe{text, std::hash<std::string_view>{}(text)};
  Table& names = table();
  const std::scoped_lock hold(names.mutex);
  if (const auto found = names.entries.find(probe); found != names.entries.end()) {
    entry_ = *found;
    entry_->users.fetch_add(1, std::memory_order_relaxed);
    return;
  }
  auto* const memory = static_cast<char*>(::operator new(sizeof(Entry) + text.size()));
  std::memcpy(memory + sizeof(Entry), text.data(), text.size());
  entry_ = new (memory) Entry{probe.hash, 1, static_cast<std::uint32_t>(text.size())};
  names.entries.insert(entry_);
}

void Name::release(Entry* entry) noexcept {
  std::uint32_t users = entry->users.load(std::memory_order_relaxed);
  while (users > 1) {
    if (entry->users.compare_exchange_weak(users, users - 1, std::memory_order_acq_rel)) return;
  }
  // The last user leaves under the lock, so that a lookup cannot revive an entry that is being freed.
  Table& names = table();
  const std::scoped_lock hold(names.mutex);
  if (entry->users.fetch_sub(1, std::memory_order_acq_rel) > 1) return;
  names.entries.erase(entry);
  ::operator delete(entry);
}

std::size_t Name::interned() {
  Table& names = table();
  const std::scoped_lock hold(names.mutex);
  return names.entries.size();
}

}  // namespace berth
