#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "controller/framework/queue_event_handlers.h"
#include "controller/jobs/namespace_policy.h"
#include "lifecycle/job/counting.h"

namespace berth::controller {

// Which queued job, if any, an object descends from by its controller references. A reference counts only if the
// owner's operator makes objects of that kind. The graph has a lock of its own, so the methods that say so may be
// called on any thread. The others belong to the I/O thread.
class OwnerGraph {
 public:
  enum class KindRole : std::uint8_t {
    // Berth queues this kind.
    Queued,
    // Another controller does.
    External,
    // Nobody does, but its owner may be queued.
    Link,
    // A link that keeps pods running. These are many, and of interest only while some operator's job is queued.
    PodKeeper,
  };

  enum class AncestorState : std::uint8_t { Free, Unseen, Waiting, Admitted };

  struct QueuedAncestor {
    bool has_queued_ancestor() const { return state == AncestorState::Waiting || state == AncestorState::Admitted; }

    AncestorState state = AncestorState::Free;
    // The queued ancestor, or the owner that has not been seen.
    api::OwnerReference reference;
    // The ancestor is the object's own controller, and Berth starts that job.
    bool is_queued_parent = false;
    // The ancestor's, if it has one.
    Name workload{};
    // The object is a pod of the admitted ancestor's `early_pod_set`.
    bool is_early = false;
    // Free, although its controller is a job: no Workload of that job, or of one above it, would count the object.
    bool is_uncounted = false;
    // For one that is uncounted: the queue of the nearest of those jobs that has one.
    Name inherited_queue{};
  };

  // `changed` hears the UID of each owner whose pods may now have another queued ancestor.
  OwnerGraph(ControllerContext& ctx, QueueEventHandlers& handlers, NamespacePolicy& namespaces,
             std::function<void(const Name&)> changed);

  // Call before the informers start. `enqueue` hears of each object of the kind that may now have another queued
  // ancestor, and of each that `leaves_children` or is sized by them when one of those changes.
  template <typename T>
  void follow(informers::Informer<T> informer, const api::Kind& kind, KindRole role,
              std::function<void(const api::ObjectKey&)> enqueue = {});

  // On any thread. The ancestor is the nearest that has a Workload, or else the topmost that is queued.
  QueuedAncestor trace(const api::ObjectMeta& meta, std::string_view kind = api::Pod::kind.name) const;
  // On any thread. The same, but a job is uncounted too if it and its siblings outgrow the ancestor's Workload, or if
  // it cleans up after a deleted job and no admission is left to run it under.
  QueuedAncestor trace(const api::Job& job) const;
  // On any thread. Whether it descends from a queued job, or its controller is a job that may be queued for it.
  bool belongs_to_job(const api::ObjectMeta& meta, std::string_view kind = api::Pod::kind.name) const;
  // On any thread. Empty unless its controller is of a kind that may be queued. An external kind has no plural.
  std::optional<api::ObjectRef> job_controlling(const api::ObjectMeta& meta) const;
  // On any thread. An object of this kind is being made, so the kind is listed now if it is of interest and has not
  // been. Returns what its last list came to.
  informers::Availability note_arrival(const api::OwnerReference& kind, bool names_a_queue) const;

  // Null unless its kind is followed as a job. Valid until the next change to the store.
  const api::Job* find_job(const Name& uid) const;
  bool has_running_child(const Name& uid) const;
  // By pod set. Empty unless the job is elastic, and sized by its children.
  NameMap<std::int32_t> sizes_of_children(const api::Job& job) const;

 private:
  struct Followed {
    bool has_workloads() const { return role == KindRole::Queued || role == KindRole::External; }
    bool makes(std::string_view child_kind) const;

    api::Kind kind;
    KindRole role;
    std::function<void()> expect;
    std::function<void(const api::ObjectKey&)> enqueue;
    std::optional<std::vector<std::string_view>> child_kinds;
    informers::Availability availability = informers::Availability::Unlisted;
    // The owners that were asked for before the kind's first list.
    mutable std::unordered_set<Name> awaited;
  };

  struct Vertex {
    bool is_operators_job() const;

    std::shared_ptr<const api::ObjectMeta> meta;
    const Followed* kind = nullptr;
    // The object that holds `meta`, if its kind is followed as a job.
    const api::Job* job = nullptr;
    bool is_queued = false;
  };

  struct Children {
    std::unordered_set<Name> uids;
    // The sum of the children that are jobs.
    lifecycle::Footprint footprint;
  };

  struct Workloads {
    std::int32_t owned = 0;
    std::int32_t admitted = 0;
    // How many of the admitted are being evicted.
    std::int32_t evicted = 0;
    // The gang of the admitted Workload, or else of the Workload that was last seen.
    Name name;
    // The size of the Workload that was last admitted. Empty for a kind that makes only pods.
    lifecycle::Footprint footprint;
  };

  const Followed* kind_of(const api::OwnerReference& owner) const;
  void expect(const Followed& kind) const;
  bool is_worth_awaiting(const Followed& kind, const api::OwnerReference& owner) const;
  bool is_of_another_version(const Followed& kind, const api::OwnerReference& owner) const;
  QueuedAncestor uncounted_under(const api::OwnerReference& owner) const;
  bool is_counted(const api::Job& child, const lifecycle::Footprint& workload) const;

  void note_availability(Followed& kind, informers::Availability availability);
  void note(const Followed& kind, std::shared_ptr<const api::ObjectMeta> meta, const api::Job* job);
  void forget(const api::ObjectMeta& meta);
  void link(const Vertex& child, bool linked);
  void enqueue_parent(const api::ObjectMeta& child);
  void count(const api::Workload& workload, std::int32_t change);
  void enqueue_namespace(const Name& ns);
  void enqueue_descendants(const Name& uid, int depth = 0);

  ControllerContext& ctx_;
  NamespacePolicy& namespaces_;
  std::function<void(const Name&)> changed_;
  std::deque<Followed> kinds_;
  // The I/O thread locks to change the members below, or a Followed. Any other thread locks to read them.
  mutable std::mutex mutex_;
  std::unordered_map<Name, Vertex> members_;
  // Both maps are keyed by the UID of the controller.
  std::unordered_map<Name, Children> children_;
  std::unordered_map<Name, Workloads> workloads_;
  std::ptrdiff_t operators_jobs_ = 0;
};

template <typename T>
void OwnerGraph::follow(informers::Informer<T> informer, const api::Kind& kind, KindRole role,
                        std::function<void(const api::ObjectKey&)> enqueue) {
  Followed& followed = kinds_.emplace_back(
      kind, role, [informer]() mutable { informer.expect(); }, std::move(enqueue), lifecycle::child_kinds_of(kind));
  informer.on_availability([this, &followed, informer] { note_availability(followed, informer.availability()); });
  informer.on_change([this, &followed](const auto& before, const auto& after) {
    if (!after) return forget(before->meta);
    const api::Job* job = nullptr;
    if constexpr (std::is_same_v<T, api::Job>) job = after.get();
    note(followed, {after, &after->meta}, job);
  });
}

}  // namespace berth::controller
