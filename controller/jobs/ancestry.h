#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "controller/jobs/namespace_policy.h"
#include "controller/queue_feed.h"

namespace berth::controller {

// Which queued job, if any, an object descends from by its controller references. It has a lock of its own, so the
// methods that say so may be called on any thread. The others belong to the I/O thread.
class Ancestry {
 public:
  enum class Role : std::uint8_t {
    // Berth queues this kind.
    Queued,
    // Another controller does.
    External,
    // Nobody does, but its owner may be queued.
    Link,
    // A link that keeps pods running. These are many, and of interest only while some operator's job is queued.
    PodKeeper,
  };

  enum class Standing : std::uint8_t { Free, Unseen, Waiting, Admitted };

  struct Lineage {
    bool has_queued_ancestor() const { return standing == Standing::Waiting || standing == Standing::Admitted; }

    Standing standing = Standing::Free;
    // The queued ancestor, or the owner that has not been seen.
    api::OwnerReference ancestor;
    // That is the object's own controller, and Berth starts it.
    bool is_queued_parent = false;
  };

  // `changed` hears the UID of each owner whose pods may now have another lineage.
  Ancestry(Runtime& runtime, QueueFeed& feed, NamespacePolicy& namespaces,
           std::function<void(const api::Name&)> changed);

  // Before the informers start. `review` hears of each object of the kind that may now have another lineage.
  template <typename T>
  void follow(informers::Informer<T> informer, const api::Kind& kind, Role role,
              std::function<void(const api::ObjectKey&)> review = {});

  // On any thread. The ancestor is the nearest that has a Workload, or else the topmost that is queued.
  Lineage trace(const api::ObjectMeta& meta) const;
  // On any thread. Whether it descends from a queued job, or its controller is of a kind that may be queued.
  bool belongs_to_job(const api::ObjectMeta& meta) const;
  // On any thread. Empty unless its controller is of a kind that may be queued. An external kind has no plural.
  std::optional<api::ObjectRef> job_controlling(const api::ObjectMeta& meta) const;
  // On any thread. An object of this kind is being made, so the kind is listed now if it is of interest and has not
  // been.
  // Returns what its last list came to.
  informers::Availability note_arrival(const api::OwnerReference& kind, bool names_a_queue) const;

 private:
  struct Followed {
    bool has_workloads() const { return role == Role::Queued || role == Role::External; }

    api::Kind kind;
    Role role;
    std::function<void()> expect;
    std::function<void(const api::ObjectKey&)> review;
    informers::Availability availability = informers::Availability::Unlisted;
    // The owners that were asked for before the kind's first list.
    mutable std::unordered_set<api::Name> awaited;
  };

  struct Member {
    bool is_operators_job() const;

    std::shared_ptr<const api::ObjectMeta> meta;
    const Followed* kind = nullptr;
    bool is_queued = false;
  };

  struct Workloads {
    std::int32_t owned = 0;
    std::int32_t admitted = 0;
  };

  const Followed* kind_of(const api::OwnerReference& owner) const;
  void expect(const Followed& kind) const;
  bool is_worth_awaiting(const Followed& kind, const api::OwnerReference& owner) const;

  void note_availability(Followed& kind, informers::Availability availability);
  void note(const Followed& kind, std::shared_ptr<const api::ObjectMeta> meta, bool exempt);
  void forget(const api::ObjectMeta& meta);
  void link(const api::ObjectMeta& child, bool linked);
  void count(const api::Workload& workload, std::int32_t change);
  void review_namespace(const api::Name& ns);
  void review_family(const api::Name& uid, int depth = 0);

  Runtime& runtime_;
  NamespacePolicy& namespaces_;
  std::function<void(const api::Name&)> changed_;
  std::deque<Followed> kinds_;
  std::unordered_map<api::Name, std::unordered_set<api::Name>> children_;
  // The I/O thread takes it to change what follows, or a Followed. Any other takes it to read them.
  mutable std::mutex mutex_;
  std::unordered_map<api::Name, Member> members_;
  // By the UID of their controller.
  std::unordered_map<api::Name, Workloads> workloads_;
  std::ptrdiff_t operators_jobs_ = 0;
};

template <typename T>
void Ancestry::follow(informers::Informer<T> informer, const api::Kind& kind, Role role,
                      std::function<void(const api::ObjectKey&)> review) {
  Followed& followed = kinds_.emplace_back(kind, role, [informer]() mutable { informer.expect(); }, std::move(review));
  informer.on_availability([this, &followed, informer] { note_availability(followed, informer.availability()); });
  informer.on_change([this, &followed](const auto& before, const auto& after) {
    after ? note(followed, {after, &after->meta}, after->exempt) : forget(before->meta);
  });
}

}  // namespace berth::controller
