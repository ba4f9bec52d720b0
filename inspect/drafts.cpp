#include "inspect/drafts.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "simulator/input/submission.h"

namespace berth::inspect {
namespace {

using simulator::Submission;

// The Workload is new, whatever its file says, and must not be taken for a stored one.
cache::Ptr<api::Workload> as_new(const api::Workload& written, std::size_t number, const ClusterSnapshot& cluster) {
  auto workload = std::make_shared<api::Workload>(written);
  api::ObjectMeta& meta = workload->meta;
  if (std::ranges::any_of(cluster.workloads, [&](const auto& stored) { return stored->meta.key == meta.key; }))
    meta.key.name = meta.key.name.string() + " (new)";
  meta.uid = fmt::format("draft-{:09}", number);
  meta.created = cluster.now;
  workload->status = {};
  return workload;
}

api::PodPtr first_pod_of(const Submission& submission, Time now) {
  auto pod = std::make_shared<api::Pod>(*submission.pods.front().pod);
  pod->meta.key = {submission.key.ns, submission.key.name.string() + " (new)"};
  pod->meta.uid = "draft";
  pod->meta.created = now;
  return pod;
}

// A class that the user may not list is not known to be missing.
Verdict verdict_on_obstacle(const Submission& submission, const ClusterSnapshot& cluster) {
  const bool blind = cluster.lacks(api::PriorityClass::kind) || cluster.lacks(api::WorkloadPriorityClass::kind);
  if (blind && submission.lacks_priority_class) return {State::Unknown, "You may not see its priority class"};
  return {State::Waiting, submission.obstacle};
}

Subject subject_of(const Submission& submission, const ClusterSnapshot& cluster) {
  Subject subject{.object_name = {submission.kind.string(), submission.key}, .submitted = false};
  if (std::ranges::any_of(cluster.workloads,
                          [&](const auto& stored) { return object_name_of(*stored) == subject.object_name; })) {
    subject.remarks.push_back(fmt::format(
        "An object of this name is queued already, and this report is about a second one. For the first: explain {}",
        subject.object_name.spelled()));
  }
  if (submission.workload) return subject;
  if (!submission.obstacle.empty()) {
    subject.verdict = verdict_on_obstacle(submission, cluster);
  } else if (submission.kind.str() == api::Pod::kind.name && !submission.pods.empty()) {
    subject.pod = first_pod_of(submission, cluster.now);
  } else {
    subject.verdict = {State::NotQueued,
                       "This object would run outside any quota: it names no queue, or Berth does not queue its kind "
                       "or its namespace"};
  }
  return subject;
}

}  // namespace

std::optional<Name> first_namespace_in(std::span<const simulator::Manifest> manifests) {
  JsonParser parser;
  for (const simulator::Manifest& manifest : manifests) {
    const Json metadata = parser.parse(manifest.json)["metadata"];
    if (metadata.is_object() && metadata["namespace"].is_text() && api::is_dns_label(metadata["namespace"].text()))
      return metadata["namespace"].name();
  }
  return std::nullopt;
}

Explanations explain_drafts(std::vector<simulator::Manifest> manifests, const Name& ns,
                            const ClusterSnapshot& cluster) {
  Explanations all{.now = cluster.now, .caveats = cluster.caveats};
  const std::vector<Submission> submissions = simulator::submissions_of(
      std::move(manifests), {cluster.empty_snapshot()->queues.catalog(), cluster.config, cluster.now, ns},
      all.caveats.notes);
  if (submissions.empty()) throw std::runtime_error("the input has no job, pod or Workload that has yet to run");

  std::vector<Subject> subjects;
  std::vector<cache::Ptr<api::Workload>> drafts;
  for (const Submission& submission : submissions) {
    const ObjectName object_name{submission.kind.string(), submission.key};
    if (subjects.empty() || subjects.back().object_name != object_name)
      subjects.push_back(subject_of(submission, cluster));
    if (submission.workload)
      subjects.back().workloads.push_back(drafts.emplace_back(as_new(*submission.workload, drafts.size(), cluster)));
  }
  for (const Subject& subject : subjects) all.items.push_back(explain(cluster, subject, drafts));
  return all;
}

}  // namespace berth::inspect
