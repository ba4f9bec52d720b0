#include "api/kinds/train_job.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/keys.h"
#include "api/kinds/rendering.h"

namespace berth::api {
namespace {

using nlohmann::json;

// Both the job of a runtime that does the training, and its main container.
constexpr std::string_view node_name = "node";

bool are_named(const json& list) {
  return list.is_array() && std::ranges::all_of(list, [](const json& item) { return item.contains("name"); });
}

json* find_named(json& list, const json& name) {
  const auto found =
      std::ranges::find_if(list, [&](const json& item) { return item.contains("name") && item["name"] == name; });
  return found != list.end() ? &*found : nullptr;
}

// A strategic merge, as far as a runtime patch can ask for one: lists of named things are merged by name.
void merge_strategically(json& into, const json& patch) {
  if (into.is_object() && patch.is_object()) {
    for (const auto& [key, value] : patch.items()) merge_strategically(into[key], value);
  } else if (are_named(into) && are_named(patch)) {
    for (const json& item : patch) {
      json* known = find_named(into, item["name"]);
      known != nullptr ? merge_strategically(*known, item) : into.push_back(item);
    }
  } else if (!patch.is_null()) {
    into = patch;
  }
}

void set_pod_count(json& job, std::int32_t pods) {
  job["template"]["spec"]["parallelism"] = job["template"]["spec"]["completions"] = pods;
}

void apply_trainer(json& job, Json trainer, Json policy) {
  static const json::json_pointer step("/template/metadata/labels/trainer.kubeflow.org~1trainjob-ancestor-step");
  const bool is_trainer = job.contains(step) && job[step] == "trainer";
  const bool is_mpi_worker = policy["mpi"] && job["name"] == node_name;
  const bool launcher_is_a_node = policy["mpi"]["runLauncherAsNode"].boolean();
  std::int32_t pods = job["template"]["spec"].is_object() ? job["template"]["spec"].value("parallelism", 1) : 1;
  if (is_trainer) {
    job["replicas"] = 1;
    pods = policy ? policy["numNodes"].int32(1) : pods;
  }
  if (const auto nodes = trainer["numNodes"].optional_int32(); nodes && (policy["mpi"] ? is_mpi_worker : is_trainer))
    pods = launcher_is_a_node ? std::max(*nodes, 2) - 1 : *nodes;
  set_pod_count(job, pods);

  json* container = find_named(job["template"]["spec"]["template"]["spec"]["containers"], node_name);
  if (container == nullptr) return;
  if (is_trainer && trainer["image"]) (*container)["image"] = trainer["image"].text();
  if ((is_trainer || (is_mpi_worker && launcher_is_a_node)) && trainer["resourcesPerNode"])
    merge_strategically((*container)["resources"], copy_of(trainer["resourcesPerNode"]));
}

// As Berth's webhook will do to the real JobSet.
void apply_scheduler_label(json& job_set) {
  const json::json_pointer label = json::json_pointer("/metadata/labels") / label::scheduler_name.string();
  static const json::json_pointer field("/template/spec/template/spec/schedulerName");
  if (!job_set.contains(label)) return;
  json& jobs = job_set["spec"]["replicatedJobs"];
  const auto is_free = [&](const json& job) {
    const json named = job.contains(field) ? job[field] : "";
    return named == "" || named == "default-scheduler" || named == job_set[label];
  };
  if (!std::ranges::all_of(jobs, is_free)) return;
  for (json& job : jobs) job[field] = job_set[label];
}

// The entry of `runtimePatches` for an admission, or where one is to be added.
std::string admission_pointer(Json patches) {
  int index = 0;
  for (const Json patch : patches.items()) {
    if (patch["manager"].text() == admission_patch_manager) return fmt::format("/spec/runtimePatches/{}", index);
    ++index;
  }
  return patches ? "/spec/runtimePatches/-" : "/spec/runtimePatches";
}

}  // namespace

TrainingRuntime TrainingRuntime::decode(Json json) {
  TrainingRuntime runtime{.meta = decode_meta(json)};
  const Json spec = json["spec"];
  if (!spec["replicatedJobs"]) {
    runtime.json = spec ? spec.dump() : "{}";
  } else if (runtime.meta.controller && runtime.meta.controller->kind.str() == "TrainJob") {
    const nlohmann::json metadata{{"annotations", copy_of(json["metadata"]["annotations"])}};
    runtime.json =
        nlohmann::json{{"isRendered", true}, {"template", {{"metadata", metadata}, {"spec", copy_of(spec)}}}}.dump();
  }
  return runtime;
}

ObjectKey TrainingRuntime::named_by(Json job, const Name& ns) {
  const Json reference = job["spec"]["runtimeRef"];
  return {reference["kind"].text() == namespaced_kind.name ? ns : Name(), reference["name"].name()};
}

std::string render_train_job(Json job, Json runtime) {
  const Json spec = job["spec"];
  if (!runtime) {
    throw DecodeError(fmt::format("spec.runtimeRef: {} {} doesn't exist",
                                  spec["runtimeRef"]["kind"].text(TrainingRuntime::cluster_kind.name),
                                  spec["runtimeRef"]["name"].text()));
  }
  json job_set = copy_of(runtime["template"]);
  for (const Json patch : spec["runtimePatches"].items())
    merge_strategically(job_set, copy_of(patch["trainingRuntimeSpec"]["template"]));
  job_set["metadata"]["name"] = job["metadata"]["name"].text();
  job_set["status"]["replicatedJobsStatus"] =
      job["status"]["jobsStatus"] ? copy_of(job["status"]["jobsStatus"]) : json();
  json& jobs = job_set["spec"]["replicatedJobs"];
  if (!runtime["isRendered"]) {
    for (json& each : jobs) apply_trainer(each, spec["trainer"], runtime["mlPolicy"]);
    apply_scheduler_label(job_set);
  }
  for (json& each : jobs) {
    static const json::json_pointer labels("/template/spec/template/metadata/labels");
    if (each.contains(labels) && each[labels].is_object()) each[labels].erase(stopped_label);
    each["origin"] = {{"path", fmt::format("spec.runtimeRef: the template of job {}", each["name"].dump())},
                      {"admission", admission_pointer(spec["runtimePatches"])}};
  }
  return job_set.dump();
}

}  // namespace berth::api
