#include "inspect/stuck_jobs.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_set>

#include "api/keys.h"
#include "api/kinds/job_kind.h"
#include "api/kinds/train_job.h"
#include "config/integrations.h"
#include "lifecycle/job/job_action.h"
#include "lifecycle/podgroup/desired_workload.h"

namespace berth::inspect {
namespace {

using lifecycle::GatedPodPtr;

Standing stuck_on(const Name& why) { return {api::reason::pending, {cache::quoted(why)}}; }

// Equal for the pods that share a Workload: a namespace, a parent's type, a name and an index.
using GroupId = std::tuple<Name, std::string_view, Name, std::int32_t>;

GroupId group_of(const api::GatedPod& pod) {
  const Name& ns = pod.meta.key.ns;
  if (pod.is_of_a_set()) return {ns, pod.parent->annotation(), pod.parent_name, pod.group_index};
  return {ns, "", pod.group.empty() ? pod.meta.uid : pod.group, 0};
}

// The UIDs of the jobs and pods that own a Workload.
std::unordered_set<Name> owners_of_workloads(const ClusterSnapshot& cluster) {
  std::unordered_set<Name> owners;
  for (const auto& workload : cluster.workloads) {
    if (workload->meta.controller) owners.insert(workload->meta.controller->uid);
    if (workload->group) owners.insert(workload->group->owners.begin(), workload->group->owners.end());
  }
  return owners;
}

// For pods in the order of their age.
Standing standing_of_group(std::span<const GatedPodPtr> pods, const ClusterSnapshot& cluster,
                           const cache::QueueCatalog& catalog) {
  const api::GatedPod& first = *pods.front();
  if (!first.problem.empty()) return stuck_on(first.problem);
  if (!first.is_of_a_set()) {
    lifecycle::GroupInputs inputs{
        .kind = first.group.empty() ? lifecycle::GroupKind::Lone : lifecycle::GroupKind::Plain,
        .catalog = catalog,
        .config = cluster.config,
        .now = cluster.now};
    for (const GatedPodPtr& pod : pods) inputs.pods.push_back({pod});
    const auto desired = lifecycle::desired_workload_of(inputs, lifecycle::GroupPods(inputs));
    if (!desired && !desired.error().message.empty()) return stuck_on(desired.error().message);
  }
  const auto priority = lifecycle::priority_of(first.meta.labels, first.priority_class, catalog);
  return !priority && cluster.knows_priority_classes() ? stuck_on(priority.error()) : no_workload_yet();
}

std::map<GroupId, std::vector<GatedPodPtr>> gated_groups(const ClusterSnapshot& cluster) {
  std::map<GroupId, std::vector<GatedPodPtr>> groups;
  for (const GatedPodPtr& pod : cluster.gated_pods) {
    if (pod->gated && !pod->meta.deleted) groups[group_of(*pod)].push_back(pod);
  }
  for (auto& [id, pods] : groups)
    std::ranges::sort(pods, {}, [](const GatedPodPtr& pod) { return std::tie(pod->meta.created, pod->meta.key); });
  return groups;
}

class StuckJobFinder {
 public:
  StuckJobFinder(const ClusterSnapshot& cluster, const cache::QueueCatalog& catalog)
      : cluster_(cluster), catalog_(catalog), owners_(owners_of_workloads(cluster)) {
    for (const auto& workload : cluster.workloads) {
      const Name& ns = workload->meta.key.ns;
      groups_.emplace(ns, "", workload->meta.key.name, 0);
      if (const auto& group = workload->group)
        groups_.emplace(ns, group->parent_type.str(), group->parent_name, group->index);
    }
    for (const auto& job : cluster.jobs) jobs_.insert(job->meta.uid);
  }

  std::vector<Overview::Waiter> run() && {
    for (const auto& job : cluster_.jobs) {
      if (is_stuck(*job))
        add({job->kind->name.string(), job->meta.key}, job->meta, why_no_workload(*job, cluster_, catalog_));
    }
    for (const auto& [id, pods] : gated_groups(cluster_)) {
      const api::GatedPod& first = *pods.front();
      if (owners_.contains(first.meta.uid) || groups_.contains(id) || has_prebuilt(first.meta, first.prebuilt_workload))
        continue;
      const bool has_parent = first.is_of_a_set() && !first.parent_name.empty();
      add({std::string((has_parent ? first.parent->kind : api::Pod::kind).name),
           {first.meta.key.ns, has_parent ? first.parent_name : first.meta.key.name}},
          first.meta, standing_of_group(pods, cluster_, catalog_));
    }
    return std::move(found_);
  }

 private:
  bool has_prebuilt(const api::ObjectMeta& meta, const Name& workload) const {
    return !workload.empty() && groups_.contains({meta.key.ns, "", workload, 0});
  }

  // A child job waits for its parent, which is listed in its place.
  bool is_stuck(const api::Job& job) const {
    const Name parent = job.meta.controller ? job.meta.controller->uid : Name();
    return !job.ending && !job.meta.deleted && !owners_.contains(job.meta.uid) && !owners_.contains(parent) &&
           !jobs_.contains(parent) && !has_prebuilt(job.meta, job.prebuilt_workload) &&
           lifecycle::is_queued(job, catalog_, cluster_.config);
  }

  void add(ObjectName job, const api::ObjectMeta& meta, Standing standing) {
    const Name name = meta.labels.get(api::label::queue_name);
    const api::LocalQueue* queue = catalog_.local_queues.find({meta.key.ns, name});
    Overview::Waiter waiter{{.job = std::move(job),
                             .local_queue = name,
                             .cluster_queue = queue != nullptr ? queue->spec.cluster_queue : Name(),
                             .since = meta.created}};
    waiter.standing = std::move(standing);
    found_.push_back(std::move(waiter));
  }

  const ClusterSnapshot& cluster_;
  const cache::QueueCatalog& catalog_;
  std::unordered_set<Name> owners_;
  std::unordered_set<Name> jobs_;
  // The groups that have a Workload.
  std::set<GroupId> groups_;
  std::vector<Overview::Waiter> found_;
};

api::Listing jobs_without_workloads(const api::JobKind& kind, const std::unordered_set<Name>& owners,
                                    const api::ClusterReader& reader, ClusterSnapshot& cluster) {
  const auto take = [&](Json object) {
    if (owners.contains(object["metadata"]["uid"].name())) return;
    api::Job job = api::Job::decode(kind, object);
    if (job.origin) job = api::Job::decode(kind, object, read_runtime(job.origin->runtime_ref, reader));
    cluster.add(std::make_shared<const api::Job>(std::move(job)));
  };
  return {.kind = kind.kind(),
          .take = take,
          .label_selector = cluster.config.manage_jobs_without_queue_name ? "" : api::label::queue_name.string()};
}

}  // namespace

void read_stuck_jobs(const api::ClusterReader& reader, const Name& ns, bool with_jobs, ClusterSnapshot& cluster) {
  if (!cluster.may_list_workloads) return;
  const std::unordered_set<Name> owners = owners_of_workloads(cluster);
  std::vector<api::Listing> listings{
      {.kind = api::Pod::kind,
       .field_selector = "status.phase=Pending",
       .take = [&](Json pod) { cluster.add(std::make_shared<const api::GatedPod>(api::GatedPod::decode(pod))); },
       .label_selector = api::label::managed.string() + "=true"}};
  for (const api::JobKind* kind : config::described_kinds(cluster.config)) {
    if (with_jobs && cluster.config.has_framework(kind->framework()))
      listings.push_back(jobs_without_workloads(*kind, owners, reader, cluster));
  }
  for (api::Listing& listing : listings)
    listing.ns = cluster.workloads_only_in.empty() ? ns : cluster.workloads_only_in;
  reader.list(listings);
  for (const api::Listing& listing : listings) {
    if (listing.result.status == api::ReadResult::Status::Forbidden && cluster.caveats.missing.empty())
      cluster.caveats.notes.push_back(
          fmt::format("You may not list {}, so one that has no Workload is not shown.", listing.kind.plural));
  }
}

std::vector<Overview::Waiter> stuck_jobs_in(const ClusterSnapshot& cluster, const cache::QueueCatalog& catalog) {
  return StuckJobFinder(cluster, catalog).run();
}

Standing why_no_workload(const api::Job& job, const ClusterSnapshot& cluster, const cache::QueueCatalog& catalog) {
  const lifecycle::JobAction action = lifecycle::next_action({job, nullptr, catalog, cluster.config});
  const auto* wait = std::get_if<lifecycle::job_action::Wait>(&action);
  if (wait == nullptr || (wait->lacks_priority_class && !cluster.knows_priority_classes())) return no_workload_yet();
  return {wait->reason, {cache::quoted(wait->why)}};
}

Standing why_no_workload(const api::GatedPod& pod, const ClusterSnapshot& cluster, const cache::QueueCatalog& catalog) {
  const auto groups = gated_groups(cluster);
  const auto group = groups.find(group_of(pod));
  return group == groups.end() ? no_workload_yet() : standing_of_group(group->second, cluster, catalog);
}

Standing no_workload_yet() {
  return stuck_on("Berth has not made its Workload. If that lasts, see its events, and that the daemon runs");
}

std::optional<std::string> read_runtime(const api::ObjectKey& key, const api::ClusterReader& reader) {
  using api::TrainingRuntime;
  using enum api::ReadResult::Status;
  std::string json;
  const api::ReadResult result =
      reader.get(key.ns.empty() ? TrainingRuntime::cluster_kind : TrainingRuntime::namespaced_kind, key,
                 [&](Json object) { json = TrainingRuntime::decode(object).json; });
  return result.status == Ok || result.status == NotFound ? std::optional(json) : std::nullopt;
}

}  // namespace berth::inspect
