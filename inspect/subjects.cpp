#include "inspect/subjects.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <unordered_set>

#include "api/keys.h"
#include "api/kinds/built_in.h"
#include "api/kueue/gated_pod.h"
#include "config/integrations.h"
#include "inspect/stuck_jobs.h"
#include "inspect/survey.h"
#include "lifecycle/job/job_action.h"
#include "lifecycle/webhooks/queueing.h"
#include "simulator/input/load_cluster.h"
#include "simulator/input/submission.h"

namespace berth::inspect {
namespace {

using simulator::Submission;
using Workloads = std::vector<cache::Ptr<api::Workload>>;

// Within this time of its creation, which is stored in whole seconds, a job has its Workload.
constexpr std::chrono::seconds time_to_queue{2};

void drop_replaced_slices(Workloads& workloads) {
  const auto is_replaced = [](const cache::Ptr<api::Workload>& each) {
    const api::Condition* end = each->status.conditions.if_true(api::condition::finished);
    return end != nullptr && end->reason == api::reason::slice_replaced;
  };
  if (!std::ranges::all_of(workloads, is_replaced)) std::erase_if(workloads, is_replaced);
}

void check_visible(const Name& ns, const Viewer& viewer) {
  if (!viewer.may_see(ns))
    throw BadQuestion(fmt::format("only namespace {} may be asked about here", viewer.only.str()));
}

class Finder {
 public:
  Finder(Survey& survey, const Question& question)
      : cluster_(survey.cluster()),
        config_(cluster_.config),
        catalog_(survey.settled().queues.catalog()),
        question_(question) {}

  Subject subject_of(const api::Kind& kind, Json object, std::span<const api::OwnerReference> owners) const {
    const api::ObjectMeta meta = api::decode_meta(object);
    Subject subject{.object_name = {std::string(kind.name), meta.key}, .workloads = workloads_of(kind, object, meta)};
    if (kind == api::Pod::kind) {
      if (const std::string_view phase = object["status"]["phase"].text(); phase == "Succeeded" || phase == "Failed") {
        subject.verdict = {State::Finished, std::string(phase)};
        return subject;
      }
      subject.pod = std::make_shared<const api::Pod>(api::Pod::decode(object));
    }
    if (subject.workloads.empty() && !inherit(meta, owners, subject)) subject.verdict = verdict_on(kind, object, meta);
    if (kind != api::Workload::kind) drop_replaced_slices(subject.workloads);
    return subject;
  }

 private:
  Workloads workloads_of(const api::Kind& kind, Json object, const api::ObjectMeta& meta) const {
    if (kind == api::Workload::kind) return where(meta, [&](const auto& each) { return each.meta.key == meta.key; });
    if (kind == api::parent_type::deployment.kind) return of_selected_pods(meta, object["spec"]["selector"]);
    if (kind == api::Pod::kind) return of_pod(object);
    const api::ParentType* parent = api::parent_type::of_kind(kind.name);
    const Name prebuilt = meta.labels.get(api::label::prebuilt_workload);
    return where(meta, [&](const api::Workload& each) {
      return is_owned_by(each, meta.uid) || each.meta.key.name == prebuilt || is_group_of(each, parent, meta.key.name);
    });
  }

  Workloads of_pod(Json object) const {
    const api::GatedPod pod = api::GatedPod::decode(object);
    const Name started_under = api::workload_named_by(object);
    if (!started_under.empty())
      return where(pod.meta, [&](const auto& each) { return each.gang().name == started_under; });
    return where(pod.meta, [&](const api::Workload& each) {
      if (pod.is_of_a_set())
        return is_group_of(each, pod.parent, pod.parent_name) && each.group->index == pod.group_index;
      const Name& name = each.meta.key.name;
      return is_owned_by(each, pod.meta.uid) || name == pod.group || name == pod.prebuilt_workload;
    });
  }

  static bool is_group_of(const api::Workload& workload, const api::ParentType* type, const Name& parent) {
    return type != nullptr && workload.group && workload.group->parent_name == parent &&
           workload.group->parent_type.str() == type->annotation();
  }

  static bool is_owned_by(const api::Workload& workload, const Name& uid) {
    if (workload.meta.controller && workload.meta.controller->uid == uid) return true;
    return workload.group && std::ranges::count(workload.group->owners, uid) > 0;
  }

  Workloads where(const api::ObjectMeta& neighbour, const std::function<bool(const api::Workload&)>& test) const {
    Workloads found;
    std::ranges::copy_if(cluster_.workloads, std::back_inserter(found),
                         [&](const auto& each) { return each->meta.key.ns == neighbour.key.ns && test(*each); });
    return found;
  }

  // Each pod of a Deployment has its own Workload.
  Workloads of_selected_pods(const api::ObjectMeta& meta, Json written) const {
    const std::optional<api::LabelSelector> selector = api::decode_selector(written);
    std::unordered_set<Name> pods;
    for (const api::PodPtr& pod : cluster_.pods) {
      if (selector && pod->meta.key.ns == meta.key.ns && selector->matches(pod->meta.labels))
        pods.insert(pod->meta.uid);
    }
    return where(meta,
                 [&](const auto& each) { return each.meta.controller && pods.contains(each.meta.controller->uid); });
  }

  // Gives the subject the Workloads of the nearest job above it that has some.
  bool inherit(const api::ObjectMeta& meta, std::span<const api::OwnerReference> owners, Subject& subject) const {
    for (const api::OwnerReference& owner : owners) {
      subject.workloads = where(meta, [&](const auto& each) { return is_owned_by(each, owner.uid); });
      if (subject.workloads.empty()) continue;
      subject.remarks.push_back(
          fmt::format("This object is queued as part of {} {}.", owner.kind.str(), owner.name.str()));
      return true;
    }
    return false;
  }

  // For an object without a Workload. Empty for a pod that waits for no queue.
  std::optional<Verdict> verdict_on(const api::Kind& kind, Json object, const api::ObjectMeta& meta) const {
    const bool labelled = !meta.labels.get(api::label::queue_name).empty();
    if (kind == api::Pod::kind) return verdict_on_pod(object);
    if (!cluster_.knows_workloads_in(meta.key.ns))
      return Verdict{State::Unknown, "You may not list the Workloads of its namespace"};
    if (kind == api::Workload::kind) return Verdict{State::Unknown, "The Workload is too new, or Berth cannot read it"};
    const api::JobKind* described = config::find_described_kind(config_, kind.api_version, kind.name);
    const std::optional<api::Job> job =
        described != nullptr ? std::optional(decode_job(*described, object)) : std::nullopt;
    if (job && job->ending) return Verdict{State::Finished, job->ending->message};
    if (!labelled && !makes_workloads(kind))
      return Verdict{
          State::NotQueued,
          fmt::format("Berth does not queue the kind {}. If it makes jobs or pods, explain one of those", kind.name)};
    if (!labelled && !config_.manage_jobs_without_queue_name)
      return Verdict{State::NotQueued, fmt::format("This object has no label {}, so it runs outside any quota",
                                                   api::label::queue_name.str())};

    if (!catalog_.namespace_matches(config_.managed_namespaces, meta.key.ns))
      return Verdict{State::NotQueued,
                     fmt::format("managedJobsNamespaceSelector leaves out namespace {}", meta.key.ns.str())};
    if (const api::ParentType* parent = api::parent_type::of_kind(kind.name)) return verdict_on_parent(*parent, object);
    if (job && config_.has_framework(described->framework())) return verdict_on_job(*job);
    const std::string warning = lifecycle::unqueued_kind_warning(kind, config_);
    if (warning.empty()) return Verdict{State::Waiting, "This object's own controller has not made its Workload yet"};
    return Verdict{State::NotQueued, warning};
  }

  api::Job decode_job(const api::JobKind& kind, Json object) const {
    const api::Job job = api::Job::decode(kind, object);
    return job.origin ? api::Job::decode(kind, object, question_.runtime(job.origin->runtime_ref)) : job;
  }

  // Whether a queue label can get one of this kind a Workload, from Berth or from its own controller.
  bool makes_workloads(const api::Kind& kind) const {
    return std::ranges::count(known_resources(config_), kind, &api::ApiResource::kind) > 0 ||
           lifecycle::unqueued_kind_warning(kind, config_).empty();
  }

  Verdict verdict_on_job(const api::Job& job) const {
    if (!lifecycle::is_queued(job, catalog_, config_))
      return {State::NotQueued, "The job has no pods of its own to queue"};
    return Verdict::of(State::Waiting, why_no_workload(job, cluster_, catalog_).why);
  }

  Verdict verdict_on_parent(const api::ParentType& type, Json object) const {
    if (!config_.has_framework(type.framework))
      return {State::NotQueued,
              lifecycle::outside_quota_warning(lifecycle::lacking_framework(type.framework), type.kind.name)};
    if (object["spec"]["replicas"].int32(1) == 0) return {State::NotQueued, "This object has no replicas"};
    const Name problem = api::PodParent::decode(type, object).problem;
    return problem.empty() ? Verdict::of(State::Waiting, no_workload_yet().why)
                           : Verdict{State::Waiting, problem.string()};
  }

  std::optional<Verdict> verdict_on_pod(Json object) const {
    const api::GatedPod pod = api::GatedPod::decode(object);
    if (!pod.gated) return std::nullopt;
    if (!cluster_.knows_workloads_in(pod.meta.key.ns))
      return Verdict{State::Gated, "The pod waits to be admitted, and you may not see its Workload"};
    return Verdict::of(State::Gated, why_no_workload(pod, cluster_, catalog_).why);
  }

  const ClusterSnapshot& cluster_;
  const config::Configuration& config_;
  const cache::QueueCatalog& catalog_;
  const Question& question_;
};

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
  pod->meta.uid = "draft-" + submission.key.string();
  pod->meta.created = now;
  return pod;
}

Verdict verdict_on_obstacle(const Submission& submission, const ClusterSnapshot& cluster) {
  if (!cluster.knows_priority_classes() && submission.lacks_priority_class)
    return {State::Unknown, "You may not see its priority class"};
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

Explanations explain_objects(const Question& question, Survey& survey, const Viewer& viewer) {
  const Finder finder(survey, question);
  Explanations all{.now = survey.cluster().now, .caveats = survey.cluster().caveats};
  JsonParser parser;
  for (const Question::StoredObject& stored : question.objects) {
    const Json object = parse_leniently(parser, stored.json);
    check_visible(object["metadata"]["namespace"].name(), viewer);
    all.items.push_back(explain(survey, finder.subject_of(stored.resource.kind(), object, stored.owners), viewer));
  }
  return all;
}

Explanations explain_drafts(const Question& question, ClusterSnapshot cluster, const Viewer& viewer) {
  check_visible(question.only_namespace(), viewer);
  Explanations all{.now = cluster.now, .caveats = cluster.caveats};
  std::vector<simulator::Manifest> manifests = question.drafts;
  // A template cannot be changed, so a stored one of the same name comes later, and wins.
  for (const auto& draft : simulator::take_claim_templates(manifests, question.ns, all.caveats.notes)) {
    cluster.others.emplace(cluster.others.begin(), [draft](scheduler::Snapshot& snapshot) { snapshot.add(draft); });
  }
  const std::vector<Submission> submissions =
      simulator::submissions_of(std::move(manifests),
                                {cluster.empty_snapshot()->queues.catalog(), cluster.config, cluster.now, question.ns,
                                 std::bind_front(&Question::runtime, &question)},
                                all.caveats.notes);
  if (submissions.empty()) throw BadQuestion("the input has no job, pod or Workload that has yet to run");

  std::vector<Subject> subjects;
  std::size_t drafts = 0;
  for (const Submission& submission : submissions) {
    check_visible(submission.key.ns, viewer);
    const ObjectName object_name{submission.kind.string(), submission.key};
    if (subjects.empty() || subjects.back().object_name != object_name)
      subjects.push_back(subject_of(submission, cluster));
    if (submission.workload) subjects.back().workloads.push_back(as_new(*submission.workload, drafts++, cluster));
  }
  for (const Subject& subject : subjects) {
    for (const auto& workload : subject.workloads) cluster.add(workload);
    if (subject.pod) cluster.add(subject.pod);
  }
  Survey survey(std::move(cluster));
  for (const Subject& subject : subjects) all.items.push_back(explain(survey, subject, viewer));
  return all;
}

bool is_too_new_for(const ClusterSnapshot& cluster, const Question& question) {
  JsonParser parser;
  return std::ranges::any_of(question.objects, [&](const Question::StoredObject& stored) {
    const std::optional<Time> created = parse_leniently(parser, stored.json)["metadata"]["creationTimestamp"].time();
    return created > cluster.now - time_to_queue;
  });
}

}  // namespace berth::inspect
