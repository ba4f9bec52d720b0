#include "test/unit/lifecycle/workload_fixture.h"

#include <fmt/core.h>

#include <algorithm>

namespace berth::test {

WorkloadFixture::WorkloadFixture(config::Configuration configuration, int quota_cpus)
    : FakeCluster(std::move(configuration)), quota_cpus_(quota_cpus) {
  put_named<api::ResourceFlavor>("spot", "'spec': {'nodeLabels': {'pool': 'spot'}}");
  put_named<api::LocalQueue>("other", "'spec': {'clusterQueue': 'shared'}");
  put_cluster_queue();
  put_local_queue();
}

void WorkloadFixture::put_cluster_queue(const std::string& more) {
  const std::string flavor =
      fmt::format("{{'name': 'spot', 'resources': [{{'name': 'cpu', 'nominalQuota': {}}}]}}", quota_cpus_);
  const std::string group = "{'coveredResources': ['cpu'], 'flavors': [" + flavor + "]}";
  put_named<api::ClusterQueue>("shared",
                               "'spec': {" + more + "'namespaceSelector': {}, 'resourceGroups': [" + group + "]}");
}

void WorkloadFixture::put_local_queue(const std::string& more) {
  put_named<api::LocalQueue>("team", "'spec': {" + more + "'clusterQueue': 'shared'}");
}

void WorkloadFixture::publish() {
  if (!workloads.empty()) {
    const api::ObjectMeta& stored = workloads.begin()->second->meta;
    if (!workload || workload->meta.key != stored.key || workload->meta.uid != stored.uid)
      erase<api::Workload>(stored.key.name);
  }
  if (workload) put(shared(*workload));
}

bool WorkloadFixture::apply(const lifecycle::WorkloadProgress& progress) {
  using Action = lifecycle::WorkloadProgress::Action;
  api::Workload& edited = workload.value();
  if (progress.status == edited.status && progress.action == Action::None) return false;
  edited.status = progress.status;
  if (progress.action == Action::Deactivate) edited.active = false;
  if (progress.action == Action::DropFinalizer) edited.meta.finalizers.clear();
  if (progress.action == Action::Delete) edited.meta.deleted = now;
  return true;
}

bool WorkloadFixture::admit(std::optional<std::int32_t> pods) {
  publish();
  if (!workload || !entry(workload->meta.key.name).accounting.queued) return false;
  api::Admission admission{.cluster_queue = "shared"};
  for (const api::PodSet& pod_set : workload->pod_sets) {
    const std::int32_t needed = workload->needed(pod_set);
    const std::int32_t count =
        pods && pod_set.min_count ? std::min(std::max(*pods, *pod_set.min_count), needed) : needed;
    admission.pod_sets.push_back({.name = pod_set.name,
                                  .flavors = {{"cpu", "spot"}},
                                  .usage = {{"cpu", count * pod_set.pod_template->pod.requests.get("cpu")}},
                                  .count = count});
  }
  const api::ObjectKey& key = workload->meta.key;
  scheduler.edit_workload(key, now, [&](cache::QueueState& state) { state.assume(key, admission); });
  return true;
}

void WorkloadFixture::evict(const Name& reason) {
  workload.value().status.conditions.set(api::condition::evicted, true, reason, "Evicted by the test", {now});
}

std::string WorkloadFixture::condition(const Name& type) const {
  const api::Condition* found = workload ? workload->status.conditions.find(type) : nullptr;
  return found == nullptr ? "" : fmt::format("{}/{}", to_string(found->status), found->reason.str());
}

std::string WorkloadFixture::message(const Name& type) const {
  const api::Condition* found = workload.value().status.conditions.find(type);
  return found == nullptr ? "" : found->message.string();
}

std::int64_t WorkloadFixture::charged() {
  publish();
  const cache::QueueCounts::Totals& totals = queues.quota().cluster_queue_counts("shared").reservation;
  return totals.empty() ? 0 : static_cast<std::int64_t>(totals.begin()->second / one_cpu);
}

}  // namespace berth::test
