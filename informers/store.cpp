#include "informers/store.h"

#include <unordered_set>
#include <utility>

namespace berth::informers {

const Store::Entry* Store::find(const api::ObjectKey& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? nullptr : &found->second;
}

void Store::put(const Entry& entry) {
  const api::ObjectMeta& meta = *entry.meta;
  if (const Entry* stored = find(meta.key)) {
    if (stored->meta->uid != meta.uid) {
      erase(meta.key);
    } else if (stored->meta->resource_version == meta.resource_version) {
      return;
    }
  }
  overwrite(entry);
}

void Store::overwrite(const Entry& entry) { notify(std::exchange(entries_[entry.meta->key], entry), entry); }

void Store::erase(const api::ObjectKey& key) {
  if (const auto erased = entries_.extract(key)) notify(erased.mapped(), {});
}

void Store::replace(const std::vector<Entry>& listed) {
  if (!entries_.empty()) {
    std::unordered_set<api::ObjectKey> missing;
    for (const auto& [key, entry] : entries_) missing.insert(key);
    for (const Entry& entry : listed) missing.erase(entry.meta->key);
    for (const api::ObjectKey& key : missing) erase(key);
  }
  for (const Entry& entry : listed) put(entry);
}

void Store::notify(const Entry& before, const Entry& after) const {
  for (const Handler& handler : handlers_) handler(before, after);
}

}  // namespace berth::informers
