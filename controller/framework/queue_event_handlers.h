#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <functional>
#include <unordered_map>
#include <vector>

#include "base/time.h"
#include "controller/framework/controller_context.h"
#include "controller/framework/managed_fields.h"
#include "informers/informer.h"
#include "scheduler/scheduler.h"

namespace berth::controller {

// Tells when Workloads come and go so fast that a status which only informs would soon be out of date. The API server
// is then better spent on the writes that start work.
class Burst {
 public:
  // A burst lasts while there have been this many changes within the window, and no lull since.
  static constexpr std::size_t changes = 10;
  static constexpr std::chrono::seconds window{5};
  static constexpr std::chrono::seconds lull{2};

  void note_change(Instant now) {
    expiries_.at(oldest_) = now + window;
    oldest_ = (oldest_ + 1) % changes;
    end_ = std::min(expiries_.at(oldest_), now + lull);
  }

  // Unless there are more changes. In the past while there is no burst.
  Instant end() const { return end_; }

 private:
  std::array<Instant, changes> expiries_{};
  std::size_t oldest_ = 0;
  Instant end_;
};

// The order of the first lists. Workloads come after the devices and claim templates that their pods are planned by,
// and before Jobs, so that no Job is stopped for want of one not yet seen.
namespace stage {
inline constexpr int devices = 1;
inline constexpr int workloads = 2;
inline constexpr int jobs = 3;
// Listed only if some job needs them.
inline constexpr int runtimes = 4;
}  // namespace stage

// Keeps the Context in step with the API server, and each Workload's room in step with its quota.
// The handlers here run first, so a controller's own handlers find the Context up to date. I/O thread only, but for
// `context`.
class QueueEventHandlers {
 public:
  QueueEventHandlers(ControllerContext& ctx, scheduler::Scheduler& scheduler);

  cache::Context& context() { return scheduler_.context(); }
  scheduler::Scheduler& scheduler() { return scheduler_; }
  const Burst& burst() const { return burst_; }

  // Runs `change` under the lock, and follows it.
  void edit(const std::function<void(cache::QueueState&)>& change) EXCLUDES(cache::ContextRank::lock);
  // The same, and opens or closes the Workload's gang to match.
  void edit_workload(const api::ObjectKey& key, const std::function<void(cache::QueueState&)>& change)
      EXCLUDES(cache::ContextRank::lock, cache::CacheRank::lock);

  // Wakes the scheduler and tells the listeners, as the change calls for.
  void follow(const scheduler::Scheduler::Changed& changed);

  // Listeners are called with no lock held.
  void on_news(std::function<void(const cache::StaleStatuses&)> listener) { listeners_.push_back(std::move(listener)); }
  void announce(const cache::StaleStatuses& news) const;

  // The listener hears of each new priority class or flavor, which a job may have been waiting for.
  void on_class_or_flavor_added(const std::function<void()>& listener);

  // The Workload that its job is to go by: the stored one, unless the API server will not store its eviction or its
  // end. Valid until the next change. Null for null.
  const api::Workload* as_decided(const api::Workload* stored) const;
  // A null `decided` goes back to the stored one. Listeners hear of both, and must take no lock.
  void set_unstored(const api::Workload& stored, cache::Ptr<api::Workload> decided);
  void on_unstored(std::function<void(const api::Workload&)> listener) {
    unstored_listeners_.push_back(std::move(listener));
  }

  ManagedFieldsUpdater managed_fields;
  cache::QueueKinds::Tuple<informers::Informer> queue_kinds;
  informers::Informer<api::Namespace> namespaces;
  informers::Informer<api::ResourceFlavor>& flavors = informer<api::ResourceFlavor>();
  informers::Informer<api::ClusterQueue>& cluster_queues = informer<api::ClusterQueue>();
  informers::Informer<api::LocalQueue>& local_queues = informer<api::LocalQueue>();
  informers::Informer<api::Cohort>& cohorts = informer<api::Cohort>();
  informers::Informer<api::AdmissionCheck>& checks = informer<api::AdmissionCheck>();
  informers::Informer<api::Topology>& topologies = informer<api::Topology>();
  informers::Informer<api::WorkloadPriorityClass>& workload_priority_classes = informer<api::WorkloadPriorityClass>();
  informers::Informer<api::PriorityClass>& priority_classes = informer<api::PriorityClass>();
  informers::Informer<api::Reservation>& reservations = informer<api::Reservation>();
  informers::Informer<api::ProvisioningRequestConfig>& provisioning_configs =
      informer<api::ProvisioningRequestConfig>();
  informers::Informer<api::Workload> workloads;

 private:
  template <typename Object>
  informers::Informer<Object>& informer() {
    return std::get<informers::Informer<Object>>(queue_kinds);
  }

  ControllerContext& ctx_;
  scheduler::Scheduler& scheduler_;
  Burst burst_;
  std::vector<std::function<void(const cache::StaleStatuses&)>> listeners_;
  std::unordered_map<api::ObjectKey, cache::Ptr<api::Workload>> unstored_;
  std::vector<std::function<void(const api::Workload&)>> unstored_listeners_;
};

}  // namespace berth::controller
