#include "controller/jobs/namespace_policy.h"

#include <utility>

namespace berth::controller {

NamespacePolicy::NamespacePolicy(Runtime& runtime, QueueFeed& feed) : runtime_(runtime) {
  feed.namespaces.on_change([this](const auto& before, const auto& after) {
    const api::Name& ns = (after ? after : before)->meta.key.name;
    set(latest_.exceptions, ns,
        after && runtime_.config.managed_namespaces.matches(after->meta.labels) != is_managed_by_name(ns));
  });
  feed.local_queues.on_change([this](const auto& before, const auto& after) {
    const api::ObjectKey& key = (after ? after : before)->meta.key;
    if (key.name == default_queue_name) set(latest_.with_default_queue, key.ns, after != nullptr);
  });
}

NamespacePolicy::Terms NamespacePolicy::terms_of(const api::Name& ns) const {
  std::shared_ptr<const Snapshot> snapshot;
  {
    const std::scoped_lock hold(mutex_);
    snapshot = published_;
  }
  return {.managed = is_managed_by_name(ns) != snapshot->exceptions.contains(ns),
          .has_default_queue = snapshot->with_default_queue.contains(ns)};
}

void NamespacePolicy::publish() {
  if (!std::exchange(unpublished_, false)) return;
  auto snapshot = std::make_shared<const Snapshot>(latest_);
  const std::scoped_lock hold(mutex_);
  published_.swap(snapshot);
}

bool NamespacePolicy::is_managed_by_name(const api::Name& ns) const {
  return runtime_.config.managed_namespaces.matches(cache::implied_labels(ns));
}

// One copy serves all the changes of a list.
void NamespacePolicy::set(std::unordered_set<api::Name>& names, const api::Name& ns, bool member) {
  const bool changed = member ? names.insert(ns).second : names.erase(ns) > 0;
  if (changed && !std::exchange(unpublished_, true)) runtime_.loop.post([this] { publish(); });
}

}  // namespace berth::controller
