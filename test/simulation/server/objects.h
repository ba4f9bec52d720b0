#pragma once

// The stored objects, as the stand-ins and the checks see them. They are read apart from Berth's own types, so that a
// mistake there is not repeated here.

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "test/simulation/server/amounts.h"

namespace berth::simulation {

using Strings = std::map<std::string, std::string, std::less<>>;

inline constexpr std::array<std::string_view, 2> namespaces{"east", "west"};

inline constexpr std::string_view queue_label = "kueue.x-k8s.io/queue-name";
inline constexpr std::string_view group_label = "kueue.x-k8s.io/pod-group-name";
inline constexpr std::string_view job_label = "batch.kubernetes.io/job-name";
// On the pods of a service, which are kept running as a Deployment's are.
inline constexpr std::string_view service_label = "app";
// On a namespace in which a policy refuses the pods of Jobs.
inline constexpr std::string_view policy_label = "refuses-pods";

// On a node whose GPUs are devices: how many its ResourceSlice has.
inline constexpr std::string_view devices_label = "devices";
// A ResourceClaimTemplate is named by this and the number of its GPUs.
inline constexpr std::string_view template_prefix = "gpus-";
inline constexpr std::string_view claim_finalizer = "resource.kubernetes.io/delete-protection";

struct Key {
  // Such as `pods`.
  std::string resource;
  std::string ns;
  std::string name;

  std::string string() const;
};

struct Object {
  virtual ~Object() = default;

  std::string label(std::string_view name) const;
  bool is_owned_by(const Object& owner) const;
  bool has_finalizer(std::string_view name) const;
  // Its state in a few words.
  virtual std::string summary() const { return {}; }

  Key key;
  std::string uid;
  bool deleted = false;
  Strings labels;
  // UIDs.
  std::vector<std::string> owners;
  std::vector<std::string> finalizers;
  // The whole of it, as JSON.
  std::string text;
};

template <typename T>
using Ptr = std::shared_ptr<const T>;

// Throws DecodeError.
Ptr<Object> read_object(const Key& key, std::string text);

struct Node : Object {
  static constexpr std::string_view resource = "nodes";
  std::string summary() const override;

  Amounts allocatable;
  // Its nodes make up the ResourceFlavor of the same name.
  std::string pool;
  bool cordoned = false;
  // Berth has told autoscalers not to remove it.
  bool kept = false;
};

struct PodShape {
  // With the GPUs of its claim.
  Amounts requests;
  // Empty if it has no claim.
  std::string claim_template;
  // Berth binds it.
  bool placed = false;
  // It always restarts.
  bool endless = false;
  std::string priority_class;
};

struct Pod : Object, PodShape {
  static constexpr std::string_view resource = "pods";
  std::string summary() const override;

  bool has_ended() const { return phase == "Succeeded" || phase == "Failed"; }
  bool is_live() const { return !deleted && !has_ended(); }
  bool is_queued() const { return !label(queue_label).empty(); }

  std::string node;
  std::string phase;
  int priority = 0;
  bool gated = false;
  // Berth has tied it to a node, for another scheduler to bind.
  bool steered = false;
  // Berth has announced that it will delete it.
  bool is_termination_target = false;
  // Berth has vouched that it succeeded before it was deleted.
  bool ended_by_itself = false;
  // It is told to make room for a pod of higher priority.
  bool displaced = false;
  std::string why_unbound;
  // The name of the claim that was made for it, from its template or for its extended resource.
  std::string claim;
  // The one that it was started under. For a pod of an elastic Job, the first slice.
  std::string workload;
  bool awaits_a_place = false;
  // Zero for a pod that runs until it is told to end.
  int run_seconds = 0;
};

struct ResourceClaim : Object {
  static constexpr std::string_view resource = "resourceclaims";
  std::string summary() const override;

  bool is_reserved_for(const Pod& pod) const { return std::ranges::count(reserved_for, pod.uid) > 0; }

  // The allocated devices, each as `node/device`.
  std::vector<std::string> devices;
  // UIDs.
  std::vector<std::string> reserved_for;
};

struct Job : Object {
  static constexpr std::string_view resource = "jobs";
  std::string summary() const override;

  int pods_wanted() const { return std::min(parallelism, completions - succeeded); }

  bool suspended = false;
  int parallelism = 0;
  int completions = 0;
  // JSON.
  std::string pod_template;
  int active = 0;
  int ready = 0;
  int succeeded = 0;
  bool has_start_time = false;
  bool is_elastic = false;
  bool finished = false;
};

struct Workload : Object {
  static constexpr std::string_view resource = "workloads";

  struct Condition {
    bool holds = false;
    std::string reason;
    std::string message;
    Time since;
  };
  struct PodSet : PodShape {
    // Without those that are reclaimable and, once it has quota, those that were not admitted.
    int needed = 0;
    // Fewer, if it may be admitted in part.
    int least = 0;
    // The count of its admission, which stays when a slice gets smaller.
    int admitted = 0;
    std::string flavor;
  };

  std::string summary() const override;
  const Condition& condition(std::string_view type) const;
  bool is(std::string_view type) const { return condition(type).holds; }
  bool holds_quota() const { return !cluster_queue.empty() && !is("Finished"); }
  bool lets_run() const { return holds_quota() && is("Admitted") && !is("Evicted") && !deleted; }
  bool is_waiting() const { return active && cluster_queue.empty() && !is("Finished"); }
  const std::string& why_waiting() const { return condition("QuotaReserved").message; }
  int pods_needed() const;
  Amounts requests() const;

  // The name by which its pods know it.
  std::string gang;
  bool is_slice = false;
  // The name of the slice that it is to take over from.
  std::string replaces;
  // Zero unless it may be shrunk.
  int min_pods = 0;
  std::string queue;
  int priority = 0;
  bool active = true;
  std::vector<PodSet> pod_sets;
  // Of its admission.
  std::string cluster_queue;
  std::map<std::string, Condition, std::less<>> conditions;
  // The names of the admission checks that have yet to answer.
  std::vector<std::string> pending_checks;
  bool checks_ready = true;
};

// By flavor, without those that are unused.
using Usage = std::map<std::string, Amounts>;

struct QueueStatus {
  std::string string() const;
  bool operator==(const QueueStatus&) const = default;

  int pending = 0;
  int reserving = 0;
  int admitted = 0;
  Usage reservation;
};

struct Queue : Object {
  std::string summary() const override;

  bool stopped = false;
  QueueStatus status;
};

struct LocalQueue : Queue {
  static constexpr std::string_view resource = "localqueues";

  std::string cluster_queue;
};

struct ClusterQueue : Queue {
  static constexpr std::string_view resource = "clusterqueues";
  std::string summary() const override;

  struct Quota {
    int nominal = 0;
    std::optional<int> borrowing_limit;
    std::optional<int> lending_limit;
  };

  std::string cohort;
  bool strict = false;
  bool backfill = false;
  bool is_opportunistic = false;
  bool is_movable = false;
  // A Workload may preempt one of lower priority in its own queue.
  bool preempts_lower = false;
  // A Workload may preempt a newer one of its own priority.
  bool preempts_equals = false;
  Duration min_runtime{};
  // By flavor, and then by resource.
  std::map<std::string, std::map<std::string_view, Quota>> quotas;
};

}  // namespace berth::simulation
