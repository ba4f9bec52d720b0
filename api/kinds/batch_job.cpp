#include "api/kinds/refinements.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "api/keys.h"

namespace berth::api {
namespace {

// How many indexes a list such as `1,3-5` names.
std::int64_t count_indexes(std::string_view list) {
  std::int64_t count = 0;
  while (!list.empty()) {
    const std::string_view interval = list.substr(0, list.find(','));
    list.remove_prefix(std::min(list.size(), interval.size() + 1));
    std::int32_t first = 0;
    const char* const dash = std::from_chars(interval.begin(), interval.end(), first).ptr;
    std::int32_t last = first;
    if (dash != interval.end()) std::from_chars(dash + 1, interval.end(), last);
    count += std::max<std::int64_t>(0, std::int64_t{last} - first + 1);
  }
  return count;
}

std::int32_t count_done(Json spec, Json status) {
  if (spec["completionMode"].text() != "Indexed") return status["succeeded"].int32();
  const std::int64_t done =
      count_indexes(status["completedIndexes"].text()) + count_indexes(status["failedIndexes"].text());
  return static_cast<std::int32_t>(std::min<std::int64_t>(done, spec["completions"].int32()));
}

// The Job has met its success policy, and its controller is stopping the pods that are left.
bool is_winding_up(Json status) {
  for (const Json condition : status["conditions"].items()) {
    if (condition["type"].text() == "SuccessCriteriaMet" && condition["status"].text() == "True") return true;
  }
  return false;
}

// Whether the only pods that are missing are those that the Job's controller will not make again.
bool lacks_only_spent_pods(Json spec, Json status) {
  const std::int64_t ready = status["ready"].int32();
  const std::int64_t succeeded =
      status["succeeded"].int32() + static_cast<std::int64_t>(status["uncountedTerminatedPods"]["succeeded"].size());
  // A work queue replaces no pod once one has succeeded.
  if (!spec["completions"]) return succeeded > 0 && ready >= status["active"].int32();
  return ready + succeeded + count_indexes(status["failedIndexes"].text()) >= spec["completions"].int32();
}

}  // namespace

void refine_batch_job(Json json, Job& job) {
  const Json annotations = json["metadata"]["annotations"];
  const Json spec = json["spec"];
  JobPodSet& pods = job.pod_sets.front();
  for (const std::string_view key : job_identity_labels) pods.pod_template.info.labels.erase(key);
  pods.min_count = parse_positive(annotations[annotation::min_parallelism.str()].text());
  if (const std::int32_t done = count_done(spec, json["status"]); done > 0) {
    pods.remaining = std::max(0, spec["completions"].int32(spec["parallelism"].int32(1)) - done);
  }
  job.pods_ready |= lacks_only_spent_pods(spec, json["status"]) || is_winding_up(json["status"]);
  job.completions_follow_parallelism =
      parse_boolean(annotations[annotation::completions_equal_parallelism.str()].text()).value_or(false);
  if (const std::int64_t seconds = spec["activeDeadlineSeconds"].integer();
      std::in_range<std::int32_t>(seconds) && seconds > 0)
    job.terms.deadline_seconds = seconds;
  job.has_start_time = static_cast<bool>(json["status"]["startTime"]);

  job.stops_in_steps = true;
}

}  // namespace berth::api
