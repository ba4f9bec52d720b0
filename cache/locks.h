#pragma once

// Berth has two locks, and this is their order: context, then cache. Clang checks it (-Wthread-safety).

#define CAPABILITY(kind) __attribute__((capability(kind)))
#define SCOPED_CAPABILITY __attribute__((scoped_lockable))
#define ACQUIRED_AFTER(...) __attribute__((acquired_after(__VA_ARGS__)))
#define ACQUIRE(...) __attribute__((acquire_capability(__VA_ARGS__)))
#define ACQUIRE_SHARED(...) __attribute__((acquire_shared_capability(__VA_ARGS__)))
#define REQUIRES_SHARED(...) __attribute__((requires_shared_capability(__VA_ARGS__)))
#define RELEASE(...) __attribute__((release_capability(__VA_ARGS__)))
#define EXCLUDES(...) __attribute__((locks_excluded(__VA_ARGS__)))

#include <mutex>
#include <shared_mutex>
#include <utility>

namespace berth::cache {

struct CAPABILITY("lock") LockRank {};
struct ContextRank {
  static inline LockRank lock;
};
struct CacheRank {
  static inline LockRank lock ACQUIRED_AFTER(ContextRank::lock);
};

// State that can be reached only through a view that holds its lock. The state has no method that locks, so code that
// is handed it cannot take the lock twice. No view outlives a callback or spans I/O.
template <typename State, typename Rank>
class Guarded {
 public:
  class SCOPED_CAPABILITY View {
   public:
    explicit View(const Guarded& guarded) ACQUIRE_SHARED(Rank::lock) : hold_(guarded.mutex_), state_(guarded.state_) {}
    ~View() RELEASE() {}  // NOLINT(modernize-use-equals-default): the attribute needs a body.

    const State& operator*() const { return state_; }
    const State* operator->() const { return &state_; }

   private:
    std::shared_lock<std::shared_mutex> hold_;
    const State& state_;
  };

  class SCOPED_CAPABILITY Editor {
   public:
    explicit Editor(Guarded& guarded) ACQUIRE(Rank::lock) : hold_(guarded.mutex_), state_(guarded.state_) {}
    ~Editor() RELEASE() {}  // NOLINT(modernize-use-equals-default): the attribute needs a body.

    State& operator*() const { return state_; }
    State* operator->() const { return &state_; }

   private:
    std::unique_lock<std::shared_mutex> hold_;
    State& state_;
  };

  Guarded() = default;
  template <typename... Arguments>
  explicit Guarded(std::in_place_t /*tag*/, Arguments&&... arguments) : state_(std::forward<Arguments>(arguments)...) {}

  // For a program that has only one thread, such as `simulate`.
  State& unguarded() { return state_; }

 private:
  mutable std::shared_mutex mutex_;
  State state_;
};

}  // namespace berth::cache
