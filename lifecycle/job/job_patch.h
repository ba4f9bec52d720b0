#pragma once

// Builds patches to a user's object. A patch touches only what it must, so that fields unknown to Berth survive.

#include <cstddef>
#include <expected>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/kinds/job.h"
#include "api/kueue/workload.h"
#include "cache/quota/catalog.h"

namespace berth::lifecycle {

// A merge patch, with `metadata` and `spec`, for a pod or a pod template.
nlohmann::json pod_set_info_patch(const api::PodSetInfo& from, const api::PodSetInfo& to);

// A merge patch for an unbound pod that was made without its admission: the parts of `admitted` that a pod can still be
// given. A node selector is not among them.
nlohmann::json late_admission_patch(const api::Pod& pod, const api::PodSetInfo& admitted);

// A strategic merge patch that lifts the elastic gate, and adds what the job's template lacks of the slice's admission.
// The error names a key for which the pod has another value.
std::expected<nlohmann::json, std::string> ungating_patch(const api::Pod& pod, const api::Workload& slice,
                                                          const cache::QueueCatalog& catalog);

// Operations of a JSON patch, which unlike a merge patch can reach into a list. `add` replaces too.
nlohmann::json add_op(std::string_view pointer, nlohmann::json value);
nlohmann::json set_queue_op(Json object, const Name& queue);
// The first `objects` objects on the path to the kind's suspend field exist, and the operations create the rest.
std::vector<nlohmann::json> suspend_ops(const api::JobKind& kind, std::size_t objects, bool suspended);
void add_removal(nlohmann::json& ops, std::string_view pointer);
// Gives each of the job's pod sets these parts, wherever its kind takes them.
void add_pod_set_ops(nlohmann::json& ops, const api::Job& job, std::span<const api::PodSetInfo> to);
// Makes a new TrainJob pass the scheduler's name on to its JobSet, as a label.
nlohmann::json scheduler_patch_op(Json train_job, const Name& scheduler);

}  // namespace berth::lifecycle
