#pragma once

#include <functional>
#include <memory>
#include <unordered_map>
#include <vector>

#include "api/meta.h"

namespace berth::informers {

// The objects of one kind, with their type erased. Controllers see it through Informer<T>.
class Store {
 public:
  struct Entry {
    std::shared_ptr<const void> object;
    // Points into `object`.
    const api::ObjectMeta* meta = nullptr;
  };
  using Entries = std::unordered_map<api::ObjectKey, Entry>;
  // An empty entry stands for "no such object".
  using Handler = std::function<void(const Entry& before, const Entry& after)>;

  void on_change(Handler handler) { handlers_.push_back(std::move(handler)); }
  const Entries& entries() const { return entries_; }
  const Entry* find(const api::ObjectKey& key) const;

  // Does nothing if that version is stored already. A new UID first erases the old object.
  void put(const Entry& entry);
  // For another reading of the stored version.
  void overwrite(const Entry& entry);
  void erase(const api::ObjectKey& key);
  // Erases what `listed` lacks, then puts each of its entries, in order.
  void replace(const std::vector<Entry>& listed);

 private:
  void notify(const Entry& before, const Entry& after) const;

  Entries entries_;
  std::vector<Handler> handlers_;
};

}  // namespace berth::informers
