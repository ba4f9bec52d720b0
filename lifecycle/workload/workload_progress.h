#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/kinds/job.h"
#include "cache/context.h"
#include "config/configuration.h"

namespace berth::lifecycle {

// The state of a Workload's job, as the job's controller reports it.
struct JobReport {
  std::optional<api::Ending> ending;
  // The job is suspended, its templates are restored, and it has no active pod. Or the job is gone.
  bool stopped = false;
  bool pods_ready = false;
  api::Startup startup;
  NameMap<std::int32_t> reclaimable;
  // Why the job needs quota again that was reclaimed from it. Empty if it does not.
  std::string outgrown;
  // Why the job needs no quota for now, though it has not ended. Set only while none of its pods runs.
  std::string on_hold;
  // Set for a group of plain pods: whether some pods have yet to be replaced. The group is not admitted again until
  // then.
  std::optional<bool> lacks_pods;
  // The job cannot run again once it has been stopped.
  bool single_use = false;
};

// An event that the controller is to record.
struct Notice {
  enum class Audience : std::uint8_t { Workload, Job, WorkloadAndJob };

  bool warning = false;
  Name reason;
  std::string message;
  Audience audience = Audience::Workload;
  // The event goes to the preemptor's Workload or job, and not to this Workload's.
  bool for_preemptor = false;
};

struct WorkloadInputs {
  const cache::WorkloadInfo& entry;
  const cache::QueueCatalog& catalog;
  const config::Configuration& config;
  Time now;
  // Null unless the Workload belongs to a job that Berth runs.
  const JobReport* job = nullptr;
  // Why the Workload's pods do not fit on the nodes. Set once that has lasted for `replanTimeout`.
  std::string_view room_lost;
  // The new topology assignment of each pod set whose pods have been planned again. Null if there is none.
  const NameMap<api::TopologyAssignment>* layouts = nullptr;
  // False while a new pending reason should not yet replace the stored one.
  bool may_restate = true;
  // False while the nodes that an admission check has ordered do not hold all its pods.
  bool has_provisioned_room = true;
};

// The next write to a Workload: `status` if that differs from the stored status, and otherwise `action`.
struct WorkloadProgress {
  enum class Action : std::uint8_t { None, Shrink, Deactivate, DropFinalizer, Delete, DeleteJob };

  api::WorkloadStatus status;
  Action action = Action::None;
  // For `Shrink`: how many pods the job keeps.
  std::int32_t kept_pods = 0;
  // The events to record once the write has succeeded.
  std::vector<Notice> notices;
  // When to reconcile the Workload again even if no object changes.
  std::optional<Time> due;
  // A new pending reason was held back, because `may_restate` was false.
  bool restatement_due = false;
};

// Takes a Workload one write further through its life cycle: quota reservation, admission checks, admission, eviction,
// requeueing, deactivation, finishing and retention. Changes share a write where they can, but the two halves of an
// eviction stay apart, since other controllers act on each.
WorkloadProgress next_status(const WorkloadInputs& inputs);

}  // namespace berth::lifecycle
