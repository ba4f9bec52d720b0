#include "lifecycle/job/job_action.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "api/keys.h"
#include "api/kinds/job_kind.h"
#include "lifecycle/job/slices.h"
#include "scheduler/gangs/planned_pods.h"

namespace berth::lifecycle {
namespace {

using namespace job_action;
using api::JobPodSet;
using api::PodSet;
using api::PodSetInfo;

// The Workload's template as the job has it.
PodSetInfo without_marks(PodSetInfo queued, const api::OperatorMarks& marks) {
  for (const auto& [key, value] : marks.labels) {
    if (queued.labels.get(key) == value) queued.labels.erase(key);
  }
  for (const auto& [key, value] : marks.annotations) {
    if (queued.annotations.get(key) == value) queued.annotations.erase(key);
  }
  return queued;
}

api::Labels with_keys_of(const api::Labels& present, const api::Labels& original) {
  api::Labels kept;
  for (const auto& [key, value] : original) {
    if (present.contains(key)) kept[key] = value;
  }
  return kept;
}

bool is_active(const JobInputs& in) { return in.job.leaves_children ? in.has_running_child : in.job.active; }

// The parent's admission may have changed since it made the child, so the child gets the parent's present templates.
JobAction resume_child(const api::Job& child, const api::Job& parent) {
  Start start;
  for (const JobPodSet& pods : child.pod_sets) {
    const auto origin = std::ranges::find(parent.pod_sets, pods.name, &JobPodSet::name);
    if (origin == parent.pod_sets.end()) return Nothing{};
    start.pods.push_back(origin->pod_template.info);
    start.cluster_queue = start.pods.back().labels.get(api::label::cluster_queue);
  }
  return start.pods.empty() ? JobAction(Nothing{}) : start;
}

// Compares a job with its Workload, and decides the next write to either. Their pod sets are matched by position.
class JobSync {
 public:
  explicit JobSync(const JobInputs& inputs) : in_(inputs), job_(inputs.job), workload_(inputs.workload) {}

  JobAction next_action() const {
    if (job_.ending || job_.meta.deleted || job_.awaits_runtime) return Nothing{};
    const bool queued = is_queued(job_, in_.catalog, in_.config);
    if (!owns_workload() && !queued && !(job_.stopping && job_.suspended)) return Nothing{};
    const std::optional<std::string> stop_reason = why_it_may_not_run();
    if (!job_.suspended && (stop_reason || job_.stopping))
      return suspend(stop_reason.value_or("The job is being stopped"));
    if (job_.stopping || (stop_reason && has_admission())) return finish_stopping();
    if (!job_.problem.empty()) return handle_malformed();
    if (!owns_workload()) return get_workload();
    if (in_.growth != nullptr && !in_.growth->meta.deleted && (workload_is_over() || mismatch()))
      return DeleteSlice{in_.growth};
    if (workload_is_over()) return Nothing{};
    if (job_.suspended && !has_admission() && !queued) return DeleteWorkload{};
    if (mismatch()) return update_workload();
    JobAction relabelling = relabel({job_.meta.labels, job_.gated_by, prebuilt(), job_.terms}, *workload_, in_.catalog);
    // A new slice takes its priority and terms from the present one, which must have the job's first.
    const bool may_resize = is_elastic() && !std::holds_alternative<RelabelWorkload>(relabelling);
    if (std::optional<JobAction> action = may_resize ? resize(in_) : std::nullopt) return *std::move(action);
    return job_.suspended && !stop_reason && workload_->active ? start() : relabelling;
  }

  JobReport report() const {
    if (job_.ending) return {.ending = job_.ending, .pods_ready = job_.pods_ready};
    const bool at_rest = job_.suspended && !job_.stopping && !has_admission();
    JobReport report{.stopped = at_rest && !is_active(in_), .pods_ready = job_.pods_ready, .startup = job_.startup};
    if (job_.on_hold) report.on_hold = "The job's operator will not run it";
    if (const auto difference = mismatch()) {
      if (prebuilt())
        report.ending = {"OutOfSync", fmt::format("The prebuilt Workload and its job differ in {}", *difference)};
      return report;
    }
    if (at_rest && !why_it_may_not_run()) {
      if (auto pods = admitted_templates(); !pods) report.ending = {"FailedToStart", std::move(pods.error())};
    }
    report.pods_ready |= is_elastic() && lacks_only_growth(in_);
    report.reclaimable = reclaimable();
    report.outgrown = outgrown().value_or("");
    return report;
  }

 private:
  bool prebuilt() const { return !job_.prebuilt_workload.empty(); }
  bool owns_workload() const {
    return workload_ != nullptr && workload_->meta.controller && workload_->meta.controller->uid == job_.meta.uid;
  }
  // The Workload decides, since a job may have been queued before it was elastic.
  bool is_elastic() const { return owns_workload() && workload_->slice && !prebuilt(); }
  bool changes_only_at_rest() const { return job_.kind->admission_site == api::AdmissionSite::RuntimePatch; }
  bool workload_is_over() const { return workload_->meta.deleted || workload_->status.is_finished(); }
  auto positions() const { return std::views::iota(std::size_t{0}, job_.pod_sets.size()); }

  // Null unless quota is reserved for every pod set.
  const api::Admission* admission() const {
    const api::Admission* reserved = workload_->status.reservation();
    return reserved != nullptr && reserved->pod_sets.size() == workload_->pod_sets.size() ? reserved : nullptr;
  }

  // Falls back to the position, since another controller may have given the assignments other names.
  const api::PodSetAssignment& assignment(std::size_t position) const {
    const api::PodSetAssignment* named = admission()->find(workload_->pod_sets[position].name);
    return named != nullptr ? *named : admission()->pod_sets[position];
  }

  // Whether the template still has what admission merged into it. A template that was copied from another job names
  // another Workload, and does not count.
  bool has_admission(const JobPodSet& pods) const {
    const api::Labels& annotations = pods.pod_template.info.annotations;
    const Name named = annotations.get(api::annotation::workload);
    if (named.empty()) return false;
    if (workload_ == nullptr) return job_.is_elastic || named == workload_name_of(job_);
    return workload_->slice ? annotations.get(api::annotation::slice_name) == workload_->slice->first
                            : named == workload_->meta.key.name;
  }

  bool has_admission() const {
    return std::ranges::any_of(job_.pod_sets, [this](const JobPodSet& pods) { return has_admission(pods); });
  }

  // The first difference between the job and its Workload, such as "pod count". Empty if they match.
  std::optional<std::string_view> mismatch() const {
    if (job_.pod_sets.size() != workload_->pod_sets.size()) return "pod sets";
    const bool at_rest = job_.suspended && !has_admission();
    for (const std::size_t i : positions()) {
      if (const auto difference = mismatch(i, at_rest)) return difference;
    }
    if (job_.max_execution_seconds() != workload_->max_execution_seconds &&
        (!prebuilt() || job_.max_execution_seconds())) {
      return "time limit";
    }
    // A reservation cannot move to another queue.
    if (job_.suspended && !prebuilt() && job_.queue() != workload_->queue && admission() != nullptr) return "queue";
    return std::nullopt;
  }

  std::optional<std::string_view> mismatch(std::size_t position, bool at_rest) const {
    const JobPodSet& pods = job_.pod_sets[position];
    const PodSet& pod_set = workload_->pod_sets[position];
    const api::PodTemplate& own = pods.pod_template;
    const api::PodTemplate& queued = *pod_set.pod_template;
    const bool admitted_in_part =
        pod_set.min_count && admission() != nullptr && assignment(position).count == pods.count;
    const bool paused_since = pods.paused && admission() != nullptr;
    if (pods.count != pod_set.count && !admitted_in_part && !paused_since && !is_elastic()) return "pod count";
    if (is_elastic() && pods.name != pod_set.name) return "pod sets";
    if (!own.runs_the_same(queued)) return "containers";
    if (!at_rest) return std::nullopt;
    if (own.info.tolerations != queued.info.tolerations) return "tolerations";
    if (prebuilt()) return std::nullopt;
    if (min_count_of(pods, in_.config.features) != pod_set.min_count) return "least pod count";
    // An earlier release planned with fewer marks, which is no reason to give up a reservation.
    if (names_berth(own) && admission() == nullptr && !pods.marks.are_in(queued.info)) return "pod template";
    const bool same = own.info == without_marks(queued.info, pods.marks) &&
                      own.node_selection_hash == queued.node_selection_hash && names_berth(own) == names_berth(queued);
    return same ? std::nullopt : std::optional<std::string_view>("pod template");
  }

  bool names_berth(const api::PodTemplate& pod) const { return pod.pod.scheduler_name == in_.config.scheduler.name; }

  // Whether a running job's template lacks what admission adds: somebody resumed the job just as it was admitted, or
  // has replaced a template since. A job that Kueue started without TopologyAwareScheduling lacks only the annotation
  // that names its Workload, and runs on.
  bool lacks_admission(std::size_t position) const {
    const JobPodSet& pods = job_.pod_sets[position];
    if (has_admission(pods) || pods.pointer.empty()) return false;
    const auto due = admitted_template(position);
    return !due || due->node_selector != pods.pod_template.info.node_selector || names_berth(pods.pod_template);
  }

  std::optional<std::string> why_it_may_not_run() const {
    if (!job_.problem.empty()) return job_.problem.string();
    if (!owns_workload()) return "The job has no Workload";
    const api::WorkloadStatus& status = workload_->status;
    if (workload_->meta.deleted) return "The job's Workload is deleted";
    if (status.is_finished()) return "The job's Workload has finished";
    if (const api::Condition* evicted = status.conditions.if_true(api::condition::evicted))
      return evicted->message.string();
    if (const auto difference = mismatch()) return fmt::format("The job differs from its Workload in {}", *difference);
    if (!status.is_admitted() || admission() == nullptr) return "The job's Workload is not admitted";
    if (auto why = outgrown()) return why;
    if (!job_.suspended && std::ranges::any_of(positions(), [this](std::size_t i) { return lacks_admission(i); })) {
      return "The job was resumed without the node selectors and labels that its admission adds";
    }
    return std::nullopt;
  }

  std::int32_t finished_pods(std::size_t position) const {
    if (is_elastic()) return 0;
    const std::int32_t count = workload_->pod_sets[position].count;
    return std::max(0, count - job_.pod_sets[position].remaining.value_or(count));
  }

  NameMap<std::int32_t> reclaimable() const {
    NameMap<std::int32_t> spare;
    if (!in_.config.features.reclaimable_pods || job_.may_restart) return spare;
    // A job whose only pod is done is about to end, which frees the quota anyway.
    if (workload_->pod_sets.size() == 1 && workload_->pod_sets.front().count == 1) return spare;
    for (const std::size_t i : positions()) {
      if (finished_pods(i) > 0) spare[workload_->pod_sets[i].name] = finished_pods(i);
    }
    return spare;
  }

  // Reclaimed quota may be in use by others, so a job that needs its finished pods again must be queued again.
  std::optional<std::string> outgrown() const {
    if (admission() == nullptr || !job_.problem.empty()) return std::nullopt;
    for (const std::size_t i : positions()) {
      const PodSet& pod_set = workload_->pod_sets[i];
      const std::int32_t wanted = pod_set.count - finished_pods(i);
      if (wanted <= workload_->needed(pod_set)) continue;
      return fmt::format("Pod set {} needs {} pods again, but kept quota for only {}", pod_set.name.str(), wanted,
                         workload_->needed(pod_set));
    }
    return std::nullopt;
  }

  JobAction update_workload() const {
    if (prebuilt()) return Nothing{};
    if (workload_->status.reservation() != nullptr) return DeleteWorkload{};
    // The reclaimable pods were counted for the old size, so the new size would be charged too little. Wait until the
    // job's report has withdrawn them.
    if (!workload_->status.reclaimable.empty()) return Nothing{};
    return ReshapeWorkload{};
  }

  JobAction handle_malformed() const {
    if (owns_workload() && !prebuilt() && !workload_is_over()) return DeleteWorkload{};
    return Wait{fmt::format("The job is not queued until this is fixed: {}", job_.problem.str()), "Malformed"};
  }

  JobAction suspend(std::string why) const {
    return Suspend{std::move(why), !job_.stops_in_steps && !changes_only_at_rest() && has_admission()
                                       ? std::optional(restore())
                                       : std::nullopt};
  }

  // From Kubernetes 1.36, a batch/v1 Job's template is frozen for as long as the Job has active pods.
  JobAction finish_stopping() const {
    if (job_.has_start_time) return ClearStartTime{};
    return (job_.stops_in_steps || changes_only_at_rest()) && job_.active ? JobAction(Nothing{}) : restore();
  }

  // The Workload's pod set that a started template came from, or null. The job's pod sets may have been edited since.
  const PodSet* origin_of(std::size_t position) const {
    if (!owns_workload()) return nullptr;
    const std::vector<PodSet>& all = workload_->pod_sets;
    const Name name = job_.pod_sets[position].pod_template.info.labels.get(api::label::pod_set);
    auto found = std::ranges::find(all, name, &PodSet::name);
    if (found == all.end() && all.size() == job_.pod_sets.size())
      found = all.begin() + static_cast<std::ptrdiff_t>(position);
    return found != all.end() && found->pod_template->problem.empty() ? &*found : nullptr;
  }

  PodSetInfo original_template(const JobPodSet& pods, const PodSet* origin) const {
    const PodSetInfo& present = pods.pod_template.info;
    if (origin == nullptr) return scheduler::without_own_keys(present);
    PodSetInfo original = origin->pod_template->info;
    // A prebuilt Workload need not repeat the job's own labels and annotations. Any other has the operator's too.
    original.labels = prebuilt() ? present.labels : with_keys_of(present.labels, original.labels);
    original.annotations = prebuilt() ? present.annotations : with_keys_of(present.annotations, original.annotations);
    return scheduler::without_own_keys(std::move(original));
  }

  Restore restore() const {
    Restore restore;
    for (const std::size_t i : positions()) {
      const JobPodSet& pods = job_.pod_sets[i];
      const PodSet* origin = has_admission(pods) ? origin_of(i) : nullptr;
      restore.pods.push_back(has_admission(pods) ? original_template(pods, origin) : pods.pod_template.info);
      if (origin != nullptr && origin->min_count && pods.count < origin->count) restore.parallelism = origin->count;
    }
    return restore;
  }

  std::expected<PodSetInfo, std::string> admitted_template(std::size_t position) const {
    const JobPodSet& pods = job_.pod_sets[position];
    // Somebody suspended the job by hand, so its template is ready as it is. Only an eviction stops a queued job.
    if (has_admission(pods)) return pods.pod_template.info;
    return scheduler::merge_admission(pods.pod_template.info, *workload_, admission()->cluster_queue,
                                      assignment(position), in_.catalog, scheduler::MergeInto::JobTemplate);
  }

  std::expected<std::vector<PodSetInfo>, std::string> admitted_templates() const {
    std::vector<PodSetInfo> templates;
    for (const std::size_t i : positions()) {
      auto pod = admitted_template(i);
      if (!pod) return std::unexpected(std::move(pod.error()));
      templates.push_back(std::move(*pod));
    }
    return templates;
  }

  JobAction start() const {
    if (job_.has_start_time && !has_admission()) return ClearStartTime{};
    // The operator may not have seen the job suspended yet, and would keep pods that lack what the admission adds.
    if (job_.active && !has_admission())
      return Wait{"The job starts once its status shows that its earlier pods have stopped"};
    Start start{.cluster_queue = admission()->cluster_queue, .resumes = !changes_only_at_rest() || has_admission()};
    for (const std::size_t i : positions()) {
      if (has_admission(job_.pod_sets[i])) continue;
      for (const auto& [resource, flavor] : assignment(i).flavors) {
        if (in_.catalog.flavors.named(flavor) == nullptr)
          return Wait{fmt::format("ResourceFlavor {} doesn't exist", flavor.str())};
      }
      const PodSet& pod_set = workload_->pod_sets[i];
      if (!pod_set.min_count || assignment(i).count >= workload_->needed(pod_set)) continue;
      if (!job_.stops_in_steps)
        return Wait{"The job's Workload is admitted in part, and only a batch/v1 Job can run with fewer pods"};
      start.parallelism = assignment(i).count;
    }
    auto pods = admitted_templates();
    if (!pods) return Nothing{};
    start.pods = std::move(*pods);
    return start;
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
      return Wait{fmt::format("Workload {} exists, but is not this job's", workload_->meta.key.name.str())};
    }
    // Pods of an earlier run would otherwise use resources that no quota is charged for.
    if (is_active(in_)) return Wait{"The job is queued once its status shows that its pods have stopped"};
    auto priority = priority_of(job_.meta.labels, job_.pod_class, in_.catalog);
    if (!priority) return Wait{.why = std::move(priority.error()), .lacks_priority_class = true};
    return CreateWorkload{std::move(*priority)};
  }

  const JobInputs& in_;
  const api::Job& job_;
  const api::Workload* workload_;
};

}  // namespace

std::expected<Priority, std::string> priority_of(const api::Labels& labels, const Name& pod_class,
                                                 const cache::QueueCatalog& catalog) {
  static const Name default_class = "default";
  Name name = labels.get(api::label::priority_class);
  if (name.empty() && catalog.has_priority_defaulting &&
      catalog.workload_priority_classes.named(default_class) != nullptr)
    name = default_class;
  if (!name.empty()) {
    const api::WorkloadPriorityClass* found = catalog.workload_priority_classes.named(name);
    if (found == nullptr) return std::unexpected(fmt::format("WorkloadPriorityClass {} doesn't exist", name.str()));
    return Priority{api::PriorityClassRef{true, name}, found->value};
  }
  const api::PriorityClass* found = catalog.priority_class_of({.priority_class = pod_class});
  if (found != nullptr) return Priority{api::PriorityClassRef{false, found->meta.key.name}, found->value};
  if (!pod_class.empty()) return std::unexpected(fmt::format("PriorityClass {} doesn't exist", pod_class.str()));
  return Priority{};
}

Name workload_name_of(const api::Job& job) {
  if (!job.prebuilt_workload.empty()) return job.prebuilt_workload;
  return api::workload_name_for(job.ref().kind, job.meta, job.is_elastic ? std::to_string(job.meta.generation) : "");
}

Name slice_name_after(const api::Workload& predecessor, const api::Job& job) {
  return api::workload_name_for(job.ref().kind, job.meta,
                                fmt::format("{}\n{}", job.meta.generation, predecessor.meta.uid.str()));
}

bool is_queued(const api::Job& job, const cache::QueueCatalog& catalog, const config::Configuration& config) {
  return (config.manage_jobs_without_queue_name || !job.queue().empty()) && !job.exempt &&
         catalog.namespace_matches(config.managed_namespaces, job.meta.key.ns);
}

JobAction next_action(const JobInputs& inputs) { return JobSync(inputs).next_action(); }

JobAction relabel(const JobMetadata& job, const api::Workload& workload, const cache::QueueCatalog& catalog) {
  const bool reserving = workload.status.reservation() != nullptr;
  const Name queue = job.labels.get(api::label::queue_name);
  RelabelWorkload change;
  if (!reserving && queue != workload.queue && !(job.prebuilt && queue.empty())) change.queue = queue;
  if (!job.prebuilt && job.gated_by != workload.gated_by) change.gated_by = job.gated_by;
  if (std::optional<api::JobTerms> terms = job.terms) {
    // A prebuilt Workload may have terms of its own.
    if (job.prebuilt && !terms->opportunistic) terms->opportunistic = workload.terms.opportunistic;
    if (job.prebuilt && !terms->movable) terms->movable = workload.terms.movable;
    if (terms != workload.terms) change.terms = terms;
  }

  // While a Workload holds quota, its priority may only change from one WorkloadPriorityClass to another.
  const auto& present = workload.priority_class;
  const bool may_change = !reserving || (present && present->for_workloads);
  const Name wanted = job.labels.get(api::label::priority_class);
  std::optional<Wait> missing;
  if (may_change && !wanted.empty() && present != api::PriorityClassRef{true, wanted}) {
    auto priority = priority_of(job.labels, {}, catalog);
    if (priority) change.priority = std::move(*priority);
    if (!priority) missing = Wait{.why = std::move(priority.error()), .lacks_priority_class = true};
  }
  if (change.queue || change.gated_by || change.priority || change.terms) return change;
  return missing ? JobAction(*missing) : Nothing{};
}

JobAction next_action_of_child(const api::Job& child, bool ancestor_admitted, const api::Job* parent) {
  if (child.ending || child.meta.deleted) return Nothing{};
  const bool is_left = parent != nullptr && parent->leaves_children;
  const bool may_run = ancestor_admitted && !(is_left && parent->suspended);
  if (!child.suspended) return may_run ? JobAction(Nothing{}) : SuspendChild{};
  // The MPI operator 0.8.2 clears this before it resumes its launcher, but its own role does not let it.
  if (child.has_start_time && parent != nullptr && !parent->kind->early_pod_set.empty()) return ClearStartTime{};
  return may_run && is_left && !child.active ? resume_child(child, *parent) : Nothing{};
}

bool is_running(const api::Job& child) {
  return !child.ending && !child.meta.deleted && (!child.suspended || child.active);
}

JobReport report_on(const JobInputs& inputs) { return JobSync(inputs).report(); }

std::optional<Time> stop_deadline(const JobInputs& inputs) {
  const api::Job& job = inputs.job;
  const api::Workload* workload = inputs.workload;
  if (workload == nullptr || workload->status.reservation() == nullptr || workload->status.is_finished()) return {};
  if (job.ending || (job.suspended && !is_active(inputs))) return {};
  const api::Condition* evicted = workload->status.conditions.if_true(api::condition::evicted);
  const std::optional<Time> since = evicted != nullptr ? evicted->since : workload->meta.deleted;
  return since.transform([&](Time time) -> Time { return time + inputs.config.scheduler.replan_timeout; });
}

std::optional<std::int32_t> min_count_of(const JobPodSet& pods, const config::Features& features) {
  if (!features.partial_admission || !pods.min_count || pods.count == 0) return std::nullopt;
  return std::min(*pods.min_count, pods.count);
}

}  // namespace berth::lifecycle
