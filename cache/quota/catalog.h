#pragma once

#include <memory>
#include <set>
#include <unordered_map>
#include <vector>

#include "api/kueue/pod_template.h"
#include "api/kueue/provisioning.h"
#include "cache/quota/device_charges.h"
#include "cache/watched_kinds.h"

namespace berth::cache {

template <typename Object>
using Ptr = std::shared_ptr<const Object>;

// The latest version of each object of one kind.
template <typename Object>
class Table {
 public:
  // Null for an unknown key. The pointer is valid until the table changes.
  const Object* find(const api::ObjectKey& key) const {
    const auto found = objects_.find(key);
    return found == objects_.end() ? nullptr : found->second.get();
  }
  const Object* named(const Name& name) const { return find({.name = name}); }

  // A null `after` deletes.
  void update(const Ptr<Object>& before, const Ptr<Object>& after) {
    if (after) {
      objects_[after->meta.key] = after;
    } else {
      objects_.erase(before->meta.key);
    }
  }

  bool empty() const { return objects_.empty(); }
  // Iterates over (key, object) pairs, in no particular order.
  auto begin() const { return objects_.begin(); }
  auto end() const { return objects_.end(); }

 private:
  std::unordered_map<api::ObjectKey, Ptr<Object>> objects_;
};

// The objects that say how Workloads are to be treated.
struct QueueCatalog {
  template <typename Object>
  void update(const Ptr<Object>& before, const Ptr<Object>& after) {
    std::get<Table<Object>&>(std::tie(flavors, cluster_queues, local_queues, cohorts, checks, topologies,
                                      workload_priority_classes, priority_classes, runtime_classes, namespaces,
                                      autoscaler_statuses, node_pools, reservations, provisioning_configs,
                                      claim_templates))
        .update(before, after);
  }
  void update(const Ptr<api::LimitRange>& before, const Ptr<api::LimitRange>& after);

  // The labels of a namespace that has not been seen yet are those that its name implies.
  bool namespace_matches(const api::LabelSelector& selector, const Name& ns) const;
  api::LimitRanges limit_ranges_in(const Name& ns) const;
  // The class that the template names, or else the lowest of those marked `globalDefault`. Null if there is none.
  const api::PriorityClass* priority_class_of(const api::PodTemplate& pod) const;
  // The pod's `resourceClaims`, each with the spec of its template if that exists.
  std::vector<api::PodResourceClaim> claims_to_come(const api::Pod& pod, const Name& ns) const;
  // Null unless the flavor names a Topology that exists.
  const api::Topology* topology_of(const Name& flavor) const;
  bool has_topology(const api::ClusterQueue& queue) const;
  // Whether the check orders nodes for such pods. It is taken to while its config is missing.
  bool provisions(const Name& check, const api::PodTemplate& pod) const;
  // The flavors whose annotation says so, and those without one whose nodes an autoscaler of this cluster could add.
  std::set<Name> find_autoscaled_flavors() const;

  Name scheduler_name;
  // Whether a job that names no WorkloadPriorityClass gets the one called `default`, if that exists.
  bool has_priority_defaulting = true;
  Table<api::ResourceFlavor> flavors;
  Table<api::ClusterQueue> cluster_queues;
  Table<api::LocalQueue> local_queues;
  Table<api::Cohort> cohorts;
  Table<api::AdmissionCheck> checks;
  Table<api::Topology> topologies;
  Table<api::WorkloadPriorityClass> workload_priority_classes;
  Table<api::PriorityClass> priority_classes;
  Table<api::RuntimeClass> runtime_classes;
  Table<api::Namespace> namespaces;
  Table<api::ClusterAutoscalerStatus> autoscaler_statuses;
  Table<api::NodePool> node_pools;
  Table<api::Reservation> reservations;
  Table<api::ProvisioningRequestConfig> provisioning_configs;
  Table<api::ResourceClaimTemplate> claim_templates;
  DeviceCharges device_charges;
  // The last result of `find_autoscaled_flavors`, which QueueState keeps current.
  std::set<Name> autoscaled_flavors;
  // By namespace, in the order of their names.
  std::unordered_map<Name, std::vector<Ptr<api::LimitRange>>> limit_ranges;
};

// The one label that every namespace has.
api::Labels implied_labels(const Name& ns);

}  // namespace berth::cache
