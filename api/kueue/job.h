#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "api/kueue/workload.h"
#include "api/meta.h"

namespace berth::api {

// How a job ended.
struct Ending {
  Name reason;
  std::string message;
};

// A batch/v1 Job, as far as queueing it goes.
struct Job {
  static constexpr Kind kind{"batch/v1", "Job", "jobs"};
  static Job decode(Json json);

  static inline const Name pod_set_name = "main";

  Name queue() const;
  // The WorkloadPriorityClass that it names.
  Name priority_class() const;
  // Empty when the label is absent, or is no positive number.
  std::optional<std::int32_t> max_execution_seconds() const;
  // How many pods run at once.
  std::int32_t count() const;
  // How many pods may still have to run.
  std::int32_t remaining() const;
  bool pods_ready() const { return ready >= count(); }

  ObjectMeta meta;
  bool suspended = false;
  std::int32_t parallelism = 1;
  std::optional<std::int32_t> completions;
  // Without the labels that the API server derives from the Job's name and UID. Empty once the Job has ended.
  PodTemplate pod_template;

  std::optional<std::int32_t> min_parallelism;
  bool completions_follow_parallelism = false;
  Name prebuilt_workload;
  Name gated_by;
  // Berth has suspended it, and has yet to restore its template.
  bool stopping = false;

  // While it has one, the API server refuses any change to the template.
  bool has_start_time = false;
  std::int32_t active = 0;
  // Pods that are ready or have succeeded.
  std::int32_t ready = 0;
  // Completions that need no further pod.
  std::int32_t done = 0;
  std::optional<Ending> ending;
};

// The labels that differ between two Jobs from one manifest, and that a Workload's template therefore leaves out.
inline constexpr std::array<std::string_view, 3> job_identity_labels{"job-name", "controller-uid",
                                                                     "batch.kubernetes.io/controller-uid"};

// Empty unless `text` is a number from 1 to 2^31 - 1.
std::optional<std::int32_t> parse_positive(std::string_view text);

// Takes the spellings that Go does, such as `true`, `False` and `1`.
std::optional<bool> parse_boolean(std::string_view text);

// The name that Kueue gives to the Workload of this object, so that either program finds the other's.
Name workload_name_for(const Kind& kind, const ObjectMeta& owner);

}  // namespace berth::api
