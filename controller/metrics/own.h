#pragma once

// The metrics that Kueue does not have. docs/metrics.md lists them all.

#include "controller/metrics/metric.h"

namespace berth::controller::metrics::own {

inline constexpr std::array<double, 15> latency_bounds{0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25,
                                                       0.5,   1,      2.5,   5,    10,    30,   60};
inline constexpr std::array<double, 8> review_bounds{0.0001, 0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 1};

// Pods and nodes.

inline constexpr Metric bindings =
    counter("berth_bindings_total", {"result"}, "Attempts to bind a pod to the node that was chosen for it.");
inline constexpr Metric binding_duration = histogram("berth_binding_duration_seconds", {}, latency_bounds,
                                                     "Time from the choice of a node until the pod is bound.");
inline constexpr Metric pending_pods =
    gauge("berth_pending_pods", {"reason"}, "Pods that name Berth as their scheduler and have no node.");
inline constexpr Metric preempted_pods =
    counter("berth_preempted_pods_total", {}, "Pods of no Workload that were deleted to make room.");
inline constexpr Metric nodes = gauge("berth_nodes", {}, "Nodes in the cache.");

// Room.

inline constexpr Metric held_pods =
    gauge("berth_held_room_pods", {"cluster_queue"}, "Places on nodes that are held for pods which are not there.");
inline constexpr Metric held_resources =
    gauge("berth_held_room_resources", {"cluster_queue", "resource"}, "What the held places take from their nodes.");
inline constexpr Metric lacking_room = gauge("berth_workloads_lacking_room", {"cluster_queue"},
                                             "Workloads that hold quota and have lost room on the nodes.");
inline constexpr Metric kept_nodes =
    gauge("berth_kept_room_nodes", {}, "Nodes on which room is kept for a Workload that has waited long.");
inline constexpr Metric reserved_nodes =
    gauge("berth_reservation_nodes", {"reservation", "state"}, "The nodes that a Reservation keeps, now or later.");
inline constexpr Metric devices =
    gauge("berth_devices", {"device_class", "state"}, "The devices of a DeviceClass, by how they are used.");

// Usage.

inline constexpr Metric resource_seconds =
    counter("berth_resource_seconds_total", {"cluster_queue", "namespace", "flavor", "resource"},
            "Quota that admitted Workloads have held, times the seconds for which they held it.");
inline constexpr Metric lost_resource_seconds =
    counter("berth_lost_resource_seconds_total", {"cluster_queue", "namespace", "flavor", "resource"},
            "The part of berth_resource_seconds_total that went to runs which an eviction ended.");

// Traffic and backlogs.

inline constexpr Metric api_requests = counter("berth_api_requests_total", {"method", "resource", "code"},
                                               "Requests to the API server, retries included.");
inline constexpr Metric api_request_duration =
    histogram("berth_api_request_duration_seconds", {"method", "resource"}, latency_bounds,
              "Time from sending a request until its reply has been read.");
inline constexpr Metric work_queue_depth =
    gauge("berth_work_queue_depth", {"controller"}, "Objects that wait for a controller to look at them.");
inline constexpr Metric dropped_events = counter("berth_events_dropped_total", {}, "Events that were never stored.");
inline constexpr Metric reviews =
    counter("berth_webhook_reviews_total", {"webhook", "result"}, "Admission reviews that were answered.");
inline constexpr Metric review_duration = histogram("berth_webhook_review_duration_seconds", {"webhook"}, review_bounds,
                                                    "Time that a webhook took to reach its verdict.");

// The replica.

inline constexpr Metric leader = gauge("berth_leader", {}, "1 on the replica that schedules, and 0 on a standby.");
inline constexpr Metric certificate_expiry =
    gauge("berth_certificate_expiry_timestamp_seconds", {}, "When the webhooks' certificate expires, in Unix time.");
inline constexpr Metric reloads =
    counter("berth_config_reloads_total", {"result"}, "Changes to the configuration file.");
inline constexpr Metric last_reload_accepted =
    gauge("berth_config_last_reload_successful", {}, "0 while the last change to the configuration file is rejected.");
inline constexpr Metric build_info = gauge("berth_build_info", {"version"}, "Always 1.");

// The process, under the names that every Prometheus client uses.

inline constexpr Metric cpu = counter("process_cpu_seconds_total", {}, "CPU time, in user and kernel mode.");
inline constexpr Metric memory = gauge("process_resident_memory_bytes", {}, "Memory that is resident.");
inline constexpr Metric start_time = gauge("process_start_time_seconds", {}, "When it started, in Unix time.");
inline constexpr Metric open_files = gauge("process_open_fds", {}, "File descriptors that are open.");
inline constexpr Metric max_files = gauge("process_max_fds", {}, "How many file descriptors may be open.");

}  // namespace berth::controller::metrics::own
