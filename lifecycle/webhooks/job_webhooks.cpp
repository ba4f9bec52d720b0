#include "lifecycle/webhooks/job_webhooks.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kinds/built_in.h"
#include "api/kinds/pod_set_site.h"
#include "api/kinds/train_job.h"
#include "api/kueue/encode.h"
#include "api/kueue/topology.h"
#include "config/integrations.h"
#include "lifecycle/job/job_patch.h"
#include "lifecycle/job/workload_draft.h"
#include "lifecycle/webhooks/field.h"
#include "lifecycle/webhooks/metadata_keys.h"
#include "lifecycle/webhooks/queue_webhooks.h"
#include "lifecycle/webhooks/queueing.h"
#include "lifecycle/webhooks/topology_rules.h"

namespace berth::lifecycle {
namespace {

using api::JobKind;
using api::PodSetSite;
using nlohmann::json;
using Lines = std::vector<std::string>;

// Returns an empty result for a malformed job. api::Job reports the error once, and the job must still be suspended.
template <typename Read>
auto unless_malformed(Read read) -> decltype(read()) {
  try {
    return read();
  } catch (const DecodeError&) {
    return {};
  }
}

bool is_exempt(const JobKind& kind, Json job) {
  return unless_malformed([&] { return api::holds(kind.exempt, {.object = job}); });
}

// The job's pod sets, without those whose template the operator would supply.
std::vector<PodSetSite> written_pod_sets(const JobKind& kind, Json job) {
  std::vector<PodSetSite> sites = api::find_pod_sets(kind, job);
  std::erase_if(sites, [](const PodSetSite& site) { return !site.written["spec"] || site.pointer.empty(); });
  return sites;
}

bool names_scheduler(const PodSetSite& site, const config::SchedulerOptions& scheduler) {
  return site.written["spec"]["schedulerName"].text() == scheduler.name.str();
}

bool has_scheduler_patch(Json train_job) {
  return static_cast<bool>(
      validation::find_item(train_job["spec"]["runtimePatches"], "manager", api::scheduler_patch_manager));
}

std::vector<json> scheduler_name_ops(const JobKind& kind, Json job, const config::SchedulerOptions& scheduler) {
  if (kind.admission_site == api::AdmissionSite::RuntimePatch) {
    if (has_scheduler_patch(job) || !may_set_scheduler_name(job, {}, scheduler)) return {};
    return {scheduler_patch_op(job, scheduler.name)};
  }
  const std::vector<PodSetSite> sites = written_pod_sets(kind, job);
  std::vector<Json> specs;
  std::vector<json> ops;
  for (const PodSetSite& site : sites) {
    if (api::holds(site.rule->is_pinned, site.scope())) return {};
    specs.push_back(site.written["spec"]);
    if (!names_scheduler(site, scheduler)) ops.push_back(add_op(site.scheduler_name_pointer, scheduler.name.str()));
  }
  return may_set_scheduler_name(job, specs, scheduler) ? ops : std::vector<json>{};
}

std::vector<json> index_offset_ops(const JobKind& kind, Json job) {
  std::vector<json> ops;
  for (const PodSetSite& site : written_pod_sets(kind, job)) {
    if (!api::holds(site.rule->follows_a_leader, site.scope())) continue;
    json metadata = site.written["metadata"] ? json::parse(site.written["metadata"].dump()) : json::object();
    if (site.written["metadata"]["annotations"][api::topology_key::index_offset]) continue;
    metadata["annotations"][api::topology_key::index_offset] = "1";
    ops.push_back(add_op(site.pointer + "/metadata", std::move(metadata)));
  }
  return ops;
}

// An update sets `schedulerName` only in a job that already named Berth: some operators refuse any change of scheduler.
std::vector<json> edited_scheduler_name_ops(const JobKind& kind, const AdmissionRequest& request,
                                            const config::SchedulerOptions& scheduler) {
  const auto names_berth = [&](const PodSetSite& site) { return names_scheduler(site, scheduler); };
  if (!has_scheduler_patch(request.old_object) &&
      std::ranges::none_of(written_pod_sets(kind, request.old_object), names_berth))
    return {};
  return scheduler_name_ops(kind, request.object, scheduler);
}

bool is_elastic(const JobKind& kind, Json job) {
  return kind.ready_pods && metadata_key::elastic.in(job).text() == "true";
}

std::vector<json> elastic_gate_ops(const JobKind& kind, Json job) {
  std::vector<json> ops;
  for (const PodSetSite& site : is_elastic(kind, job) ? written_pod_sets(kind, job) : std::vector<PodSetSite>()) {
    const Json gates = site.written["spec"]["schedulingGates"];
    if (validation::find_item(gates, "name", api::elastic_gate.str())) continue;
    const json gate{{"name", api::elastic_gate.str()}};
    ops.push_back(gates ? add_op(site.pointer + "/spec/schedulingGates/-", gate)
                        : add_op(site.pointer + "/spec/schedulingGates", json::array({gate})));
  }
  return ops;
}

// The JobSet of a TrainJob is given the scheduler that its label names, on the terms on which Berth rendered it.
AdmissionResponse pass_on_scheduler_name(const AdmissionRequest& request, const config::Configuration& config) {
  const Name named = request.object["metadata"]["labels"][api::label::scheduler_name.str()].name();
  const JobKind* kind = config::find_described_kind(config, request.object["apiVersion"].text(), request.kind);
  if (kind == nullptr) return {};
  const config::SchedulerOptions scheduler{.name = named};
  const std::vector<json> ops = unless_malformed([&] {
    return request.old_object ? edited_scheduler_name_ops(*kind, request, scheduler)
                              : scheduler_name_ops(*kind, request.object, scheduler);
  });
  return {.patch = ops.empty() ? "" : api::to_body(ops)};
}

std::vector<json> queueing_ops(const JobKind& kind, Json job, const WebhookContext& context,
                               const config::Configuration& config) {
  const std::optional<Name> queue = queue_to_assign(job, context, config);
  if (!queue) return {};
  std::vector<json> ops;
  if (!queue->empty()) ops.push_back(set_queue_op(job, *queue));
  for (json& op : suspend_ops(kind, kind.suspend.objects_on_the_way(job), true)) ops.push_back(std::move(op));
  for (json& op : unless_malformed([&] { return scheduler_name_ops(kind, job, config.scheduler); }))
    ops.push_back(std::move(op));
  for (json& op : unless_malformed([&] { return elastic_gate_ops(kind, job); })) ops.push_back(std::move(op));
  return ops;
}

const MetadataKey min_pods{"annotations", api::annotation::min_pods};
const MetadataKey min_parallelism{"annotations", api::annotation::min_parallelism};
const MetadataKey equal_completions{"annotations", api::annotation::completions_equal_parallelism};

void append(Lines& to, const Lines& more) { to.insert(to.end(), more.begin(), more.end()); }

// The problems that a job has in itself, whatever it was before an update.
Lines shape_problems(const JobKind& kind, Json job) {
  Lines problems = unless_malformed([&] { return api::remarks_on(kind.refusals, job); });
  append(problems, unless_malformed([&] {
           std::vector<AnnotatedPodSet> pod_sets;
           const std::vector<PodSetSite> sites = written_pod_sets(kind, job);
           for (const PodSetSite& site : sites) {
             pod_sets.push_back({site.path + ".metadata", site.written["metadata"]["annotations"], site.count()});
           }
           return topology_problems(pod_sets);
         }));
  return problems;
}

bool is_suspended(const JobKind& kind, Json job) {
  return unless_malformed([&] { return kind.suspend.find({.object = job}).boolean(); });
}

class JobCheck {
 public:
  JobCheck(const JobKind& kind, const AdmissionRequest& request, const WebhookContext& context)
      : kind_(kind),
        job_(request.object),
        old_(request.old_object),
        context_(context),
        metadata_(job_, old_),
        while_running_(fmt::format(" while the {} is not suspended", kind.name.str())) {}

  Lines problems() && {
    metadata_.check_syntax();
    if (old_) check_update();
    if (&kind_ == &api::batch_job()) check_partial_admission();
    if (!context_.has_queued_ancestor) check_elasticity();
    // A child has only a part of its ancestor's pods, and those were checked as a whole.
    if (metadata_key::queue_name.in(job_) && !context_.has_queued_ancestor && !is_exempt(kind_, job_)) check_shape();
    return std::move(metadata_.problems);
  }

 private:
  bool runs(Json job) const { return !is_suspended(kind_, job); }

  void check_shape() {
    Lines problems = shape_problems(kind_, job_);
    if (!problems.empty() && metadata_key::queue_name.in(old_)) {
      const Lines inherited = shape_problems(kind_, old_);
      std::erase_if(problems, [&](const std::string& problem) { return std::ranges::count(inherited, problem) > 0; });
    }
    append(metadata_.problems, problems);
  }

  void check_update() {
    using namespace metadata_key;
    metadata_.refuse_removal(priority_class);
    if (context_.ns.has_default_queue)
      metadata_.refuse_removal(queue_name, " in a namespace that has a default LocalQueue");
    if (runs(old_) || runs(job_))
      metadata_.refuse_changes({time_limit, prebuilt_label, prebuilt_annotation}, while_running_);
    if (!runs(job_)) return;
    metadata_.refuse_changes({queue_name}, while_running_);
    metadata_.refuse_addition(priority_class, while_running_);
  }

  void check_elasticity() {
    using metadata_key::elastic;
    if (old_) metadata_.refuse_changes({elastic});
    if (!kind_.ready_pods) metadata_.refuse_elasticity();
    const bool may_shrink = &kind_ == &api::batch_job() && is_elastic(kind_, job_);
    metadata_.require(
        min_pods, [&](auto text) { return may_shrink && api::parse_positive(text); },
        fmt::format("a whole number above 0, on a batch/v1 Job that has the annotation {}", elastic.key.str()));
    if (!is_elastic(kind_, job_) || old_) return;
    for (const MetadataKey& key : {min_parallelism, metadata_key::prebuilt_label, metadata_key::prebuilt_annotation}) {
      if (key.in(job_)) metadata_.refuse(key, fmt::format("cannot be set together with {}", elastic.key.str()));
    }
    for (const PodSetSite& site : unless_malformed([&] { return written_pod_sets(kind_, job_); })) {
      using namespace api::topology_key;
      for (const std::string_view key : {required, preferred, slice_level, slice_layers}) {
        if (!site.written["metadata"]["annotations"][key]) continue;
        metadata_.problems.push_back(fmt::format(
            "{}.metadata.annotations[{}]: an elastic job can have only an unconstrained topology", site.path, key));
      }
    }
  }

  void check_partial_admission() {
    const Json spec = job_["spec"];
    const std::int32_t parallelism = spec["parallelism"].int32(1);
    const std::int32_t pods = std::min(parallelism, spec["completions"].int32(parallelism));
    metadata_.require(
        min_parallelism, [&](auto text) { return api::parse_positive(text).value_or(pods) < pods; },
        fmt::format("a whole number above 0 and below the Job's {} pods", pods));
    metadata_.require(
        equal_completions, [](auto text) { return api::parse_boolean(text).has_value(); }, R"("true" or "false")");
    if (old_ && runs(old_)) {
      if (runs(job_)) metadata_.refuse_changes({equal_completions}, while_running_);
      if (min_parallelism.in(old_) && spec["parallelism"].int32() != old_["spec"]["parallelism"].int32()) {
        metadata_.problems.push_back(
            fmt::format("spec.parallelism: field is immutable{}, since it may be admitted in part", while_running_));
      }
    }
    if (api::parse_boolean(equal_completions.in(job_).text()) != true || !metadata_.changed(equal_completions)) return;
    if (spec["completionMode"].text() != "Indexed")
      metadata_.refuse(equal_completions, "needs spec.completionMode Indexed");
    if (spec["completions"].optional_int32() != parallelism) {
      metadata_.refuse(equal_completions, "needs spec.completions to equal spec.parallelism");
    }
  }

  const JobKind& kind_;
  Json job_;
  Json old_;
  WebhookContext context_;
  MetadataCheck metadata_;
  std::string while_running_;
};

Lines warnings_for(const JobKind& kind, Json object) {
  Lines warnings = unless_malformed([&] { return unsupported_requests(kind, object); });
  // The API server has validated a batch/v1 Job in full.
  for (const std::string_view key :
       {api::topology_key::required, api::topology_key::preferred, api::topology_key::unconstrained}) {
    if (object["metadata"]["annotations"][key])
      warnings.push_back(fmt::format("metadata.annotations[{}]: has no effect here. Put it on the pod template", key));
  }
  if (&kind == &api::batch_job()) return warnings;
  const api::Job job = api::Job::decode(kind, object);
  if (job.exempt)
    warnings.push_back(fmt::format("this {} has no pods to queue, so its queue label has no effect", kind.name.str()));
  if (!job.problem.empty())
    warnings.push_back(fmt::format("the job is not queued until this is fixed: {}", job.problem.str()));
  if (min_parallelism.in(object)) {
    warnings.push_back(fmt::format("annotation {} is not supported: only a batch/v1 Job is admitted in part",
                                   min_parallelism.key.str()));
  }
  return warnings;
}

// Judges an object that has a queue label, but whose kind, or version of that kind, Berth does not queue.
AdmissionResponse judge_unqueued(const AdmissionRequest& request, const WebhookContext& context,
                                 const config::Configuration& config) {
  if (context.has_queued_ancestor) return {};
  const api::Kind kind{request.object["apiVersion"].text(), request.kind, {}};
  const std::string framework = api::framework_of(kind);
  const std::vector<const JobKind*> described = config::described_kinds(config);
  const auto queued = std::ranges::find(described, framework, &JobKind::framework);
  if (queued == described.end() || !config.has_framework(framework)) {
    std::string warning = unqueued_kind_warning(kind, config);
    return warning.empty() ? AdmissionResponse{} : AdmissionResponse{.warnings = {std::move(warning)}};
  }
  // Where both versions are served, the API server asks about the converted object too.
  if (context.is_served || !context.ns.managed || metadata_key::queue_name.in(request.old_object)) return {};
  MetadataCheck metadata(request.object, request.old_object);
  metadata.refuse(
      metadata_key::queue_name,
      fmt::format("Berth queues this kind only as {}, which the cluster does not serve, so this {} {} would "
                  "run outside quota",
                  (*queued)->api_version.str(), kind.api_version, kind.name));
  return {.problems = std::move(metadata.problems)};
}

}  // namespace

const JobKind* enabled_kind_of(const AdmissionRequest& request, const config::Configuration& config) {
  const JobKind* kind = config::find_described_kind(config, request.object["apiVersion"].text(), request.kind);
  return kind != nullptr && config.has_framework(kind->framework()) ? kind : nullptr;
}

AdmissionResponse mutate_job(const AdmissionRequest& request, const WebhookContext& context,
                             const config::Configuration& config) {
  const Json job = request.object;
  if (request.kind == api::TrainingRuntime::job_set_kind.name &&
      job["metadata"]["labels"][api::label::scheduler_name.str()] &&
      validation::find_item(job["metadata"]["ownerReferences"], "kind", "TrainJob"))
    return pass_on_scheduler_name(request, config);
  const JobKind* kind = enabled_kind_of(request, config);
  if (kind == nullptr || !context.ns.managed || context.has_queued_ancestor || is_exempt(*kind, job)) return {};
  std::vector<json> ops =
      request.old_object ? unless_malformed([&] { return edited_scheduler_name_ops(*kind, request, config.scheduler); })
                         : queueing_ops(*kind, job, context, config);
  if (ops.empty()) return {};
  for (json& op : unless_malformed([&] { return index_offset_ops(*kind, job); })) ops.push_back(std::move(op));
  return {.patch = api::to_body(ops)};
}

AdmissionResponse validate_job(const AdmissionRequest& request, const WebhookContext& context,
                               const config::Configuration& config) {
  const JobKind* kind = enabled_kind_of(request, config);
  if (kind == nullptr) return judge_unqueued(request, context, config);
  if (!context.ns.managed) {
    return {.warnings = {fmt::format("managedJobsNamespaceSelector leaves out namespace {}, so this {} runs outside "
                                     "any quota, in spite of its queue label",
                                     request.key.ns.str(), request.kind)}};
  }
  AdmissionResponse response{.problems = JobCheck(*kind, request, context).problems()};
  append(response.problems, admission_gate_problems(request));
  if (response.problems.empty() && !context.has_queued_ancestor)
    response.warnings = warnings_for(*kind, request.object);
  if (context.is_forbidden) {
    response.warnings.push_back(
        fmt::format("RBAC did not let Berth list {} when it last tried, and until it does they stay suspended",
                    kind->plural.str()));
  }
  return response;
}

AdmissionResponse validate_final_job(const AdmissionRequest& request, const WebhookContext& context,
                                     const config::Configuration& config) {
  const bool labelled = metadata_key::queue_name.in(request.object) || metadata_key::queue_name.in(request.old_object);
  AdmissionResponse response = labelled ? validate_job(request, context, config) : AdmissionResponse{};
  const JobKind* kind = request.old_object ? nullptr : enabled_kind_of(request, config);
  if (kind != nullptr && !is_suspended(*kind, request.object) && !is_exempt(*kind, request.object) &&
      queue_to_assign(request.object, context, config)) {
    response.problems.push_back(unheld_problem(kind->suspend.string(), request.kind, "suspended"));
  }
  return response;
}

}  // namespace berth::lifecycle
