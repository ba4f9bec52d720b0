#pragma once

// The writes to pods and volumes. Each names a UID or a resourceVersion, so it is safe to repeat.

#include "api/core/node.h"
#include "client/api_server.h"
#include "scheduler/framework/decisions.h"

namespace berth::controller::pods::requests {

// A merge patch to this version of a claim or a volume. A bind waits for it, so it is as urgent as one.
client::Request patch_before_binding(const api::Kind& kind, const api::ObjectMeta& meta, nlohmann::json patch,
                                     std::string_view subresource = {});

client::Request bind(const api::Pod& pod, const Name& node);
// Lifts the topology gate. A pod that some other scheduler binds gets a selector for `node`, which is null otherwise.
client::Request ungate_to_node(const api::Pod& pod, const api::Node* node);
// Only on this version of the pod, so that it cannot undo the condition that a binding sets.
client::Request mark_waiting(const api::Pod& pod, const scheduler::PendingPod& notice, Time now);

// Sets the condition `DisruptionTarget`.
client::Request mark_disrupted(const api::Pod& pod, std::string_view reason, std::string_view message, Time now);
// Keeps the end of a Job's pod from counting as a failure.
client::Request untrack(const api::Pod& pod);
// With the pod's own grace period.
client::Request remove(const api::Pod& pod);

client::Request reserve_volume(const api::PersistentVolume& volume, const api::PersistentVolumeClaim& claim);
client::Request select_node(const api::PersistentVolumeClaim& claim, const Name& node);

}  // namespace berth::controller::pods::requests
