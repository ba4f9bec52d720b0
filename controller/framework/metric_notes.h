#pragma once

// What the controllers record in the Registry. These functions do nothing when there are no metrics.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

#include "api/core/node.h"
#include "api/core/pod.h"
#include "controller/framework/controller_context.h"

namespace berth::informers {
template <typename T>
class Informer;
}

namespace berth::controller::metrics {

// A cycle that tried at least one Workload. From the scheduling thread.
void note_admission_attempt(const ControllerContext& ctx, bool admitted_any, Duration took);

// The rest is for the I/O thread.

// For a Workload that has just appeared.
void note_workload_creation(const ControllerContext& ctx, std::string_view job_kind, const api::ObjectMeta& job,
                            const api::ObjectMeta& workload);
void note_binding(const ControllerContext& ctx, Instant began);
void note_failed_binding(const ControllerContext& ctx);
void note_preempted_pod(const ControllerContext& ctx);

// Has each page show the length of a controller's line. Lines of one name are added up.
void show_work_queue(const ControllerContext& ctx, const Name& controller, std::function<std::size_t()> length);
void show_dropped_events(const ControllerContext& ctx, std::function<std::uint64_t()> count);
// Has each page show the nodes, and the pods that wait for one. Call it once both have been listed.
void show_placement(const ControllerContext& ctx, const informers::Informer<api::Node>& nodes,
                    const informers::Informer<api::Pod>& pods);

}  // namespace berth::controller::metrics
