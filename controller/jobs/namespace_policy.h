#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_set>
#include <vector>

#include "controller/framework/queue_event_handlers.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::controller {

// What the webhooks need to know of a namespace. The I/O thread publishes snapshots, so that they never wait for the
// Context's lock.
class NamespacePolicy {
 public:
  NamespacePolicy(ControllerContext& ctx, QueueEventHandlers& handlers);

  // On any thread.
  lifecycle::NamespaceSettings settings_of(const Name& ns) const;
  // Makes every change so far visible now, and not only at the loop's next turn.
  void publish();
  // The listener hears of each namespace whose settings or gap have changed, once that is visible.
  void on_change(std::function<void(const Name& ns)> listener) { listeners_.push_back(std::move(listener)); }

  // In alphabetical order.
  std::vector<Name> with_default_queue() const;
  // A gap is the time in which a namespace had a default queue that the webhooks' scope lacked, for want of a leader.
  // The gap ends about now.
  void note_gap(const Name& ns);
  bool was_made_in_a_gap(const api::ObjectMeta& meta) const;
  // Whether the object is younger than the default queue of its namespace.
  bool follows_default_queue(const api::ObjectMeta& meta) const;

 private:
  struct DefaultQueue {
    Time created;
    std::optional<Time> gap_end;
  };

  struct Published {
    // The namespaces that the selector judges otherwise by their labels than by their name alone.
    std::unordered_set<Name> exceptions;
    std::unordered_set<Name> with_default_queue;
  };

  bool is_managed_by_name(const Name& ns) const;
  void set(std::unordered_set<Name>& names, const Name& ns, bool member);
  void announce(const Name& ns);

  ControllerContext& ctx_;
  Published latest_;
  std::vector<Name> unpublished_;
  // By namespace.
  std::map<Name, DefaultQueue> default_queues_;
  std::vector<std::function<void(const Name&)>> listeners_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Published> published_ = std::make_shared<const Published>();
};

}  // namespace berth::controller
