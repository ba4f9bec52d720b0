#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/cluster_reader.h"
#include "api/kinds/job.h"
#include "api/kueue/gated_pod.h"
#include "config/load.h"
#include "scheduler/snapshot.h"

namespace berth::inspect {

// What the reader of a report should know of how it was made.
struct Caveats {
  // The resources that RBAC does not let the user list across the cluster.
  std::vector<std::string> missing;
  std::vector<std::string> notes;
  // Why the daemon did not answer instead. Empty if it was not asked.
  std::string without_daemon{};
};

// All that the daemon decides on, or as much of it as the user may list, as it was at one moment.
struct ClusterSnapshot {
  enum class ListAccess : std::uint8_t {
    // Only the Workloads of one namespace, if any, or not all the objects that quota rests on.
    Namespace,
    // All quota, and all its use.
    Quota,
    // The nodes and their pods as well, so the daemon's decisions can be made again.
    Nodes,
  };

  void add(cache::Ptr<api::Workload> workload) { workloads.push_back(std::move(workload)); }
  void add(api::PodPtr pod) { pods.push_back(std::move(pod)); }
  void add(cache::Ptr<api::Job> job) { jobs.push_back(std::move(job)); }
  void add(cache::Ptr<api::GatedPod> pod) { gated_pods.push_back(std::move(pod)); }
  template <typename Object>
  void add(cache::Ptr<Object> object) {
    has_device_classes |= std::is_same_v<Object, api::DeviceClass>;
    if constexpr (std::is_same_v<Object, api::AdmissionCheck>) has_provisioning_checks |= object->spec.provisions;
    others.emplace_back([object = std::move(object)](scheduler::Snapshot& snapshot) { snapshot.add(object); });
  }

  bool lacks(const api::Kind& kind) const;
  // A class that the user may not list is not known to be missing.
  bool knows_priority_classes() const {
    return !lacks(api::PriorityClass::kind) && !lacks(api::WorkloadPriorityClass::kind);
  }
  bool knows_workloads_in(const Name& ns) const {
    return may_list_workloads && (workloads_only_in.empty() || workloads_only_in == ns);
  }
  // Whether nothing is missing that a verdict on this Workload rests on.
  bool can_judge(const api::Workload& workload) const;
  // The pods that wait for Berth are in the scheduling queue of the result.
  std::unique_ptr<scheduler::Snapshot> snapshot() const;
  // Without Workloads and pods.
  std::unique_ptr<scheduler::Snapshot> empty_snapshot() const;
  // The quota of `snapshot` if every Workload is known. Otherwise `spare`, charged as the ClusterQueues' status says.
  const cache::QuotaTree& quota_of(const scheduler::Snapshot& snapshot, cache::QuotaTree& spare) const;

  config::Configuration config;
  Time now;
  ListAccess access = ListAccess::Nodes;
  // Empty if the Workloads of all namespaces are known.
  Name workloads_only_in;
  // False if not even those of one namespace are known.
  bool may_list_workloads = true;
  bool has_device_classes = false;
  bool has_provisioning_checks = false;
  Caveats caveats;
  std::vector<cache::Ptr<api::Workload>> workloads;
  std::vector<api::PodPtr> pods;
  std::vector<std::function<void(scheduler::Snapshot&)>> others;
  // For finding the jobs that have no Workload. Those that have one may be left out.
  std::vector<cache::Ptr<api::Job>> jobs;
  std::vector<cache::Ptr<api::GatedPod>> gated_pods;
  // By Workload. Only the daemon has any.
  std::vector<std::pair<api::ObjectKey, cache::PreviewPtr>> previews;
};

// The Configuration in that ConfigMap. The error says why it cannot be read or loaded.
std::expected<config::Loaded, std::string> read_config_map(const api::ClusterReader& reader, const api::ObjectKey& key);

// `file`, unless that is empty; else the daemon's ConfigMap; else the defaults, with a note.
config::Configuration find_configuration(const api::ClusterReader& reader, const std::string& file, Caveats& caveats);

// What may not be listed across the cluster is listed in `ns`, if that is allowed.
ClusterSnapshot read_cluster(const api::ClusterReader& reader, const std::string& config_file, const Name& ns,
                             Time now);

// The second half of `read_cluster`, for a snapshot that has its Configuration. `see`, if given, gets each object too.
using SeeObject = std::function<void(const api::Kind&, Json)>;
void read_objects(const api::ClusterReader& reader, const Name& ns, ClusterSnapshot& cluster,
                  const SeeObject& see = {});

}  // namespace berth::inspect
