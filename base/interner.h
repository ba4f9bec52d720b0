#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>

namespace berth {

// Lets equal values share one copy, which is freed with its last user. Thread-safe.
template <typename Value>
class Interner {
 public:
  using Ptr = std::shared_ptr<const Value>;

  // The copy in use that has this hash, provided that it `will_do`, or else the result of `make`.
  Ptr get(std::size_t hash, const auto& will_do, const auto& make) {
    const std::scoped_lock hold(mutex_);
    if (by_hash_.size() >= sweep_at_) {
      std::erase_if(by_hash_, [](const auto& entry) { return entry.second.expired(); });
      sweep_at_ = (2 * by_hash_.size()) + 64;
    }
    std::weak_ptr<const Value>& slot = by_hash_[hash];
    Ptr shared = slot.lock();
    if (!shared || !will_do(*shared)) slot = shared = std::make_shared<const Value>(make());
    return shared;
  }

  Ptr get(std::size_t hash, Value value) {
    return get(hash, [&](const Value& known) { return known == value; }, [&] { return std::move(value); });
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::size_t, std::weak_ptr<const Value>> by_hash_;
  std::size_t sweep_at_ = 0;
};

}  // namespace berth
