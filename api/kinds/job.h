#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/kueue/time_terms.h"
#include "api/kueue/workload.h"
#include "api/meta.h"

namespace berth::api {

struct JobKind;

// How a job ended.
struct Ending {
  Name reason;
  std::string message;
};

// How far a job has come whose pods are not all meant to start at once.
struct Startup {
  // Some pods are not made until others have finished, and are not waited for meanwhile.
  bool has_stages_to_come = false;
  // All the pods that are not ready belong to such stages, whose time has come.
  bool awaits_later_stage = false;
  // Where pods start only once others are ready, each turn so far may take a whole timeout.
  std::int32_t turns = 1;
  // When the present turn began, if that is known.
  std::optional<Time> turn_began;
};

struct JobPodSet {
  Name name;
  // How many pods run at once.
  std::int32_t count = 1;
  // Set when fewer will do.
  std::optional<std::int32_t> min_count;
  // How many pods may still have to run. Empty until some have finished for good.
  std::optional<std::int32_t> remaining;
  // Its count is 0 only for now, so a reservation of any size serves it.
  bool paused = false;
  // As its operator will complete it.
  PodTemplate pod_template;
  OperatorMarks marks;

  // For patches: the place of the kind's AdmissionSite as a JSON pointer, and how much of that is written already. The
  // pointer is empty for pods that no admission can reach.
  Name pointer;
  bool has_metadata = false;
  // The operator's default as JSON, when the job has no template here.
  Name unwritten;
};

// The JSON of the object from which a TrainJob gets its templates: see TrainingRuntime. Unset while that has not been
// looked for, and empty if it does not exist.
using Runtime = std::optional<std::string_view>;

// The inputs of a job whose kind `needs_runtime`, kept so that the job can be decoded again when its runtime changes.
struct JobOrigin {
  std::string json;
  // The key of a ClusterTrainingRuntime has no namespace.
  ObjectKey runtime_ref;
  std::optional<std::string> runtime;
};

// A job of any kind that can be suspended, as far as queueing it goes.
struct Job {
  // Throws DecodeError only for bad metadata. Anything else that is wrong goes into `problem`.
  static Job decode(const JobKind& kind, Json json, Runtime runtime = {});

  ObjectRef ref() const;
  Name queue() const;
  Runtime runtime() const { return origin ? Runtime(origin->runtime) : Runtime(); }
  // Empty when the label is absent, or is no positive number.
  std::optional<std::int32_t> max_execution_seconds() const;

  const JobKind* kind = nullptr;
  ObjectMeta meta;
  // Empty once it has ended, and if it is exempt. With a problem, only those that an admission must be taken out of.
  std::vector<JobPodSet> pod_sets;
  // Why it cannot be queued as it is. Starts with the field's path.
  Name problem;
  // The PriorityClass of its pods.
  Name pod_class;
  Name prebuilt_workload;
  Name gated_by;
  JobTerms terms;
  std::optional<Ending> ending;

  // Null for most kinds, and once the job has ended.
  std::shared_ptr<const JobOrigin> origin;
  bool is_elastic = false;
  std::int32_t ready_pods = 0;
  // Nothing is known of its pods yet, so nothing may be decided.
  bool awaits_runtime = false;
  bool suspended = false;
  // How many of the objects that lead to the suspend field are there.
  std::uint8_t suspend_depth = 0;
  // As in JobKind.
  bool active = false;
  bool pods_ready = false;
  bool on_hold = false;
  bool exempt = false;
  bool cleans_up = false;
  bool leaves_children = false;
  Startup startup;
  // Pods that have finished may be made again, so their quota is not given back.
  bool may_restart = false;

  // The rest is for batch/v1 Jobs, whose template the API server freezes until they are suspended and have no start
  // time.
  bool stops_in_steps = false;
  bool has_start_time = false;
  // Berth has suspended it, and has another write to make. Other kinds have this only after a start in doubt.
  bool stopping = false;
  bool completions_follow_parallelism = false;
};

}  // namespace berth::api
