#include "controller/metrics/gauges.h"

#include <algorithm>
#include <limits>
#include <set>
#include <unordered_set>

#include "cache/quota/quota_tree.h"
#include "controller/metrics/kueue.h"
#include "controller/metrics/own.h"
#include "controller/metrics/queue_counters.h"
#include "lifecycle/queue/queue_status.h"
#include "scheduler/framework/decisions.h"

namespace berth::controller::metrics {
namespace {

namespace waiting_reason = scheduler::waiting_reason;
using cache::in_whole_units;
using cache::QueueCounts;
using cache::QuotaNode;

const Name active = "active";
const Name inadmissible_status = "inadmissible";

// What the Context's own tally of a queue does not say.
struct Backlog {
  // The pending Workloads that are not set aside until something changes.
  std::int32_t in_line = 0;
  std::int32_t finished = 0;
  NameMap<api::Total> demand;
};

double share_in(const QuotaNode& node) {
  const cache::Share share = cache::share_of(node);
  return share.boundless ? std::numeric_limits<double>::quiet_NaN() : share.value;
}

double limit_in_whole_units(const Name& resource, std::optional<api::Amount> limit) {
  return limit ? in_whole_units(resource, *limit) : std::numeric_limits<double>::infinity();
}

double total_in(const QueueCounts::Totals& totals, const api::FlavorResource& key) {
  const auto found = totals.find(key);
  return found == totals.end() ? 0 : in_whole_units(key.resource, found->second);
}

Name parent_of(const QuotaNode& node) { return node.parent == nullptr ? Name() : node.parent->name; }

class Reader {
 public:
  Reader(const cache::QueueState& queues, const config::Configuration& config, SeriesSet& series_set)
      : queues_(queues), catalog_(queues.catalog()), config_(config), series_set_(series_set) {}

  void count(const api::Workload& workload) {
    if (workload.status.is_finished()) return count_finished(workload);
    if (workload.status.reservation() != nullptr) return;
    const cache::WorkloadInfo* entry = queues_.find(workload.meta.key);
    if (entry != nullptr && entry->accounting.phase == cache::Accounting::Phase::Pending) count_pending(*entry);
  }

  void read_all() {
    std::unordered_set<const QuotaNode*> roots;
    for (const auto& [key, queue] : catalog_.cluster_queues) {
      read(*queue);
      roots.insert(queues_.quota().current().root_of(key.name));
    }
    for (const auto& [key, queue] : catalog_.local_queues) {
      if (is_exposed(*queue, config_.metrics)) read(*queue);
    }
    for (const auto& [key, cohort] : catalog_.cohorts)
      roots.insert(&queues_.quota().current().cohort(key.name)->root());
    for (const QuotaNode* root : roots) {
      if (root->is_cohort && !root->cyclic) read_subtree(*root);
    }
  }

 private:
  void count_finished(const api::Workload& workload) {
    const api::LocalQueue* local = catalog_.local_queues.find(cache::local_queue_of(workload));
    if (local == nullptr) return;
    ++by_local_queue_[local->meta.key].finished;
    ++by_cluster_queue_[local->spec.cluster_queue].finished;
  }

  void count_pending(const cache::WorkloadInfo& entry) {
    Backlog& backlog = by_cluster_queue_[entry.accounting.cluster_queue];
    if (is_in_line(entry)) {
      ++backlog.in_line;
      ++by_local_queue_[entry.accounting.local_queue].in_line;
    }
    if (!config_.metrics.cluster_queue_resources || !entry.demand) return;
    const api::Workload& workload = *entry.workload;
    for (std::size_t i = 0; i < workload.pod_sets.size(); ++i) {
      for (const auto& [resource, amount] : entry.demand->per_pod[i]) {
        backlog.demand[resource] += api::Total{amount} * entry.asks_for(workload.pod_sets[i]);
      }
    }
  }

  // Kueue sets aside neither a preemptor nor any Workload of a StrictFIFO queue.
  bool is_in_line(const cache::WorkloadInfo& entry) const {
    if (!entry.accounting.queued) return false;
    return !entry.pending_reason || entry.nomination ||
           catalog_.cluster_queues.named(entry.accounting.cluster_queue)->spec.strict_fifo;
  }

  void read(const api::ClusterQueue& queue) {
    const Name& name = queue.meta.key.name;
    const QueueCounts& tally = queues_.quota().cluster_queue_counts(name);
    const Backlog& backlog = by_cluster_queue_[name];
    series_set_.set(kueue::pending.cluster, {name, active}, backlog.in_line);
    series_set_.set(kueue::pending.cluster, {name, inadmissible_status}, tally.pending - backlog.in_line);
    series_set_.set(kueue::reserving.cluster, {name}, tally.reserving);
    series_set_.set(kueue::admitted.cluster, {name}, tally.admitted);
    series_set_.set(kueue::finished.cluster, {name}, backlog.finished);
    series_set_.set(kueue::preemption_skips, {name}, 0);

    for (const char* each : {"pending", "active", "terminating"}) series_set_.set(kueue::queue_status, {name, each}, 0);
    const char* status = queues_.active_condition(name)->active ? "active" : "pending";
    series_set_.set(kueue::queue_status, {name, queue.meta.deleted ? "terminating" : status}, 1);

    const QuotaNode& node = *queues_.quota().current().queue(name);
    const Name root = node.root().is_cohort && !node.root().cyclic ? node.root().name : Name();
    series_set_.set(kueue::queue_info, {name, queue.spec.cohort, root}, 1);
    if (!config_.metrics.cluster_queue_resources) return;
    read_quota(queue, tally);
    for (const auto& [resource, total] : backlog.demand) {
      series_set_.set(kueue::queue_demand, {name, resource}, in_whole_units(resource, total));
    }
    if (config_.fair_sharing) series_set_.set(kueue::queue_share, {name, queue.spec.cohort}, share_in(node));
  }

  void read_quota(const api::ClusterQueue& queue, const QueueCounts& tally) {
    for (const api::ResourceGroup& group : queue.spec.groups) {
      for (const auto& [flavor, quotas] : group.flavors) {
        for (const api::QuotaLimits& quota : quotas) {
          const Name& resource = quota.resource;
          const LabelValues labels{queue.meta.key.name, queue.spec.cohort, flavor, resource};
          series_set_.set(kueue::nominal_quota, labels, in_whole_units(resource, quota.nominal));
          series_set_.set(kueue::borrowing_limit, labels, limit_in_whole_units(resource, quota.borrowing_limit));
          series_set_.set(kueue::lending_limit, labels, limit_in_whole_units(resource, quota.lending_limit));
          series_set_.set(kueue::queue_reservation, labels, total_in(tally.reservation, {flavor, resource}));
          series_set_.set(kueue::queue_usage, labels, total_in(tally.usage, {flavor, resource}));
          series_set_.set(kueue::queue_demand, {queue.meta.key.name, resource}, 0);
        }
      }
    }
  }

  void read(const api::LocalQueue& queue) {
    const auto& [ns, name] = queue.meta.key;
    const api::QueueStatus status = lifecycle::status_of(queue, queues_, config_, {});
    const Backlog& backlog = by_local_queue_[queue.meta.key];
    series_set_.set(kueue::pending.local, {name, ns, active}, backlog.in_line);
    series_set_.set(kueue::pending.local, {name, ns, inadmissible_status}, status.pending - backlog.in_line);
    series_set_.set(kueue::reserving.local, {name, ns}, status.reserving);
    series_set_.set(kueue::admitted.local, {name, ns}, status.admitted);
    series_set_.set(kueue::finished.local, {name, ns}, backlog.finished);

    for (const char* each : {"True", "False", "Unknown"}) series_set_.set(kueue::local_status, {name, ns, each}, 0);
    series_set_.set(kueue::local_status, {name, ns, to_string(status.conditions.find(api::condition::active)->status)},
                    1);

    read_rows(kueue::local_reservation, queue.meta.key, status.reservation);
    read_rows(kueue::local_usage, queue.meta.key, status.usage);
    if (config_.admission_fair_sharing) {
      series_set_.set(kueue::past_usage, {name, ns, queue.spec.cluster_queue},
                      queues_.fair_sharing().past_usage(queue.meta.key));
    }
  }

  void read_rows(const Metric& metric, const api::ObjectKey& queue, const std::vector<api::FlavorUsage>& flavors) {
    for (const auto& [flavor, rows] : flavors) {
      for (const api::ResourceUsage& row : rows) {
        series_set_.set(metric, {queue.name, queue.ns, flavor, row.resource}, in_whole_units(row.resource, row.total));
      }
    }
  }

  // Returns the admitted Workloads and the reservations below the node. As in Kueue, amounts of zero are left out.
  QueueCounts read_subtree(const QuotaNode& node) {
    if (!node.is_cohort) return queues_.quota().cluster_queue_counts(node.name);
    QueueCounts sum;
    for (const QuotaNode* child : node.children) {
      const QueueCounts part = read_subtree(*child);
      sum.admitted += part.admitted;
      for (const auto& [key, total] : part.reservation) sum.reservation[key] += total;
    }
    series_set_.set(kueue::cohort_info, {node.name, parent_of(node), node.root().name}, 1);
    series_set_.set(kueue::cohort_admitted, {node.name}, sum.admitted);
    if (config_.fair_sharing) series_set_.set(kueue::cohort_share, {node.name}, share_in(node));
    const auto read_amount = [&](const Metric& metric, const api::FlavorResource& key, api::Total total) {
      if (total > 0)
        series_set_.set(metric, {node.name, key.flavor, key.resource}, in_whole_units(key.resource, total));
    };
    for (const auto& [key, account] : node.accounts) read_amount(kueue::cohort_quota, key, account.subtree);
    for (const auto& [key, total] : sum.reservation) read_amount(kueue::cohort_reservation, key, total);
    return sum;
  }

  const cache::QueueState& queues_;
  const cache::QueueCatalog& catalog_;
  const config::Configuration& config_;
  SeriesSet& series_set_;
  std::unordered_map<Name, Backlog> by_cluster_queue_;
  std::unordered_map<api::ObjectKey, Backlog> by_local_queue_;
};

const Name gated = "SchedulingGated";
const Name untried = "Untried";
const std::array<Name, 4> stated_reasons{waiting_reason::unschedulable, waiting_reason::admission,
                                         waiting_reason::predecessor, waiting_reason::error};

// Others may write any reason into a pod's status.
const Name& reason_of(const api::Pod& pod) {
  if (pod.gated) return gated;
  return std::ranges::find(stated_reasons, pod.waiting_reason) == stated_reasons.end() ? untried : pod.waiting_reason;
}

// Sums are kept exact until the end, so that ten pods of 100m make 1.
struct Holding {
  void add(const cache::Gang& gang) {
    if (gang.lacks_room()) ++lacking;
    for (const cache::GangPodSet& set : gang.pod_sets) {
      if (set.placeholders.empty()) continue;
      places += set.placeholders.size();
      for (const auto& [resource, amount] : set.shape->requests) {
        resources[resource] += api::Total{amount} * set.placeholders.size();
      }
    }
  }

  std::int32_t lacking = 0;
  std::size_t places = 0;
  NameMap<api::Total> resources;
};

}  // namespace

void read_queues(const cache::QueueState& queues, std::span<const api::Workload* const> workloads,
                 const config::Configuration& config, SeriesSet& series_set) {
  Reader reader(queues, config, series_set);
  for (const api::Workload* workload : workloads) reader.count(*workload);
  reader.read_all();
}

void read_room(const cache::QueueState& queues, const cache::NodeState& nodes, const scheduler::HoldLedger& holds,
               SeriesSet& series_set) {
  std::unordered_map<Name, Holding> holdings;
  for (const auto& [key, gang] : nodes.gangs().all()) {
    const cache::WorkloadInfo* entry = gang.open && gang.placed ? queues.find(key) : nullptr;
    if (entry != nullptr) holdings[entry->accounting.cluster_queue].add(gang);
  }
  for (const auto& [key, queue] : queues.catalog().cluster_queues) {
    const Holding& holding = holdings[key.name];
    series_set.set(own::held_pods, {key.name}, static_cast<double>(holding.places));
    series_set.set(own::lacking_room, {key.name}, holding.lacking);
    for (const auto& [resource, total] : holding.resources) {
      series_set.set(own::held_resources, {key.name, resource}, cache::in_whole_units(resource, total));
    }
  }
  std::set<cache::NodeId> kept;
  for (const scheduler::Hold& hold : holds.all(scheduler::HoldKind::Starved)) {
    for (const cache::PodPlacement& nominee : hold.nominees) kept.insert(nominee.node);
  }
  series_set.set(own::kept_nodes, {}, static_cast<double>(kept.size()));
  for (const auto& [key, reservation] : queues.catalog().reservations) {
    const api::Reservation::Status& status = reservation->status;
    const api::Condition* state = status.conditions.find(api::condition::active);
    if (state != nullptr)
      series_set.set(own::reserved_nodes, {key.name, state->reason}, static_cast<double>(status.nodes.size()));
  }
}

void read_devices(cache::DeviceCache& devices, SeriesSet& series_set) {
  for (const cache::DeviceClassUsage& usage : devices.usage_by_class()) {
    const auto show = [&](const Name& state, std::int64_t count) {
      series_set.set(own::devices, {usage.device_class, state}, static_cast<double>(count));
    };
    show("allocated", usage.allocated);
    show("held", usage.held);
    show("free", usage.free);
    show("unavailable", usage.unavailable);
  }
}

void clear_pending_pods(SeriesSet& series_set) {
  for (const Name& reason : stated_reasons) series_set.set(own::pending_pods, {reason}, 0);
  for (const Name& reason : {gated, untried}) series_set.set(own::pending_pods, {reason}, 0);
}

void count_if_pending(const api::Pod& pod, const Name& scheduler_name, SeriesSet& series_set) {
  if (!pod.node_name.empty() || pod.scheduler_name != scheduler_name || pod.meta.deleted) return;
  series_set.add(own::pending_pods, {reason_of(pod)});
}

}  // namespace berth::controller::metrics
