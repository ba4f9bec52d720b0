#include <fmt/core.h>

#include "api/kinds/built_in.h"
#include "config/integrations.h"
#include "controller/jobs/job_calls.h"
#include "controller/jobs/job_review.h"
#include "controller/jobs/marks.h"
#include "controller/jobs/not_queued.h"
#include "controller/jobs/other_kinds.h"
#include "controller/jobs/topology_rules.h"
#include "controller/validation/validate.h"

namespace berth::controller {
namespace {

using api::JobKind;
using api::PodSetSite;
using Lines = std::vector<std::string>;

const Mark min_parallelism{"annotations", api::annotation::min_parallelism};
const Mark equal_completions{"annotations", api::annotation::completions_equal_parallelism};

void append(Lines& to, const Lines& more) { to.insert(to.end(), more.begin(), more.end()); }

// The rules that bear on a job as it is, whatever it was before.
Lines shape_problems(const JobKind& kind, Json job) {
  Lines problems = unless_malformed([&] { return api::remarks_on(kind.refusals, job); });
  append(problems, unless_malformed([&] {
           std::vector<AnnotatedPodSet> pod_sets;
           for (const PodSetSite& site : written_pod_sets(kind, job)) {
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
  JobCheck(const JobKind& kind, const Review& review, const JobSetting& setting)
      : kind_(kind),
        job_(review.object),
        old_(review.old_object),
        setting_(setting),
        marks_(job_, old_),
        frozen_(fmt::format("field is immutable while the {} is not suspended", kind.name.str())) {}

  Lines problems() && {
    marks_.check_syntax();
    if (old_) check_update();
    if (&kind_ == &api::batch_job()) check_partial_admission();
    // A child has only a part of its ancestor's pods, and those were checked as a whole.
    if (mark::queue_name.in(job_) && !setting_.has_queued_ancestor && !is_exempt(kind_, job_)) check_shape();
    return std::move(marks_.problems);
  }

 private:
  bool runs(Json job) const { return !is_suspended(kind_, job); }

  void check_shape() {
    Lines problems = shape_problems(kind_, job_);
    if (!problems.empty() && mark::queue_name.in(old_)) {
      const Lines inherited = shape_problems(kind_, old_);
      std::erase_if(problems, [&](const std::string& problem) { return std::ranges::count(inherited, problem) > 0; });
    }
    append(marks_.problems, problems);
  }

  void check_update() {
    using mark::priority_class;
    using mark::queue_name;
    if (marks_.changed(priority_class) && priority_class.in(job_).text().empty())
      marks_.refuse(priority_class, "cannot be removed");
    if (marks_.changed(queue_name) && queue_name.in(job_).text().empty() && setting_.terms.has_default_queue) {
      marks_.refuse(queue_name, "cannot be removed in a namespace that has a default LocalQueue");
    }
    for (const Mark& fixed : {mark::time_limit, mark::prebuilt_label, mark::prebuilt_annotation}) {
      if ((runs(old_) || runs(job_)) && marks_.changed(fixed)) marks_.refuse(fixed, frozen_);
    }
    if (runs(job_) && marks_.changed(queue_name)) marks_.refuse(queue_name, frozen_);
    if (runs(job_) && marks_.changed(priority_class) && !priority_class.in(old_)) {
      marks_.refuse(priority_class, fmt::format("cannot be added while the {} is not suspended", kind_.name.str()));
    }
  }

  void check_partial_admission() {
    const Json spec = job_["spec"];
    const std::int32_t parallelism = spec["parallelism"].int32(1);
    const std::int32_t pods = std::min(parallelism, spec["completions"].int32(parallelism));
    marks_.require(
        min_parallelism, [&](auto text) { return api::parse_positive(text).value_or(pods) < pods; },
        fmt::format("a whole number above 0 and below the Job's {} pods", pods));
    marks_.require(
        equal_completions, [](auto text) { return api::parse_boolean(text).has_value(); }, R"("true" or "false")");
    if (old_ && runs(old_)) {
      if (runs(job_) && marks_.changed(equal_completions)) marks_.refuse(equal_completions, frozen_);
      if (min_parallelism.in(old_) && spec["parallelism"].int32() != old_["spec"]["parallelism"].int32()) {
        marks_.problems.push_back(fmt::format("spec.parallelism: {}, since it may be admitted in part", frozen_));
      }
    }
    if (api::parse_boolean(equal_completions.in(job_).text()) != true || !marks_.changed(equal_completions)) return;
    if (spec["completionMode"].text() != "Indexed")
      marks_.refuse(equal_completions, "needs spec.completionMode Indexed");
    if (spec["completions"].optional_int32() != parallelism) {
      marks_.refuse(equal_completions, "needs spec.completions to equal spec.parallelism");
    }
  }

  const JobKind& kind_;
  Json job_;
  Json old_;
  JobSetting setting_;
  MarkCheck marks_;
  std::string frozen_;
};

Lines warnings_for(const JobKind& kind, Json object) {
  Lines warnings = unless_malformed([&] { return unsupported_requests(kind, object); });
  // The API server has checked these whole.
  if (&kind == &api::batch_job()) return warnings;
  const api::Job job = api::Job::decode(kind, object);
  if (job.exempt)
    warnings.push_back(fmt::format("this {} has no pods to queue, so its queue label has no effect", kind.name.str()));
  if (!job.problem.empty())
    warnings.push_back(fmt::format("it is not queued until this is mended: {}", job.problem.str()));
  if (min_parallelism.in(object)) {
    warnings.push_back(fmt::format("annotation {} is not supported: only a batch/v1 Job is admitted in part",
                                   min_parallelism.key.str()));
  }
  return warnings;
}

// For a labelled object of a kind, or of a version of one, that Berth does not queue.
Verdict judge_unqueued(const Review& review, const JobSetting& setting, const config::Configuration& config) {
  if (setting.has_queued_ancestor) return {};
  const api::Kind kind{review.object["apiVersion"].text(), review.kind, {}};
  const std::string framework = api::framework_of(kind);
  const std::vector<const JobKind*> described = config::described_kinds(config);
  const auto queued = std::ranges::find(described, framework, &JobKind::framework);
  if (queued == described.end() || !config.has_framework(framework)) {
    std::string warning = unqueued_kind_warning(kind, config);
    return warning.empty() ? Verdict{} : Verdict{.warnings = {std::move(warning)}};
  }
  // Where both versions are served, the API server asks about the converted object too.
  if (setting.is_served || !setting.terms.managed || mark::queue_name.in(review.old_object)) return {};
  MarkCheck marks(review.object, review.old_object);
  marks.refuse(mark::queue_name,
               fmt::format("Berth queues this kind only as {}, which the cluster does not serve, so this {} {} would "
                           "run outside quota",
                           (*queued)->api_version.str(), kind.api_version, kind.name));
  return {.problems = std::move(marks.problems)};
}

}  // namespace

Verdict validate_job(const Review& review, const JobSetting& setting, const config::Configuration& config) {
  const JobKind* kind = kind_of(review, config);
  if (kind == nullptr) return judge_unqueued(review, setting, config);
  if (!setting.terms.managed) {
    return {.warnings = {fmt::format("managedJobsNamespaceSelector leaves out namespace {}, so this {} runs outside "
                                     "any quota, in spite of its queue label",
                                     review.key.ns.str(), review.kind)}};
  }
  Verdict verdict{.problems = JobCheck(*kind, review, setting).problems()};
  append(verdict.problems, admission_gate_problems(review));
  if (verdict.problems.empty() && !setting.has_queued_ancestor) verdict.warnings = warnings_for(*kind, review.object);
  if (setting.is_forbidden) {
    verdict.warnings.push_back(
        fmt::format("RBAC did not let Berth list {} when it last tried, and until it does they stay suspended",
                    kind->plural.str()));
  }
  return verdict;
}

Verdict validate_final_job(const Review& review, const JobSetting& setting, const config::Configuration& config) {
  const bool labelled = mark::queue_name.in(review.object) || mark::queue_name.in(review.old_object);
  Verdict verdict = labelled ? validate_job(review, setting, config) : Verdict{};
  const JobKind* kind = review.old_object ? nullptr : kind_of(review, config);
  if (kind != nullptr && !is_suspended(*kind, review.object) &&
      is_queued_on_arrival(*kind, review.object, setting, config)) {
    verdict.problems.push_back(unheld_problem(kind->suspend.string(), review.kind, "suspended"));
  }
  return verdict;
}

}  // namespace berth::controller
