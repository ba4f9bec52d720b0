#include "inspect/subjects.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "api/keys.h"
#include "api/kinds/built_in.h"
#include "api/kinds/train_job.h"
#include "api/kueue/gated_pod.h"
#include "config/integrations.h"
#include "lifecycle/job/job_action.h"
#include "lifecycle/webhooks/queueing.h"
#include "simulator/input/load_cluster.h"
#include "simulator/input/submission.h"

namespace berth::inspect {
namespace {

using simulator::Submission;
using ReadStatus = api::ReadResult::Status;
using Workloads = std::vector<cache::Ptr<api::Workload>>;

// A longer chain of owners is taken for a circle.
constexpr int most_owners = 16;

void drop_replaced_slices(Workloads& workloads) {
  const auto is_replaced = [](const cache::Ptr<api::Workload>& each) {
    const api::Condition* end = each->status.conditions.if_true(api::condition::finished);
    return end != nullptr && end->reason == api::reason::slice_replaced;
  };
  if (!std::ranges::all_of(workloads, is_replaced)) std::erase_if(workloads, is_replaced);
}

// Unset if the user may not read it.
std::optional<std::string> read_runtime(const api::ObjectKey& key, const api::ClusterReader& reader) {
  using api::TrainingRuntime;
  std::string json;
  const api::ReadResult result =
      reader.get(key.ns.empty() ? TrainingRuntime::cluster_kind : TrainingRuntime::namespaced_kind, key,
                 [&](Json object) { json = TrainingRuntime::decode(object).json; });
  return result.status == ReadStatus::Ok || result.status == ReadStatus::NotFound ? std::optional(json) : std::nullopt;
}

class Finder {
 public:
  Finder(const ClusterSnapshot& cluster, const api::ClusterReader& reader)
      : cluster_(cluster), config_(cluster.config), reader_(reader) {}

  Subject subject_of(const api::Kind& kind, Json object) const {
    const api::ObjectMeta meta = api::decode_meta(object);
    Subject subject{.object_name = {std::string(kind.name), meta.key}, .workloads = workloads_of(kind, object, meta)};
    if (kind == api::Pod::kind) {
      if (const std::string_view phase = object["status"]["phase"].text(); phase == "Succeeded" || phase == "Failed") {
        subject.verdict = {State::Finished, std::string(phase)};
        return subject;
      }
      subject.pod = std::make_shared<const api::Pod>(api::Pod::decode(object));
    }
    if (subject.workloads.empty() && !inherit(meta, subject)) subject.verdict = verdict_on(kind, object, meta);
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
  bool inherit(api::ObjectMeta meta, Subject& subject) const {
    for (int owners = 0; meta.controller && owners < most_owners; ++owners) {
      const api::OwnerReference owner = *meta.controller;
      subject.workloads = where(meta, [&](const auto& each) { return is_owned_by(each, owner.uid); });
      if (!subject.workloads.empty()) {
        subject.remarks.push_back(
            fmt::format("This object is queued as part of {} {}.", owner.kind.str(), owner.name.str()));
        return true;
      }
      const std::string spelling = fmt::format("{}.{}", owner.kind.str(), api::group_of(owner.api_version.str()));
      const std::optional<api::ApiResource> resource = find_resource(spelling, config_, reader_);
      if (!resource) break;
      const auto climb = [&](Json object) { meta = api::decode_meta(object); };
      if (reader_.get(resource->kind(), {meta.key.ns, owner.name}, climb).status != ReadStatus::Ok) break;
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

    const auto snapshot = cluster_.empty_snapshot();
    const cache::QueueCatalog& catalog = snapshot->queues.catalog();
    if (!catalog.namespace_matches(config_.managed_namespaces, meta.key.ns))
      return Verdict{State::NotQueued,
                     fmt::format("managedJobsNamespaceSelector leaves out namespace {}", meta.key.ns.str())};
    if (const api::ParentType* parent = api::parent_type::of_kind(kind.name)) return verdict_on_parent(*parent, object);
    if (job && config_.has_framework(described->framework())) return verdict_on_job(*job, catalog);
    const std::string warning = lifecycle::unqueued_kind_warning(kind, config_);
    if (warning.empty()) return Verdict{State::Waiting, "This object's own controller has not made its Workload yet"};
    return Verdict{State::NotQueued, warning};
  }

  api::Job decode_job(const api::JobKind& kind, Json object) const {
    const api::Job job = api::Job::decode(kind, object);
    return job.origin ? api::Job::decode(kind, object, read_runtime(job.origin->runtime_ref, reader_)) : job;
  }

  // Whether a queue label can get one of this kind a Workload, from Berth or from its own controller.
  bool makes_workloads(const api::Kind& kind) const {
    return std::ranges::count(known_resources(config_), kind, &api::ApiResource::kind) > 0 ||
           lifecycle::unqueued_kind_warning(kind, config_).empty();
  }

  Verdict verdict_on_job(const api::Job& job, const cache::QueueCatalog& catalog) const {
    if (!lifecycle::is_queued(job, catalog, config_))
      return {State::NotQueued, "The job has no pods of its own to queue"};
    const lifecycle::JobAction action = lifecycle::next_action({job, nullptr, catalog, config_});
    const auto* wait = std::get_if<lifecycle::job_action::Wait>(&action);
    return wait != nullptr ? Verdict{State::Waiting, wait->why} : no_workload_yet();
  }

  Verdict verdict_on_parent(const api::ParentType& type, Json object) const {
    if (!config_.has_framework(type.framework))
      return {State::NotQueued,
              lifecycle::outside_quota_warning(lifecycle::lacking_framework(type.framework), type.kind.name)};
    if (object["spec"]["replicas"].int32(1) == 0) return {State::NotQueued, "This object has no replicas"};
    const Name problem = api::PodParent::decode(type, object).problem;
    return problem.empty() ? no_workload_yet() : Verdict{State::Waiting, problem.string()};
  }

  std::optional<Verdict> verdict_on_pod(Json object) const {
    const api::GatedPod pod = api::GatedPod::decode(object);
    if (!pod.gated) return std::nullopt;
    if (!cluster_.knows_workloads_in(pod.meta.key.ns))
      return Verdict{State::Gated, "The pod waits to be admitted, and you may not see its Workload"};
    if (!pod.problem.empty()) return Verdict{State::Gated, pod.problem.string()};
    const auto members = std::ranges::count_if(cluster_.pods, [&](const api::PodPtr& other) {
      return other->meta.key.ns == pod.meta.key.ns && other->meta.labels.get(api::label::group_name) == pod.group;
    });
    if (!pod.group.empty() && members > 0 && members < pod.group_size) {
      return Verdict{State::Gated,
                     fmt::format("The pod's group {} has {} of its {} pods, and is queued once it has them all",
                                 pod.group.str(), members, *pod.group_size)};
    }
    return Verdict{State::Gated, no_workload_yet().message};
  }

  static Verdict no_workload_yet() {
    return {State::Waiting, "Berth has not made its Workload. If that lasts, see its events, and that the daemon runs"};
  }

  const ClusterSnapshot& cluster_;
  const config::Configuration& config_;
  const api::ClusterReader& reader_;
};

void refuse_queues(const Target& target) {
  const std::string version(api::kueue_version);
  for (const api::ApiResource& queue :
       {api::ApiResource{version, "ClusterQueue", "clusterqueues", {"cq"}},
        api::ApiResource{version, "LocalQueue", "localqueues", {"lq", "queue", "queues"}},
        api::ApiResource{version, "Cohort", "cohorts", {"co"}}}) {
    if (answers_to(queue, target.kind))
      throw std::runtime_error(
          fmt::format("explain is for jobs, Workloads and pods. For a {}, see `berth queues`", queue.name));
  }
}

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

std::vector<Subject> find_subjects(const Target& target, const Name& ns, const ClusterSnapshot& cluster,
                                   const api::ClusterReader& reader) {
  refuse_queues(target);
  const std::optional<api::ApiResource> resource = find_resource(target.kind, cluster.config, reader);
  if (!resource) throw std::runtime_error(fmt::format("the cluster has no namespaced kind \"{}\"", target.kind));
  const api::Kind kind = resource->kind();
  const Finder finder(cluster, reader);
  std::vector<Subject> subjects;
  api::Listing named{.kind = kind, .field_selector = "metadata.name=" + target.name, .take = [&](Json object) {
                       subjects.push_back(finder.subject_of(kind, object));
                     }};
  if (ns.empty()) {
    reader.list({&named, 1});
  } else {
    named.result = reader.get(kind, {ns, target.name}, named.take);
  }
  if (named.result.status != ReadStatus::Ok && named.result.status != ReadStatus::NotFound)
    throw std::runtime_error(named.result.error);
  if (!subjects.empty()) return subjects;
  throw std::runtime_error(fmt::format("there is no {} named \"{}\" in {}", kind.name, target.name,
                                       ns.empty() ? "any namespace" : "namespace " + ns.string()));
}

std::optional<Name> first_namespace_in(std::span<const simulator::Manifest> manifests) {
  JsonParser parser;
  for (const simulator::Manifest& manifest : manifests) {
    const Json metadata = parser.parse(manifest.json)["metadata"];
    if (metadata.is_object() && metadata["namespace"].is_text() && api::is_dns_label(metadata["namespace"].text()))
      return metadata["namespace"].name();
  }
  return std::nullopt;
}

Explanations explain_drafts(std::vector<simulator::Manifest> manifests, const Name& ns, ClusterSnapshot cluster,
                            const api::ClusterReader& reader) {
  Explanations all{.now = cluster.now, .caveats = cluster.caveats};
  // A template cannot be changed, so a stored one of the same name comes later, and wins.
  for (const auto& draft : simulator::take_claim_templates(manifests, ns, all.caveats.notes)) {
    cluster.others.emplace(cluster.others.begin(), [draft](scheduler::Snapshot& snapshot) { snapshot.add(draft); });
  }
  const std::vector<Submission> submissions =
      simulator::submissions_of(std::move(manifests),
                                {cluster.empty_snapshot()->queues.catalog(), cluster.config, cluster.now, ns,
                                 [&](const api::ObjectKey& key) { return read_runtime(key, reader); }},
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
