#pragma once

// The objects that an administrator sets up.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/kueue/conditions.h"
#include "api/kueue/time_terms.h"
#include "api/meta.h"
#include "api/node_selection.h"
#include "api/resources.h"

namespace berth::api {

inline constexpr std::string_view kueue_version = "kueue.x-k8s.io/v1beta2";

// What quota is kept in.
struct FlavorResource {
  Name flavor;
  Name resource;

  auto operator<=>(const FlavorResource&) const = default;
};

struct ResourceFlavor {
  static constexpr Kind kind{kueue_version, "ResourceFlavor", "resourceflavors"};
  static ResourceFlavor decode(Json json);

  struct Spec {
    Labels node_labels;
    std::vector<Taint> node_taints;
    std::vector<Toleration> tolerations;
    Name topology;
    // The annotation `berth.dev/autoscaled`. If it is absent, QueueCatalog decides by the autoscalers that it sees.
    std::optional<bool> autoscaled;

    bool operator==(const Spec&) const = default;
  };

  ObjectMeta meta;
  Spec spec;
  // One sentence for each thing that the object asks for and Berth lacks.
  std::vector<std::string> unsupported;
};

struct QuotaLimits {
  Name resource;
  Amount nominal = 0;
  // An empty limit is no limit.
  std::optional<Amount> borrowing_limit;
  std::optional<Amount> lending_limit;

  bool operator==(const QuotaLimits&) const = default;
};

struct FlavorQuota {
  Name flavor;
  std::vector<QuotaLimits> resources;

  bool operator==(const FlavorQuota&) const = default;
};

// Resources that a pod set must get from one flavor, and the flavors to try, in order.
struct ResourceGroup {
  std::vector<Name> covered;
  std::vector<FlavorQuota> flavors;

  bool covers(const Name& resource) const;
  bool operator==(const ResourceGroup&) const = default;
};

enum class StopPolicy : std::uint8_t { None, Hold, HoldAndDrain };

// Which Workloads a ClusterQueue's own may evict.
struct PreemptionPolicy {
  enum class Victims : std::uint8_t { Never, LowerPriority, LowerOrNewerEqualPriority, Any };

  bool allows_any() const { return within_queue != Victims::Never || reclaim != Victims::Never; }
  bool operator==(const PreemptionPolicy&) const = default;

  Victims within_queue = Victims::Never;
  // Among those of the queues that borrow.
  Victims reclaim = Victims::Never;
  // Whether those of lower priority, and none above the threshold, may go for a Workload that itself borrows.
  bool while_borrowing = false;
  std::optional<std::int32_t> borrowing_threshold;
};

// When a later flavor beats an earlier one that would do.
struct Fungibility {
  bool avoid_borrowing = false;
  bool avoid_preemption = true;
  // Whether preempting is better than borrowing, where every flavor needs one of the two.
  bool prefer_preemption = false;

  bool operator==(const Fungibility&) const = default;
};

struct ResourceUsage {
  Name resource;
  Amount total = 0;
  Amount borrowed = 0;

  bool operator==(const ResourceUsage&) const = default;
};

struct FlavorUsage {
  Name flavor;
  std::vector<ResourceUsage> resources;

  bool operator==(const FlavorUsage&) const = default;
};

// A LocalQueue's decayed past usage.
struct Consumption {
  Quantities resources;
  Time updated{};

  bool operator==(const Consumption&) const = default;
};

// The status of a ClusterQueue, a LocalQueue or a Cohort.
struct QueueStatus {
  Conditions conditions;
  std::int32_t pending = 0;
  std::int32_t reserving = 0;
  std::int32_t admitted = 0;
  // The usage of the Workloads that hold quota, and of those among them that are admitted.
  std::vector<FlavorUsage> reservation;
  std::vector<FlavorUsage> usage;
  // These two fields are each set only while their kind of fair sharing is on.
  std::optional<std::int64_t> weighted_share;
  std::optional<Consumption> consumption;

  bool operator==(const QueueStatus&) const = default;
};

struct CheckRule {
  Name check;
  // Empty for all.
  std::vector<Name> flavors;

  bool applies_to(const Name& flavor) const;
  bool operator==(const CheckRule&) const = default;
};

struct ClusterQueue {
  static constexpr Kind kind{kueue_version, "ClusterQueue", "clusterqueues"};
  static ClusterQueue decode(Json json);

  struct Spec {
    Name cohort;
    std::vector<ResourceGroup> groups;
    // Also true of a `short-first` queue, which backfills.
    bool strict_fifo = false;
    // StrictFIFO, but a Workload that cannot delay the blocked head may pass it.
    bool backfill = false;
    // No namespace matches an absent one.
    std::optional<LabelSelector> namespace_selector;
    Fungibility fungibility;
    PreemptionPolicy preemption;
    // How long its Workloads are safe from preemption once they are admitted.
    Duration min_runtime{};
    QueueTerms terms;
    double weight = 1;
    // Whether its LocalQueues are served by their past usage.
    bool by_usage = false;
    std::vector<CheckRule> checks;
    StopPolicy stop_policy = StopPolicy::None;

    bool covers(const Name& resource) const;
    std::vector<Name> flavors() const;
    bool operator==(const Spec&) const = default;
  };

  ObjectMeta meta;
  Spec spec;
  QueueStatus status;
  std::vector<std::string> unsupported;
};

struct LocalQueue {
  static constexpr Kind kind{kueue_version, "LocalQueue", "localqueues"};
  static LocalQueue decode(Json json);

  struct Spec {
    Name cluster_queue;
    StopPolicy stop_policy = StopPolicy::None;
    double weight = 1;

    bool operator==(const Spec&) const = default;
  };

  ObjectMeta meta;
  Spec spec;
  QueueStatus status;
  std::vector<std::string> unsupported;
  // The annotation that RunTimes reads.
  std::string run_times;
};

struct Cohort {
  static constexpr Kind kind{kueue_version, "Cohort", "cohorts"};
  static Cohort decode(Json json);

  struct Spec {
    Name parent;
    std::vector<ResourceGroup> groups;
    double weight = 1;

    bool operator==(const Spec&) const = default;
  };

  ObjectMeta meta;
  Spec spec;
  QueueStatus status;
  std::vector<std::string> unsupported;
};

struct AdmissionCheck {
  static constexpr Kind kind{kueue_version, "AdmissionCheck", "admissionchecks"};
  static AdmissionCheck decode(Json json);

  struct Spec {
    // From its status: its controller is running.
    bool active = false;
    // The check orders nodes for the Workload.
    bool provisions = false;
    // Empty unless its parameters refer to a ProvisioningRequestConfig.
    Name provisioning_config;

    bool operator==(const Spec&) const = default;
  };

  ObjectMeta meta;
  Spec spec;
  std::vector<std::string> unsupported;
  Conditions conditions;
};

struct Topology {
  static constexpr Kind kind{kueue_version, "Topology", "topologies"};
  static Topology decode(Json json);

  struct Spec {
    std::vector<Name> levels;

    bool operator==(const Spec&) const = default;
  };

  ObjectMeta meta;
  Spec spec;
  std::vector<std::string> unsupported;
};

struct WorkloadPriorityClass {
  static constexpr Kind kind{kueue_version, "WorkloadPriorityClass", "workloadpriorityclasses"};
  static WorkloadPriorityClass decode(Json json);

  ObjectMeta meta;
  std::int32_t value = 0;
};

}  // namespace berth::api

template <>
struct std::hash<berth::api::FlavorResource> {
  std::size_t operator()(const berth::api::FlavorResource& key) const noexcept {
    return berth::mix_hash(key.flavor.hash(), key.resource.hash());
  }
};
