#pragma once

// Kueue's metrics. Their names, types, labels and bounds are Kueue's, so that its dashboards work unchanged. The labels
// that name a queue or a cohort come first.

#include "controller/metrics/metric.h"

namespace berth::controller::metrics::kueue {

inline constexpr std::array<double, 16> admission_bounds{1,   2.5, 5,    10,   20,   40,    80,    160,
                                                         320, 640, 1280, 2560, 5120, 10240, 20480, 40960};
inline constexpr std::span<const double> wait_bounds = std::span(admission_bounds).first<14>();
inline constexpr std::array<double, 11> creation_bounds{0.01, 0.02, 0.04, 0.08, 0.16, 0.32,
                                                        0.64, 1.28, 2.56, 5.12, 10.24};

// One measure, kept by ClusterQueue and by LocalQueue.
struct Twins {
  Metric cluster;
  Metric local;
};

// From a metric whose labels leave out the queue.
constexpr Twins twins(const Metric& metric, std::string_view local_name, std::span<const double> local_bounds = {}) {
  Twins both{metric, metric};
  const Metric::LabelNames& rest = metric.labels;
  both.cluster.labels = {"cluster_queue", rest[0], rest[1], rest[2]};
  both.local.labels = {"name", "namespace", rest[0], rest[1], rest[2]};
  both.local.name = local_name;
  if (!local_bounds.empty()) both.local.bounds = local_bounds;
  return both;
}

// The scheduler and the job controllers.

inline constexpr Metric attempts =
    counter("kueue_admission_attempts_total", {"result"}, "Scheduling cycles that tried at least one Workload.");
inline constexpr Metric attempt_duration = histogram("kueue_admission_attempt_duration_seconds", {"result"},
                                                     usual_bounds, "Time that such a cycle spent on admission.");
inline constexpr Metric preemption_skips = gauge("kueue_admission_cycle_preemption_skips", {"cluster_queue"},
                                                 "Always 0: Berth decides on one Workload at a time, and skips none.");
inline constexpr Metric creation_latency =
    histogram("kueue_workload_creation_latency_seconds", {"job_kind"}, creation_bounds,
              "Time from the creation of a job, if it was not edited since, to that of its Workload.");
inline constexpr Metric gate_removal =
    histogram("kueue_pod_scheduling_gate_removal_seconds", {"cluster_queue", "name", "is_group"}, usual_bounds,
              "Time from a Workload's admission until a pod of it loses its scheduling gate.");

// Workloads, as they are now.

inline constexpr Twins pending = twins(gauge("kueue_pending_workloads", {"status"}, "Workloads that wait for quota."),
                                       "kueue_local_queue_pending_workloads");
inline constexpr Twins reserving = twins(gauge("kueue_reserving_active_workloads", {}, "Workloads that hold quota."),
                                         "kueue_local_queue_reserving_active_workloads");
inline constexpr Twins admitted =
    twins(gauge("kueue_admitted_active_workloads", {}, "Workloads that are admitted and have not finished."),
          "kueue_local_queue_admitted_active_workloads");
inline constexpr Twins finished =
    twins(gauge("kueue_finished_workloads", {}, "Workloads that have finished and still exist."),
          "kueue_local_queue_finished_workloads");

// What has happened to Workloads.

inline constexpr Twins reservations =
    twins(counter("kueue_quota_reserved_workloads_total", {"priority_class"}, "Reservations of quota."),
          "kueue_local_queue_quota_reserved_workloads_total");
inline constexpr Twins admissions = twins(counter("kueue_admitted_workloads_total", {"priority_class"}, "Admissions."),
                                          "kueue_local_queue_admitted_workloads_total");
inline constexpr Twins finishes =
    twins(counter("kueue_finished_workloads_total", {"priority_class"}, "Workloads that finished."),
          "kueue_local_queue_finished_workloads_total");
inline constexpr Twins evictions =
    twins(counter("kueue_evicted_workloads_total", {"reason", "underlying_cause", "priority_class"}, "Evictions."),
          "kueue_local_queue_evicted_workloads_total");
inline constexpr Metric first_evictions =
    counter("kueue_evicted_workloads_once_total", {"cluster_queue", "reason", "underlying_cause", "priority_class"},
            "Evictions that were a Workload's first for that reason and cause.");
inline constexpr Metric preemptions = counter("kueue_preempted_workloads_total", {"preempting_cluster_queue", "reason"},
                                              "Workloads that were evicted for one of this ClusterQueue.");

inline constexpr Metric replaced_slices = counter("kueue_replaced_workload_slices_total", {"cluster_queue"},
                                                  "Slices of elastic jobs that a larger one took over from.");
inline constexpr Twins reservation_wait =
    twins(histogram("kueue_quota_reserved_wait_time_seconds", {"priority_class"}, wait_bounds,
                    "Time from a Workload's creation or requeuing until it has quota."),
          "kueue_local_queue_quota_reserved_wait_time_seconds");
inline constexpr Twins admission_wait =
    twins(histogram("kueue_admission_wait_time_seconds", {"priority_class"}, admission_bounds,
                    "Time from a Workload's creation or requeuing until it is admitted."),
          "kueue_local_queue_admission_wait_time_seconds", wait_bounds);
inline constexpr Twins checks_wait =
    twins(histogram("kueue_admission_checks_wait_time_seconds", {"priority_class"}, wait_bounds,
                    "Time from the reservation of quota until a Workload has passed its admission checks."),
          "kueue_local_queue_admission_checks_wait_time_seconds");
inline constexpr Twins ready_wait =
    twins(histogram("kueue_ready_wait_time_seconds", {"priority_class"}, wait_bounds,
                    "Time from a Workload's creation or requeuing until its pods are ready."),
          "kueue_local_queue_ready_wait_time_seconds");
inline constexpr Twins start_wait =
    twins(histogram("kueue_admitted_until_ready_wait_time_seconds", {"priority_class"}, wait_bounds,
                    "Time from a Workload's admission until its pods are ready."),
          "kueue_local_queue_admitted_until_ready_wait_time_seconds");
inline constexpr Metric ready_until_evicted =
    histogram("kueue_pods_ready_to_evicted_time_seconds", {"cluster_queue", "reason", "underlying_cause"}, wait_bounds,
              "Time for which an evicted Workload's pods had been ready.");
inline constexpr Metric eviction_latency =
    histogram("kueue_workload_eviction_latency_seconds", {"cluster_queue", "reason"}, wait_bounds,
              "Time from a Workload's eviction until its quota is free.");

// ClusterQueues.

inline constexpr Metric::LabelNames quota_labels{"cluster_queue", "cohort", "flavor", "resource"};

inline constexpr Metric queue_status =
    gauge("kueue_cluster_queue_status", {"cluster_queue", "status"}, "1 for the status that it has, and else 0.");
inline constexpr Metric queue_info =
    gauge("kueue_cluster_queue_info", {"cluster_queue", "parent_cohort", "root_cohort"},
          "Always 1: where it stands among the cohorts.");
inline constexpr Metric nominal_quota = gauge("kueue_cluster_queue_nominal_quota", quota_labels, "Its own quota.");
inline constexpr Metric borrowing_limit =
    gauge("kueue_cluster_queue_borrowing_limit", quota_labels, "How much it may borrow. +Inf without a limit.");
inline constexpr Metric lending_limit =
    gauge("kueue_cluster_queue_lending_limit", quota_labels, "How much it may lend. +Inf without a limit.");
inline constexpr Metric queue_reservation =
    gauge("kueue_cluster_queue_resource_reservation", quota_labels, "The quota that its Workloads hold.");
inline constexpr Metric queue_usage =
    gauge("kueue_cluster_queue_resource_usage", quota_labels, "The quota that its admitted Workloads hold.");
inline constexpr Metric queue_demand =
    gauge("kueue_cluster_queue_resource_pending", {"cluster_queue", "resource"}, "What its pending Workloads ask for.");
inline constexpr Metric queue_share = gauge("kueue_cluster_queue_weighted_share", {"cluster_queue", "cohort"},
                                            "Its share in fair sharing. NaN if it borrows with a weight of zero.");

// LocalQueues.

inline constexpr Metric local_status = gauge("kueue_local_queue_status", {"name", "namespace", "active"},
                                             "1 for the status of its Active condition, and else 0.");
inline constexpr Metric local_reservation =
    gauge("kueue_local_queue_resource_reservation", {"name", "namespace", "flavor", "resource"},
          "The quota that its Workloads hold.");
inline constexpr Metric local_usage =
    gauge("kueue_local_queue_resource_usage", {"name", "namespace", "flavor", "resource"},
          "The quota that its admitted Workloads hold.");
inline constexpr Metric past_usage =
    gauge("kueue_local_queue_admission_fair_sharing_usage", {"name", "namespace", "cluster_queue"},
          "Its weighted past usage, by which admission fair sharing ranks it.");

// Cohorts.

inline constexpr Metric cohort_info = gauge("kueue_cohort_info", {"cohort", "parent_cohort", "root_cohort"},
                                            "Always 1: where it stands among the cohorts.");
inline constexpr Metric cohort_share = gauge("kueue_cohort_weighted_share", {"cohort"},
                                             "Its share in fair sharing. NaN if it borrows with a weight of zero.");
inline constexpr Metric cohort_quota = gauge("kueue_cohort_subtree_quota", {"cohort", "flavor", "resource"},
                                             "Its own quota, and what those below it lend.");
inline constexpr Metric cohort_reservation =
    gauge("kueue_cohort_subtree_resource_reservations", {"cohort", "flavor", "resource"},
          "The quota that the Workloads below it hold.");
inline constexpr Metric cohort_admitted = gauge("kueue_cohort_subtree_admitted_active_workloads", {"cohort"},
                                                "Workloads below it that are admitted and have not finished.");
inline constexpr Metric cohort_admissions =
    counter("kueue_cohort_subtree_admitted_workloads_total", {"cohort", "priority_class"}, "Admissions below it.");

}  // namespace berth::controller::metrics::kueue
