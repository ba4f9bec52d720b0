#include "controller/jobs/namespace_policy.h"

#include <chrono>
#include <utility>

namespace berth::controller {
namespace {

// Covers the write of the webhooks' scope, and clocks that differ.
constexpr Duration time_to_close_a_gap = std::chrono::minutes{1};

}  // namespace

NamespacePolicy::NamespacePolicy(ControllerContext& ctx, QueueEventHandlers& handlers) : ctx_(ctx) {
  handlers.namespaces.on_change([this](const auto& before, const auto& after) {
    const Name& ns = (after ? after : before)->meta.key.name;
    set(latest_.exceptions, ns,
        after && ctx_.config.managed_namespaces.matches(after->meta.labels) != is_managed_by_name(ns));
  });
  handlers.local_queues.on_change([this](const auto& before, const auto& after) {
    const api::ObjectKey& key = (after ? after : before)->meta.key;
    if (key.name != lifecycle::default_queue_name || (before && after)) return;
    if (after) default_queues_[key.ns] = {.created = after->meta.created};
    if (before) default_queues_.erase(key.ns);
    set(latest_.with_default_queue, key.ns, after != nullptr);
  });
}

lifecycle::NamespaceSettings NamespacePolicy::settings_of(const Name& ns) const {
  std::shared_ptr<const Published> snapshot;
  {
    const std::scoped_lock hold(mutex_);
    snapshot = published_;
  }
  return {.managed = is_managed_by_name(ns) != snapshot->exceptions.contains(ns),
          .has_default_queue = snapshot->with_default_queue.contains(ns)};
}

void NamespacePolicy::publish() {
  if (unpublished_.empty()) return;
  auto snapshot = std::make_shared<const Published>(latest_);
  {
    const std::scoped_lock hold(mutex_);
    published_.swap(snapshot);
  }
  for (const Name& ns : std::exchange(unpublished_, {})) {
    for (const auto& listener : listeners_) listener(ns);
  }
}

std::vector<Name> NamespacePolicy::with_default_queue() const {
  std::vector<Name> names;
  for (const auto& [ns, queue] : default_queues_) names.push_back(ns);
  return names;
}

void NamespacePolicy::note_gap(const Name& ns) {
  if (!settings_of(ns).managed) return;
  default_queues_.at(ns).gap_end = ctx_.loop.wall_time() + time_to_close_a_gap;
  announce(ns);
}

bool NamespacePolicy::was_made_in_a_gap(const api::ObjectMeta& meta) const {
  const auto found = default_queues_.find(meta.key.ns);
  if (found == default_queues_.end()) return false;
  const auto& [created, gap_end] = found->second;
  return gap_end && created <= meta.created && meta.created <= *gap_end;
}

// Creation times are whole seconds. With a leader at work, an unlabelled job of the queue's own second came first.
bool NamespacePolicy::follows_default_queue(const api::ObjectMeta& meta) const {
  const auto found = default_queues_.find(meta.key.ns);
  return found != default_queues_.end() && (found->second.created < meta.created || was_made_in_a_gap(meta));
}

bool NamespacePolicy::is_managed_by_name(const Name& ns) const {
  return ctx_.config.managed_namespaces.matches(cache::implied_labels(ns));
}

void NamespacePolicy::set(std::unordered_set<Name>& names, const Name& ns, bool member) {
  if (member ? names.insert(ns).second : names.erase(ns) > 0) announce(ns);
}

// One copy serves all the changes of a list.
void NamespacePolicy::announce(const Name& ns) {
  if (unpublished_.empty()) ctx_.loop.post([this] { publish(); });
  unpublished_.push_back(ns);
}

}  // namespace berth::controller
