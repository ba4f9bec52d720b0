#include "api/kinds/refinements.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

namespace berth::api {
namespace {

// One of `replicatedJobs`. The counts are of Jobs.
struct Stage {
  bool is_complete() const { return succeeded >= replicas; }
  bool is_ready() const { return ready + succeeded >= replicas; }

  std::string_view name;
  Json depends_on;
  std::int64_t replicas = 0;
  std::int64_t ready = 0;
  std::int64_t succeeded = 0;
};

std::vector<Stage> stages_of(Json json) {
  std::vector<Stage> stages = json["spec"]["replicatedJobs"].list(
      [](Json each) { return Stage{each["name"].text(), each["dependsOn"], each["replicas"].int32(1)}; });
  for (const Json counts : json["status"]["replicatedJobsStatus"].items()) {
    const auto stage = std::ranges::find(stages, counts["name"].text(), &Stage::name);
    if (stage == stages.end()) continue;
    stage->ready = counts["ready"].int32();
    stage->succeeded = counts["succeeded"].int32();
  }
  return stages;
}

// The operator makes no Job of a stage until this holds.
bool is_due(const Stage& stage, const std::vector<Stage>& all) {
  for (const Json dependency : stage.depends_on.items()) {
    const auto other = std::ranges::find(all, dependency["name"].text(), &Stage::name);
    if (other == all.end()) continue;
    if (dependency["status"].text() == "Complete" ? !other->is_complete() : !other->is_ready()) return false;
  }
  return true;
}

void read_stages(Json json, Job& job) {
  const std::vector<Stage> stages = stages_of(json);
  const bool in_order = json["spec"]["startupPolicy"]["startupPolicyOrder"].text() == "InOrder";
  bool first_are_ready = true;
  bool later_are_ready = true;
  std::int32_t running = 0;
  for (const Stage& stage : stages) {
    if (stage.is_ready()) {
      running += stage.is_complete() ? 0 : 1;
    } else if (!is_due(stage, stages)) {
      job.startup.has_stages_to_come = true;
    } else {
      (stage.depends_on.size() > 0 ? later_are_ready : first_are_ready) = false;
    }
  }
  job.pods_ready |= first_are_ready && later_are_ready;
  job.startup.awaits_later_stage = first_are_ready && !later_are_ready;
  if (in_order || job.startup.awaits_later_stage) job.startup.turns += running;
}

// By the spec alone. The status that uses up the last restart still shows the successes which that restart undoes.
bool may_restart(Json failure_policy) {
  for (const Json rule : failure_policy["rules"].items()) {
    if (rule["action"].text() == "RestartJobSetAndIgnoreMaxRestarts") return true;
  }
  return failure_policy["maxRestarts"].integer() > 0;
}

}  // namespace

Labels job_set_labels(const Scope& scope) {
  const Json spec = scope.object["spec"];
  const std::string_view group = scope.item["groupName"].text("default");
  std::int64_t in_all = 0;
  std::int64_t in_group = 0;
  for (const Json each : spec["replicatedJobs"].items()) {
    in_all += each["replicas"].int32(1);
    if (each["groupName"].text("default") == group) in_group += each["replicas"].int32(1);
  }
  Labels labels{{"jobset.sigs.k8s.io/global-replicas", std::to_string(in_all)},
                {"jobset.sigs.k8s.io/group-name", group},
                {"jobset.sigs.k8s.io/group-replicas", std::to_string(in_group)},
                {"jobset.sigs.k8s.io/replicatedjob-replicas", std::to_string(scope.item["replicas"].int32(1))}};
  if (const Json coordinator = spec["coordinator"]) {
    const std::string_view name = scope.object["metadata"]["name"].text();
    labels["jobset.sigs.k8s.io/coordinator"] =
        fmt::format("{}-{}-{}-{}.{}", name, coordinator["replicatedJob"].text(), coordinator["jobIndex"].int32(),
                    coordinator["podIndex"].int32(), spec["network"]["subdomain"].text(name));
  }
  return labels;
}

void refine_job_set(Json json, Job& job) {
  read_stages(json, job);
  job.may_restart = may_restart(json["spec"]["failurePolicy"]);
}

}  // namespace berth::api
