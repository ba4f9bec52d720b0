#include "scheduler/lifecycle/job_action.h"

#include <fmt/core.h>

#include <algorithm>
#include <expected>

#include "api/keys.h"
#include "scheduler/admission/planned_pods.h"

namespace berth::scheduler {
namespace {

using namespace job_action;
using api::Name;

class Pair {
 public:
  explicit Pair(const JobSituation& situation)
      : in_(situation), job_(situation.job), pod_(job_.pod_template), workload_(situation.workload) {}

  JobAction next_action() const {
    if (job_.ending || job_.meta.deleted) return Nothing{};
    const bool queued = is_queued(job_, in_.catalog, in_.config);
    if (!owns_workload() && !queued && !(job_.stopping && job_.suspended)) return Nothing{};
    const std::optional<std::string> veto = why_it_may_not_run();
    if (!job_.suspended && (veto || job_.stopping)) return Suspend{veto.value_or("It is being stopped")};
    if (job_.stopping || (veto && amended())) return job_.has_start_time ? JobAction(ClearStartTime{}) : restore();
    if (!owns_workload()) return get_workload();
    if (workload_->meta.deleted || workload_->status.is_finished()) return Nothing{};
    if (job_.suspended && !amended() && !queued) return DeleteWorkload{};
    if (mismatch()) return mend_workload();
    return job_.suspended && !veto ? start() : relabel();
  }

  JobReport report() const {
    if (job_.ending) return {.ending = job_.ending};
    JobReport report{.stopped = job_.suspended && !job_.stopping && !amended() && job_.active == 0,
                     .pods_ready = job_.pods_ready()};
    if (const auto difference = mismatch()) {
      if (prebuilt())
        report.ending = {"OutOfSync", fmt::format("The prebuilt Workload and its Job differ in {}", *difference)};
      return report;
    }
    if (job_.suspended && !job_.stopping && !amended() && !why_it_may_not_run()) {
      if (auto pod = amended_template(); !pod) report.ending = {"FailedToStart", std::move(pod.error())};
    }
    const std::int32_t spare = pod_set().count - job_.remaining();
    if (in_.config.features.reclaimable_pods && pod_set().count > 1 && job_.done > 0 && spare > 0) {
      report.reclaimable[pod_set().name] = spare;
    }
    return report;
  }

 private:
  bool prebuilt() const { return !job_.prebuilt_workload.empty(); }
  bool owns_workload() const {
    return workload_ != nullptr && workload_->meta.controller && workload_->meta.controller->uid == job_.meta.uid;
  }
  const api::PodSet& pod_set() const { return workload_->pod_sets.front(); }
  bool has_one_pod_set() const { return workload_->pod_sets.size() == 1; }

  // Null unless quota is reserved. As in Kueue, assignments go with pod sets by position, whatever their names.
  const api::PodSetAssignment* assignment() const {
    const api::Admission* admission = workload_->status.reservation();
    return admission == nullptr || admission->pod_sets.size() != 1 ? nullptr : &admission->pod_sets.front();
  }

  // Whether the template still carries an admission. A copy of another Job's manifest names another Workload.
  bool amended() const {
    const Name named = pod_.amendable.annotations.get(api::annotation::workload);
    if (named.empty()) return false;
    if (workload_ != nullptr) return named == workload_->meta.key.name;
    return named == (prebuilt() ? job_.prebuilt_workload : api::workload_name_for(api::Job::kind, job_.meta));
  }

  // What the Job has that its Workload does not stand for.
  std::optional<std::string_view> mismatch() const {
    if (!has_one_pod_set()) return "pod sets";
    const api::PodTemplate& queued = *pod_set().pod_template;
    const bool admitted_in_part = pod_set().min_count && assignment() != nullptr && assignment()->count == job_.count();
    if (job_.count() != pod_set().count && !admitted_in_part) return "pod count";
    if (!pod_.runs_the_same(queued)) return "containers";
    const bool at_rest = job_.suspended && !amended();
    if (at_rest && pod_.amendable.tolerations != queued.amendable.tolerations) return "tolerations";
    if (job_.max_execution_seconds() != workload_->max_execution_seconds &&
        (!prebuilt() || job_.max_execution_seconds())) {
      return "time limit";
    }
    if (!job_.suspended || prebuilt()) return std::nullopt;
    // A reservation cannot move to another queue.
    if (job_.queue() != workload_->queue && assignment() != nullptr) return "queue";
    if (!at_rest) return std::nullopt;
    if (min_count_of(job_, in_.config.features) != pod_set().min_count) return "least pod count";
    if (pod_.amendable != queued.amendable || pod_.steering_hash != queued.steering_hash) return "pod template";
    return std::nullopt;
  }

  // Somebody resumed it just as it was admitted. One that an older Kueue started lacks only the labels, and runs on.
  bool lacks_admission() const {
    if (amended()) return false;
    const auto due = amended_template();
    return !due || due->node_selector != pod_.amendable.node_selector ||
           pod_.pod.scheduler_name == in_.config.scheduler.name;
  }

  std::optional<std::string> why_it_may_not_run() const {
    if (!owns_workload()) return "It has no Workload";
    const api::WorkloadStatus& status = workload_->status;
    if (workload_->meta.deleted) return "Its Workload is deleted";
    if (status.is_finished()) return "Its Workload has finished";
    if (const api::Condition* evicted = status.conditions.if_true(api::condition::evicted))
      return evicted->message.string();
    if (const auto difference = mismatch()) return fmt::format("It differs from its Workload in {}", *difference);
    if (!status.is_admitted() || assignment() == nullptr) return "Its Workload is not admitted";
    if (!job_.suspended && lacks_admission()) return "It was resumed without what its admission adds";
    return std::nullopt;
  }

  JobAction mend_workload() const {
    if (prebuilt()) return Nothing{};
    if (workload_->status.reservation() != nullptr) return DeleteWorkload{};
    // They were counted for the old size, and the new one would be charged too little. The report withdraws them.
    if (!workload_->status.reclaimable.empty()) return Nothing{};
    return ReshapeWorkload{};
  }

  JobAction restore() const {
    if (!amended()) return Restore{.pod = pod_.amendable};
    if (!owns_workload() || !has_one_pod_set() || !pod_set().pod_template->problem.empty()) {
      return Restore{.pod = without_own_keys(pod_.amendable)};
    }
    api::Amendable original = pod_set().pod_template->amendable;
    // A prebuilt Workload need not repeat the Job's own labels and annotations.
    if (prebuilt()) {
      original.labels = pod_.amendable.labels;
      original.annotations = pod_.amendable.annotations;
    }
    const bool reduced = pod_set().min_count && job_.count() < pod_set().count;
    return Restore{without_own_keys(std::move(original)), reduced ? std::optional(pod_set().count) : std::nullopt};
  }

  std::expected<api::Amendable, std::string> amended_template() const {
    return amend(pod_.amendable, *workload_, workload_->status.reservation()->cluster_queue, *assignment(),
                 in_.catalog);
  }

  JobAction start() const {
    const Name& queue = workload_->status.reservation()->cluster_queue;
    // Somebody suspended it by hand. Only an eviction stops a queued Job.
    if (amended()) return Start{.pod = pod_.amendable, .cluster_queue = queue};
    if (job_.has_start_time) return ClearStartTime{};
    for (const auto& [resource, flavor] : assignment()->flavors) {
      if (in_.catalog.flavors.named(flavor) == nullptr)
        return Wait{fmt::format("ResourceFlavor {} doesn't exist", flavor.str())};
    }
    auto pod = amended_template();
    if (!pod) return Nothing{};
    const bool reduced = pod_set().min_count && assignment()->count < workload_->needed(pod_set());
    return Start{std::move(*pod), reduced ? std::optional(assignment()->count) : std::nullopt, queue};
  }

  JobAction get_workload() const {
    if (prebuilt()) {
      const std::string_view name = job_.prebuilt_workload.str();
      if (workload_ == nullptr || workload_->meta.deleted)
        return Wait{fmt::format("The prebuilt Workload {} doesn't exist", name)};
      if (!workload_->meta.controller) return AdoptWorkload{};
      const api::OwnerReference& owner = *workload_->meta.controller;
      return Wait{fmt::format("The prebuilt Workload {} belongs to {} {}", name, owner.kind.str(), owner.name.str())};
    }
    if (workload_ != nullptr) {
      return Wait{fmt::format("Workload {} exists, but is not this Job's", workload_->meta.key.name.str())};
    }
    // Pods of an earlier run would otherwise use quota that nobody is charged.
    if (job_.active > 0) return Nothing{};
    auto priority = priority_of(job_.meta.labels, pod_.priority_class, in_.catalog);
    if (!priority) return Wait{std::move(priority.error())};
    return CreateWorkload{std::move(*priority)};
  }

  JobAction relabel() const {
    const bool reserving = workload_->status.reservation() != nullptr;
    RelabelWorkload change;
    if (!reserving && job_.queue() != workload_->queue && !(prebuilt() && job_.queue().empty()))
      change.queue = job_.queue();
    if (!prebuilt() && job_.gated_by != workload_->gated_by) change.gated_by = job_.gated_by;

    // While it reserves, a Workload may change from one WorkloadPriorityClass to another, and in no other way.
    const auto& present = workload_->priority_class;
    const bool may_change = !reserving || (present && present->for_workloads);
    std::optional<Wait> missing;
    if (may_change && !job_.priority_class().empty() && present != api::PriorityClassRef{true, job_.priority_class()}) {
      auto priority = priority_of(job_.meta.labels, pod_.priority_class, in_.catalog);
      if (priority) change.priority = std::move(*priority);
      if (!priority) missing = Wait{std::move(priority.error())};
    }
    if (change.queue || change.gated_by || change.priority) return change;
    return missing ? JobAction(*missing) : Nothing{};
  }

  const JobSituation& in_;
  const api::Job& job_;
  const api::PodTemplate& pod_;
  const api::Workload* workload_;
};

}  // namespace

std::expected<Priority, std::string> priority_of(const api::Labels& labels, const Name& pod_class,
                                                 const cache::QueueCatalog& catalog) {
  if (const Name name = labels.get(api::label::priority_class); !name.empty()) {
    const api::WorkloadPriorityClass* found = catalog.workload_priority_classes.named(name);
    if (found == nullptr) return std::unexpected(fmt::format("WorkloadPriorityClass {} doesn't exist", name.str()));
    return Priority{api::PriorityClassRef{true, name}, found->value};
  }
  const api::PriorityClass* found = catalog.priority_class_of({.priority_class = pod_class});
  if (found != nullptr) return Priority{api::PriorityClassRef{false, found->meta.key.name}, found->value};
  if (!pod_class.empty()) return std::unexpected(fmt::format("PriorityClass {} doesn't exist", pod_class.str()));
  return Priority{};
}

bool is_queued(const api::Job& job, const cache::QueueCatalog& catalog, const config::Configuration& config) {
  return (config.manage_jobs_without_queue_name || !job.queue().empty()) && config.has_framework("batch/job") &&
         catalog.namespace_matches(config.managed_namespaces, job.meta.key.ns);
}

JobAction next_action(const JobSituation& situation) { return Pair(situation).next_action(); }

bool lets_children_run(const api::Workload* ancestors) {
  return ancestors != nullptr && ancestors->status.is_admitted() && !ancestors->status.is_finished();
}

JobAction next_action_of_child(const api::Job& child, const api::Workload* ancestors) {
  if (child.suspended || child.ending || child.meta.deleted || lets_children_run(ancestors)) return Nothing{};
  return SuspendChild{};
}

JobReport report_on(const JobSituation& situation) { return Pair(situation).report(); }

std::optional<std::int32_t> min_count_of(const api::Job& job, const config::Features& features) {
  if (!features.partial_admission || !job.min_parallelism || job.count() == 0) return std::nullopt;
  return std::min(*job.min_parallelism, job.count());
}

}  // namespace berth::scheduler
