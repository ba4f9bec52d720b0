#include "api/kinds/job.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "api/keys.h"
#include "api/kinds/pod_set_site.h"
#include "api/kinds/train_job.h"

namespace berth::api {
namespace {

// A Workload holds no more.
constexpr std::size_t most_pod_sets = 18;

[[noreturn]] void reject(std::string_view path, std::string_view problem) {
  throw DecodeError(fmt::format("{}: {}", path, problem));
}

PodTemplate decode_template(Json json, const PodSetSite& site) {
  if (!json.is_object()) reject(site.path, json ? "must be an object" : "is required");
  PodTemplate decoded = PodTemplate::decode(json);
  if (!decoded.problem.empty()) reject(site.path, decoded.problem.str());
  if (json["spec"]["containers"].size() == 0) reject(site.path + ".spec.containers", "is required");
  return decoded;
}

JobPodSet decode_pod_set(const PodSetSite& site) {
  JobPodSet pods{.name = site.name, .count = site.count(), .paused = site.is_paused(), .pointer = site.pointer};
  // What is written is checked first, so that the code which completes it may rely on its shape.
  if (site.written || !site.rule->complete) pods.pod_template = decode_template(site.written, site);
  if (const std::string completed = site.completed_template(); !completed.empty() || !site.written) {
    JsonParser parser;
    pods.pod_template = decode_template(completed.empty() ? Json() : parser.parse(completed), site);
    if (!site.written) pods.unwritten = completed;
  }
  if (site.rendering) pods.unwritten = site.item["origin"]["unwritten"].dump();
  pods.marks = site.marks();
  // Only the Workload needs them, but what is wrong with them must show now.
  site.ranks();
  pods.has_metadata = static_cast<bool>(site.written["metadata"]);
  if (const std::int64_t done = site.rule->reclaimable(site.scope()).value_or(0); done > 0 || pods.paused) {
    pods.remaining = pods.count - std::min<std::int64_t>(done, pods.count);
  }
  return pods;
}

std::vector<JobPodSet> decode_pod_sets(const JobKind& kind, const std::vector<PodSetSite>& sites) {
  if (sites.empty() || sites.size() > most_pod_sets) {
    const auto many = std::ranges::find_if(kind.pod_sets, [](const auto& rule) { return bool(rule.for_each); });
    reject(many == kind.pod_sets.end() || kind.render != nullptr ? "spec" : many->for_each.string(),
           fmt::format("must make from 1 to {} pod sets, not {}", most_pod_sets, sites.size()));
  }
  std::vector<JobPodSet> pod_sets;
  pod_sets.reserve(sites.size());
  for (const PodSetSite& site : sites) {
    const bool taken = std::ranges::count(pod_sets, site.name, &JobPodSet::name) > 0;
    if (taken || !is_dns_label(site.name.str())) {
      const Text& source = site.rule->name_from;
      reject(source      ? source.describe(site.scope())
             : site.item ? site.item_path
                         : site.path,
             fmt::format("the pod set's name {:?} must be {}", truncate_utf8(site.name.str(), 100),
                         taken ? "unique" : "a DNS label"));
    }
    pod_sets.push_back(decode_pod_set(site));
  }
  return pod_sets;
}

// The templates of a malformed job that still carry an admission. They must be restored as the job is stopped, since
// its Workload is then deleted, and nothing else knows what they were before.
std::vector<JobPodSet> admitted_pod_sets(const JobKind& kind, Json json, Runtime runtime) {
  std::vector<JobPodSet> pod_sets;
  try {
    for (const PodSetSite& site : find_pod_sets(kind, json, runtime)) {
      PodTemplate pod = PodTemplate::decode(site.written);
      if (!pod.problem.empty() || !pod.info.annotations.contains(annotation::workload)) continue;
      pod_sets.push_back(
          {.name = site.name, .pod_template = std::move(pod), .pointer = site.pointer, .has_metadata = true});
    }
  } catch (const DecodeError&) {
    return {};
  }
  return pod_sets;
}

void read_suspension(Job& job, Json json) {
  const FieldPath& path = job.kind->suspend;
  job.suspend_depth = static_cast<std::uint8_t>(path.objects_on_the_way(json));
  const Json value = path.find({.object = json});
  try {
    job.suspended = value.boolean();
  } catch (const DecodeError&) {
    reject(path.string(), "must be true or false");
  }
}

void read_progress(Job& job, const Scope& scope) {
  const JobKind& kind = *job.kind;
  for (const EndingRule* outcome : {&kind.failed, &kind.succeeded}) {
    if (job.ending || !holds(outcome->when, scope)) continue;
    job.ending = {outcome == &kind.failed ? "Failed" : "Succeeded", std::string(outcome->message(scope).value_or(""))};
  }
  job.active = holds(kind.active, scope);
  job.on_hold = holds(kind.on_hold, scope);
  job.exempt = holds(kind.exempt, scope);
  job.cleans_up = holds(kind.cleans_up, scope);
  job.leaves_children = holds(kind.leaves_children, scope);
}

void read_pods(Job& job, const Scope& scope, Runtime runtime) {
  const JobKind& kind = *job.kind;
  const std::vector<std::string> refusals = remarks_on(kind.refusals, scope.object);
  if (!refusals.empty()) throw DecodeError(refusals.front());
  // The warnings are evaluated again later, when a field of the wrong type could no longer become the job's problem.
  remarks_on(kind.warnings, scope.object);
  job.awaits_runtime = kind.needs_runtime && !runtime;
  if (kind.needs_runtime) {
    job.origin =
        std::make_shared<const JobOrigin>(scope.object.dump(), TrainingRuntime::named_by(scope.object, job.meta.key.ns),
                                          std::optional<std::string>(runtime));
  }
  if (job.awaits_runtime) return;
  const std::vector<PodSetSite> sites = find_pod_sets(kind, scope.object, runtime);
  job.pod_sets = decode_pod_sets(kind, sites);
  if (job.is_elastic)
    job.ready_pods = static_cast<std::int32_t>(
        std::clamp<std::int64_t>(kind.ready_pods(scope).value_or(0), 0, std::numeric_limits<std::int32_t>::max()));
  // A kind that cannot say would otherwise be evicted for never being ready.
  job.pods_ready = kind.ready ? holds(kind.ready, scope) : !job.suspended;
  job.pod_class = kind.priority_class(scope).value_or("");
  for (const JobPodSet& pods : job.pod_sets) {
    if (job.pod_class.empty()) job.pod_class = pods.pod_template.priority_class;
  }
  if (kind.refine != nullptr) kind.refine(sites.front().job, job);
}

}  // namespace

Job Job::decode(const JobKind& kind, Json json, Runtime runtime) {
  const Json annotations = json["metadata"]["annotations"];
  Job job{.kind = &kind,
          .meta = decode_meta(json),
          .prebuilt_workload = annotations[label::prebuilt_workload.str()].name(),
          .gated_by = annotations[annotation::admission_gated_by.str()].name(),
          .terms = JobTerms::of_job(annotations),
          .stopping = annotations[annotation::stopping.str()].text() == "true"};
  if (job.prebuilt_workload.empty()) job.prebuilt_workload = job.meta.labels.get(label::prebuilt_workload);
  job.is_elastic =
      kind.ready_pods && annotations[annotation::elastic_job.str()].text() == "true" && job.prebuilt_workload.empty();
  try {
    read_suspension(job, json);
    read_progress(job, {.object = json});
    if (!job.ending && !job.exempt) read_pods(job, {.object = json}, runtime);
  } catch (const DecodeError& error) {
    job.problem = error.what();
    job.pod_sets = admitted_pod_sets(kind, json, runtime);
  }
  return job;
}

ObjectRef Job::ref() const { return {kind->kind(), meta.key, meta.uid}; }

Name Job::queue() const { return meta.labels.get(label::queue_name); }

std::optional<std::int32_t> Job::max_execution_seconds() const {
  return parse_positive(meta.labels.get(label::max_exec_time).str());
}

}  // namespace berth::api
