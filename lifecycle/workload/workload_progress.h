#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/kinds/job.h"
#include "cache/context.h"
#include "config/configuration.h"

namespace berth::lifecycle {

// What a Workload's job says of itself.
struct JobReport {
  std::optional<api::Ending> ending;
  // It is suspended, its template is restored, and it has no active pod. Or it is gone.
  bool stopped = false;
  bool pods_ready = false;
  api::Startup startup;
  NameMap<std::int32_t> reclaimable;
  // Why it needs quota that it has given back. Empty unless it does.
  std::string outgrown;
  // Why it needs no quota for now, though it has not ended. Nothing of it runs.
  std::string on_hold;
  // Set for a group of plain pods: whether some have yet to be replaced. It is not admitted again until they are.
  std::optional<bool> lacks_pods;
  // It cannot run again once it has been stopped.
  bool single_use = false;
};

// An event to be.
struct Notice {
  enum class Audience : std::uint8_t { Workload, Job, WorkloadAndJob };

  bool warning = false;
  Name reason;
  std::string message;
  Audience audience = Audience::Workload;
  // The audience is then that of the Workload which preempts this one.
  bool for_preemptor = false;
};

struct WorkloadInputs {
  const cache::WorkloadInfo& entry;
  const cache::QueueCatalog& catalog;
  const config::Configuration& config;
  Time now;
  // Null unless the Workload belongs to a job that Berth runs.
  const JobReport* job = nullptr;
  // Set once it has lacked room on the nodes for too long.
  std::string_view room_lost;
  // By pod set: where its pods belong now that some have been planned again. Null if none has been.
  const NameMap<api::TopologyAssignment>* layouts = nullptr;
  // False while a new cause of waiting should not yet replace the stored one.
  bool may_restate = true;
};

// A Workload's next step. If `status` differs from the stored one, that is the step, and there is no `action`.
struct WorkloadProgress {
  enum class Action : std::uint8_t { None, Deactivate, DropFinalizer, Delete, DeleteJob };

  api::WorkloadStatus status;
  Action action = Action::None;
  // To give once the step is done.
  std::vector<Notice> notices;
  // When something falls due by the clock alone.
  std::optional<Time> due;
  // A new cause of waiting was held back.
  bool restatement_due = false;
};

// The whole life cycle: reserving, checks, admission, eviction, requeueing, deactivation, finishing and retention.
// All that can go into one write does, but the steps that others act on (the two halves of an eviction) stay apart.
WorkloadProgress next_status(const WorkloadInputs& inputs);

// What the stored status says that the Workload waits for, if anything: quota, or checks.
std::optional<Notice> waiting_notice(const cache::WorkloadInfo& entry, const cache::QueueState& queues);

}  // namespace berth::lifecycle
