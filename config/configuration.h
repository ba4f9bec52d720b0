#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/labels.h"
#include "api/resources.h"
#include "base/time.h"

namespace berth::api {
struct JobKind;
}

namespace berth::config {

struct ListenAddress {
  // Empty for every interface.
  std::string host;
  std::uint16_t port = 0;

  bool operator==(const ListenAddress&) const = default;
};

enum class NodeScoring : std::uint8_t { LeastAllocated, MostAllocated, LeastFragmented };

struct SchedulerOptions {
  Name name = "berth";
  bool claim_queued_pods = true;
  NodeScoring queued_scoring = NodeScoring::LeastFragmented;
  NodeScoring unqueued_scoring = NodeScoring::LeastAllocated;
  Duration initial_backoff = std::chrono::milliseconds{1};
  Duration max_backoff = std::chrono::milliseconds{100};
  Duration replan_timeout = std::chrono::seconds{60};
  Duration reserve_after = std::chrono::minutes{10};
  Duration hold_timeout = std::chrono::hours{6};
};

struct WaitForPodsReady {
  Duration timeout = std::chrono::minutes{30};
  // Zero: a Workload may take any time to recover.
  Duration recovery_timeout = timeout;
  bool block_admission = false;
  // Whether a Workload that timed out queues by the time of its eviction, not of its creation.
  bool requeue_by_eviction_time = true;
  std::int32_t backoff_base_seconds = 60;
  std::int32_t backoff_max_seconds = 3600;
  std::optional<std::int32_t> backoff_limit_count;
};

// When a Workload may evict one of another borrower. At least one is set, and they are tried in this order.
struct FairSharing {
  // If its side's share would not exceed the other side's without the victim.
  bool up_to_final_share = true;
  // If its side's share would be below the other side's present one.
  bool below_initial_share = true;
};

struct Retention {
  std::optional<Duration> after_finished;
  std::optional<Duration> after_deactivated;
};

struct ClientConnection {
  // Negative: no limit.
  double qps = 300;
  std::int32_t burst = 500;
};

struct Certificates {
  // Off: something else, such as cert-manager, puts the files into `directory` and fills in each `caBundle`.
  bool internal = true;
  Name service_name = "berth-webhook";
  Name secret_name = "berth-webhook-cert";
  std::string directory = "/tmp/k8s-webhook-server/serving-certs";
};

// What the webhook and metrics servers accept. An empty list leaves the choice to OpenSSL.
struct Tls {
  bool allows_version_12 = true;
  // IANA's names, for TLS 1.2.
  std::vector<std::string> cipher_suites;
  // OpenSSL's names, the most preferred first.
  std::vector<std::string> curves;
};

struct LeaderElection {
  Name lease_name = "berth";
  // Empty for Berth's own.
  Name lease_namespace;
  Duration lease_duration = std::chrono::seconds{15};
  Duration renew_deadline = std::chrono::seconds{10};
  Duration retry_period = std::chrono::seconds{2};
};

struct Metrics {
  // Empty when switched off.
  std::optional<ListenAddress> address = ListenAddress{.port = 8443};
  bool cluster_queue_resources = false;
  bool local_queues = true;
  // Empty for every LocalQueue.
  std::optional<api::LabelSelector> local_queue_selector;
};

// The feature gates that can be switched.
struct Features {
  bool partial_admission = true;
  bool flavor_fungibility = true;
  bool priority_sorting_within_cohort = true;
  bool reclaimable_pods = true;
  bool workload_priority_class_defaulting = true;
  // If unset, `Pending` gives way to the finer reasons on QuotaReserved, and `Inadmissible` does not.
  std::optional<bool> unadmitted_workloads_observability;
};

// A kind whose own controller makes its Workloads.
struct ExternalKind {
  Name api_version;
  Name name;
};

// The Configuration file, with its defaults filled in.
struct Configuration {
  bool has_framework(std::string_view name) const { return std::ranges::find(frameworks, name) != frameworks.end(); }

  Name own_namespace = "berth-system";
  bool manage_jobs_without_queue_name = false;
  // By default, all namespaces but `kube-system` and Berth's own.
  api::LabelSelector managed_namespaces;
  // Those of `integrations.frameworks` that Berth has, those that they imply, and those of `custom_kinds`.
  std::vector<std::string> frameworks = {"batch/job"};
  std::vector<std::shared_ptr<const api::JobKind>> custom_kinds;
  std::vector<ExternalKind> external_kinds;
  std::vector<Name> label_keys_to_copy;
  // Empty when the DisableWaitForPodsReady gate is on.
  std::optional<WaitForPodsReady> wait_for_pods_ready = WaitForPodsReady{};
  api::ResourceRules resources;
  std::optional<FairSharing> fair_sharing;
  std::optional<api::UsageRules> admission_fair_sharing;
  Retention retention;
  ClientConnection client_connection;
  ListenAddress webhook{.port = 9443};
  // Empty when switched off.
  std::optional<ListenAddress> health = ListenAddress{.port = 8081};
  Metrics metrics;
  // Empty when switched off.
  std::optional<ListenAddress> visibility = ListenAddress{.port = 8082};
  // Empty when switched off.
  std::optional<LeaderElection> leader_election = LeaderElection{};
  Certificates certificates;
  Tls tls;
  Features features;
  SchedulerOptions scheduler;
};

}  // namespace berth::config
