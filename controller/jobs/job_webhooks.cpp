#include "controller/jobs/job_webhooks.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kueue/job.h"
#include "api/kueue/unsupported.h"
#include "controller/validation/validate.h"
#include "controller/writes/calls.h"

namespace berth::controller {
namespace {

namespace annotation = api::annotation;
namespace label = api::label;
using api::Json;
using api::Name;
using nlohmann::json;

// One of the Job's labels or annotations.
struct Mark {
  Json in(Json job) const { return job["metadata"][map][key.str()]; }

  std::string_view map;
  const Name& key;
};

const Mark queue_name{"labels", label::queue_name};
const Mark priority_class{"labels", label::priority_class};
const Mark time_limit{"labels", label::max_exec_time};
const Mark prebuilt_label{"labels", label::prebuilt_workload};
const Mark prebuilt_annotation{"annotations", label::prebuilt_workload};
const Mark min_parallelism{"annotations", annotation::min_parallelism};
const Mark equal_completions{"annotations", annotation::completions_equal_parallelism};
const Mark claim{"annotations", annotation::claim};

// In a JSON patch, `add` replaces too.
json set_at(std::string_view path, json value) { return {{"op", "add"}, {"path", path}, {"value", std::move(value)}}; }

json set_queue(Json job, const Name& queue) {
  if (!job["metadata"]["labels"]) return set_at("/metadata/labels", {{label::queue_name.str(), queue.str()}});
  return set_at((json::json_pointer("/metadata/labels") / label::queue_name.string()).to_string(), queue.str());
}

// Berth allocates no devices, so pods that claim some stay with the default scheduler.
bool may_claim(Json job, const config::Scheduler& scheduler) {
  const Json pod = job["spec"]["template"]["spec"];
  return scheduler.claim_queued_pods && pod["schedulerName"].text("default-scheduler") == "default-scheduler" &&
         claim.in(job).text() != "false" && pod["resourceClaims"].size() == 0;
}

bool is_owned_by_job(Json job) {
  const std::optional<api::OwnerReference> owner = api::decode_meta(job).controller;
  return owner && owner->is(api::Job::kind);
}

class JobCheck {
 public:
  JobCheck(const Review& review, NamespacePolicy::Terms terms)
      : job_(review.object), old_(review.old_object), terms_(terms) {}

  std::vector<std::string> problems() && {
    check_syntax();
    check_partial_admission();
    if (old_) check_update();
    return std::move(problems_);
  }

 private:
  void refuse(const Mark& mark, std::string_view problem) {
    problems_.push_back(fmt::format("metadata.{}[{}]: {}", mark.map, mark.key.str(), problem));
  }
  bool changed(const Mark& mark) const { return mark.in(job_).text() != mark.in(old_).text(); }

  // A value that the Job already had is let through, so that nothing stands in the way of another edit.
  template <typename Test>
  void require(const Mark& mark, Test is_valid, std::string_view expected) {
    const Json value = mark.in(job_);
    if (!value || (mark.in(old_) && !changed(mark)) || is_valid(value.text())) return;
    refuse(mark, fmt::format("{} must be {}", value.dump(), expected));
  }

  void check_syntax() {
    for (const Mark& mark : {queue_name, priority_class, prebuilt_label, prebuilt_annotation}) {
      require(
          mark, [](auto text) { return text.empty() || api::is_dns_subdomain(text); },
          "an object's name: lower-case letters, digits, '-' and '.'");
    }
    require(
        time_limit, [](auto text) { return api::parse_positive(text).has_value(); },
        "a whole number of seconds, greater than 0");
    constexpr std::string_view boolean = R"("true" or "false")";
    require(equal_completions, [](auto text) { return api::parse_boolean(text).has_value(); }, boolean);
    require(claim, [](auto text) { return text == "true" || text == "false"; }, boolean);
  }

  void check_partial_admission() {
    const Json spec = job_["spec"];
    const std::int32_t parallelism = spec["parallelism"].int32(1);
    const std::int32_t pods = std::min(parallelism, spec["completions"].int32(parallelism));
    require(
        min_parallelism, [&](auto text) { return api::parse_positive(text).value_or(pods) < pods; },
        fmt::format("a whole number above 0 and below the Job's {} pods", pods));
    if (api::parse_boolean(equal_completions.in(job_).text()) != true || !changed(equal_completions)) return;
    if (spec["completionMode"].text() != "Indexed") refuse(equal_completions, "needs spec.completionMode Indexed");
    if (spec["completions"].optional_int32() != parallelism) {
      refuse(equal_completions, "needs spec.completions to equal spec.parallelism");
    }
  }

  void check_update() {
    if (changed(priority_class) && priority_class.in(job_).text().empty()) refuse(priority_class, "cannot be removed");
    if (changed(queue_name) && queue_name.in(job_).text().empty() && terms_.has_default_queue) {
      refuse(queue_name, "cannot be removed in a namespace that has a default LocalQueue");
    }

    constexpr std::string_view frozen = "field is immutable while the Job is not suspended";
    const bool ran = !old_["spec"]["suspend"].boolean();
    const bool runs = !job_["spec"]["suspend"].boolean();
    for (const Mark& mark : {time_limit, prebuilt_label, prebuilt_annotation}) {
      if ((ran || runs) && changed(mark)) refuse(mark, frozen);
    }
    if (ran && runs && changed(equal_completions)) refuse(equal_completions, frozen);
    if (runs && changed(queue_name)) refuse(queue_name, frozen);
    if (runs && changed(priority_class) && !priority_class.in(old_)) {
      refuse(priority_class, "cannot be added while the Job is not suspended");
    }
    if (ran && min_parallelism.in(old_) && job_["spec"]["parallelism"].int32() != old_["spec"]["parallelism"].int32()) {
      problems_.push_back(fmt::format("spec.parallelism: {}, since it may be admitted in part", frozen));
    }
  }

  Json job_;
  Json old_;
  NamespacePolicy::Terms terms_;
  std::vector<std::string> problems_;
};

}  // namespace

Verdict mutate_job(const Review& review, NamespacePolicy::Terms terms, const config::Configuration& config) {
  const Json job = review.object;
  if (!terms.managed || !config.has_framework("batch/job")) return {};
  json patch = json::array();
  if (queue_name.in(job).text().empty()) {
    // Only the controller can see whether it runs under its owner's admission.
    if (is_owned_by_job(job)) return {};
    if (!terms.has_default_queue && !config.manage_jobs_without_queue_name) return {};
    if (terms.has_default_queue) patch.push_back(set_queue(job, default_queue_name));
  }
  patch.push_back(set_at("/spec/suspend", true));
  if (may_claim(job, config.scheduler)) {
    patch.push_back(set_at("/spec/template/spec/schedulerName", config.scheduler.name.str()));
  }
  return {.patch = to_body(patch)};
}

Verdict validate_job(const Review& review, NamespacePolicy::Terms terms, const config::Configuration& config) {
  constexpr std::string_view unqueued = "this Job runs outside any quota, in spite of its queue label";
  if (!config.has_framework("batch/job")) {
    return {.warnings = {fmt::format("integrations.frameworks lacks batch/job, so {}", unqueued)}};
  }
  if (!terms.managed) {
    return {.warnings = {fmt::format("managedJobsNamespaceSelector leaves out namespace {}, so {}", review.key.ns.str(),
                                     unqueued)}};
  }
  Verdict verdict{.problems = JobCheck(review, terms).problems(),
                  .warnings = api::unsupported_fields(api::Job::kind.name, review.object)};
  for (std::string& problem : admission_gate_problems(review)) verdict.problems.push_back(std::move(problem));
  return verdict;
}

}  // namespace berth::controller
