// The kinds whose pod templates Berth has to work out. See JobKind::render. Every function throws DecodeError.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "api/kinds/job.h"
#include "api/kinds/job_kind.h"

namespace berth::api {

// The JobSet that Kubeflow Trainer makes of it.
std::string render_train_job(Json job, Json runtime);

// These two give `spec.podSets`, each with a `name`, a `count` and a `template`.
std::string render_app_wrapper(Json job, Json /*runtime*/);
std::string render_spark_application(Json job, Json /*runtime*/);

Ranks app_wrapper_ranks(const Scope& scope);
// Ready once all its executors are.
void refine_spark_application(Json json, Job& job);

// An empty object for what is absent.
nlohmann::json copy_of(Json object);
// Adds to a pod template the `labels`, `annotations`, `nodeSelector`, `tolerations` and `schedulingGates` of `info`.
void add_pod_set_info(nlohmann::json& pod, Json info);

}  // namespace berth::api
