#pragma once

#include <memory>
#include <mutex>
#include <unordered_set>

#include "controller/queue_feed.h"

namespace berth::controller {

// What the webhooks need to know of a namespace. The I/O thread publishes snapshots, so that they never wait for the
// Context's lock.
class NamespacePolicy {
 public:
  struct Terms {
    // Whether jobs in it are queued at all.
    bool managed = false;
    bool has_default_queue = false;
  };

  NamespacePolicy(Runtime& runtime, QueueFeed& feed);

  // On any thread.
  Terms terms_of(const api::Name& ns) const;
  // Makes every change so far visible now, and not only at the loop's next turn.
  void publish();

 private:
  struct Snapshot {
    // Those that the selector judges otherwise by their labels than by their name alone.
    std::unordered_set<api::Name> exceptions;
    std::unordered_set<api::Name> with_default_queue;
  };

  bool is_managed_by_name(const api::Name& ns) const;
  void set(std::unordered_set<api::Name>& names, const api::Name& ns, bool member);

  Runtime& runtime_;
  Snapshot latest_;
  bool unpublished_ = false;
  mutable std::mutex mutex_;
  std::shared_ptr<const Snapshot> published_ = std::make_shared<const Snapshot>();
};

inline const api::Name default_queue_name = "default";

}  // namespace berth::controller
