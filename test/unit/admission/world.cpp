#include "test/unit/admission/world.h"

#include <algorithm>
#include <random>
#include <stdexcept>

#include "lifecycle/workload/workload_progress.h"

namespace berth::test {
namespace {

constexpr int most_rounds = 200;

template <typename Object>
cache::Ptr<Object> shared(Object object) {
  return std::make_shared<const Object>(std::move(object));
}

cache::Ptr<api::PodTemplate> template_of(const Job& job) {
  api::Quantities requests{{gpu, Quantity::from_units(job.gpus)}};
  if (job.licences > 0) requests[licence] = Quantity::from_units(job.licences);
  api::PodTemplate pod{.resources = {.containers = {{.name = "main", .resources = {.requests = requests}}}}};
  if (job.node) pod.pod.scheduler_name = "berth";
  pod.pod.priority = job.pod_priority;
  pod.pod.lifetime = job.serves ? api::Lifetime::Endless : api::Lifetime::Finite;
  if (job.claims_devices) pod.pod.rare = shared(api::PodRules{.resource_claims = true, .hash = 1});
  if (!job.app.empty()) pod.info.labels["app"] = job.app;
  if (job.node && !job.node->empty()) pod.info.node_selector[api::label::hostname] = *job.node;
  return shared(std::move(pod));
}

config::Configuration without_timeouts(config::Configuration config) {
  if (config.wait_for_pods_ready && !config.wait_for_pods_ready->block_admission) config.wait_for_pods_ready.reset();
  return config;
}

}  // namespace

World::World(config::Configuration configuration) : config(without_timeouts(std::move(configuration))) {}

template <typename Object>
void World::set(std::map<Name, cache::Ptr<Object>>& objects, const cache::Ptr<Object>& object) {
  queues.update(std::exchange(objects[object->meta.key.name], object), object);
}

std::vector<api::ResourceGroup> World::groups_of(const std::vector<Quota>& quotas) {
  api::ResourceGroup group{.covered = {gpu, licence}};
  for (const Quota& quota : quotas) {
    if (!flavors_.contains(quota.flavor))
      set(flavors_, shared(api::ResourceFlavor{.meta = {.key = {.name = quota.flavor}}}));
    group.flavors.push_back(
        {quota.flavor,
         {{gpu, quota.nominal, quota.borrow, quota.lend}, {.resource = licence, .nominal = quota.licences}}});
  }
  return quotas.empty() ? std::vector<api::ResourceGroup>{} : std::vector{group};
}

void World::put(const Queue& queue) {
  set(cluster_queues, shared(api::ClusterQueue{.meta = {.key = {.name = queue.name}},
                                               .spec = {.cohort = queue.cohort,
                                                        .groups = groups_of(queue.quotas),
                                                        .strict_fifo = queue.strict || queue.backfill,
                                                        .backfill = queue.backfill,
                                                        .namespace_selector = api::LabelSelector{},
                                                        .fungibility = queue.fungibility,
                                                        .preemption = queue.preemption,
                                                        .min_runtime = queue.min_runtime,
                                                        .weight = queue.weight,
                                                        .by_usage = queue.by_usage}}));
  put_local(queue.name, {.cluster_queue = queue.name});
}

void World::put(const Cohort& cohort) {
  set(cohorts, shared(api::Cohort{.meta = {.key = {.name = cohort.name}},
                                  .spec = {cohort.parent, groups_of(cohort.quotas), cohort.weight}}));
}

void World::put_local(const Name& name, api::LocalQueue::Spec spec, std::optional<api::Consumption> history) {
  set(local_queues_,
      shared(api::LocalQueue{
          .meta = {.key = key_of(name)}, .spec = std::move(spec), .status = {.consumption = std::move(history)}}));
}

void World::remove_local(const Name& name) {
  queues.update<api::LocalQueue>(local_queues_.extract(name).mapped(), nullptr);
}

void World::wake_all_in(const Name& queue) {
  const auto& flavor = flavors_.at(cluster_queues.at(queue)->spec.flavors().front());
  queues.update<api::ResourceFlavor>(nullptr, flavor);
}

void World::put_node(const Name& name, api::Amount gpus, const Name& in_rack) {
  api::Node node{.meta = {.key = {.name = name}, .labels = {{api::label::hostname, name}}},
                 .allocatable = {{gpu, gpus}, {api::resource::pods, 110}}};
  if (!in_rack.empty()) node.meta.labels[rack] = in_rack;
  nodes.set_node(nodes_.emplace_back(shared(std::move(node))));
}

void World::put_racked_flavor(const Name& name, bool autoscaled) {
  set(topologies_, shared(api::Topology{.meta = {.key = {.name = "hall"}}, .spec = {{rack, api::label::hostname}}}));
  set(flavors_, shared(api::ResourceFlavor{.meta = {.key = {.name = name}},
                                           .spec = {.topology = "hall", .autoscaled = autoscaled}}));
}

void World::put_pod(const Name& name, api::Amount gpus, std::int32_t priority, const Name& node) {
  add_pod(name, shared(api::Pod{.meta = {.key = key_of(name), .uid = name},
                                .node_name = node,
                                .priority = priority,
                                .requests = {{gpu, gpus}}}));
}

void World::put_service(const Name& name, api::Amount gpus, std::int32_t priority, const Name& node) {
  add_pod(name, shared(api::Pod{.meta = {.key = key_of(name), .uid = name},
                                .node_name = node,
                                .priority = priority,
                                .lifetime = api::Lifetime::Endless,
                                .requests = {{gpu, gpus}}}));
}

void World::replace_service(const Name& name) {
  if (pods_[name].empty()) return;
  const api::PodPtr victim = pods_[name].front();
  stop_pods(name);
  bound.erase(name);
  put_service(name, victim->requests.get(gpu), victim->priority);
}

void World::cordon(const Name& node, bool closed) {
  api::Node changed = *nodes.cluster().find(node)->node;
  changed.unschedulable = closed;
  nodes.set_node(shared(std::move(changed)));
}

void World::put_budget(const Name& app, std::int32_t allowed) {
  const api::LabelSelector selector{{{.key = "app", .op = api::Requirement::Operator::In, .values = {app}}}};
  nodes.set_object(key_of(app), shared(api::PodDisruptionBudget{.selector = selector, .allowed = allowed}));
}

void World::remove_pod(const Name& name) { stop_pods(name); }

void World::begin_to_stop(const Name& name) {
  for (api::PodPtr& pod : pods_.at(name)) {
    api::Pod stopping = *pod;
    stopping.meta.deleted = now;
    nodes.set_pod(pod = shared(std::move(stopping)));
  }
}

void World::put_resource_quota(api::Amount pods, api::Amount used) {
  nodes.set_object(
      key_of("ceiling"),
      shared(api::ResourceQuota{.ceilings = {{.key = "pods", .resource = "pods", .hard = pods, .used = used}}}));
}

void World::add_pod(const Name& owner, const api::PodPtr& pod) {
  nodes.count_pod(nullptr, pod.get());
  nodes.set_pod(pods_[owner].emplace_back(pod));
}

void World::set_workload(const Name& job, const cache::Ptr<api::Workload>& after) {
  scheduler.edit_workload(key_of(job), now,
                          [&](cache::QueueState& state) { state.update(std::exchange(workloads[job], after), after); });
  if (!after) workloads.erase(job);
}

void World::submit(const Job& job) {
  now += std::chrono::seconds{1};
  api::ObjectMeta meta{.key = key_of(job.name), .uid = job.name, .generation = 1, .created = now};
  if (job.serves) meta.controller = {.api_version = "v1", .kind = "Pod", .name = job.name};
  set_workload(job.name,
               shared(api::Workload{.meta = std::move(meta),
                                    .pod_sets = {{"main", job.pods, job.min_pods, template_of(job), job.topology}},
                                    .queue = job.queue,
                                    .priority = job.priority,
                                    .max_execution_seconds = job.seconds}));
}

void World::run(const Job& job) {
  submit(job);
  settle();
}

void World::edit(const Name& job, const std::function<void(api::Workload&)>& change) {
  api::Workload workload = *workloads.at(job);
  change(workload);
  ++workload.meta.generation;
  set_workload(job, shared(std::move(workload)));
}

void World::requeue(const Name& job, Duration backoff) {
  api::Workload workload = *workloads.at(job);
  workload.status.conditions.set(api::condition::evicted, true, api::reason::pods_ready_timeout, "", {.now = now});
  workload.status.requeue_at = now + backoff;
  set_workload(job, shared(std::move(workload)));
}

void World::finish(const Name& job) {
  edit(job, [&](api::Workload& workload) {
    workload.status.conditions.set(api::condition::finished, true, "Succeeded", "", {.now = now});
  });
  stop_pods(job);
}

void World::remove(const Name& job) {
  set_workload(job, nullptr);
  stop_pods(job);
}

void World::replace_workload(api::Workload evicted) {
  const Name name = evicted.meta.key.name;
  remove(name);
  evicted.meta.uid = name.string() + "#" + std::to_string(evictions[name]);
  evicted.meta.created = now;
  evicted.status = {};
  set_workload(name, shared(std::move(evicted)));
}

void World::start_pods(const api::Workload& workload) {
  const cache::Gang* gang = nodes.gangs().find(workload.meta.key);
  if (gang == nullptr || gang->pod_sets.empty()) return;
  const cache::GangPodSet& set = gang->pod_sets.front();
  const std::vector<api::PodPtr>& pods = pods_[workload.meta.key.name];
  while (!set.placeholders.empty()) {
    api::Pod pod = *set.shape;
    pod.meta.uid = pod.meta.key.name = workload.meta.key.name.string() + "-" + std::to_string(pods.size());
    pod.node_name = nodes.cluster()[set.placeholders.back()].name;
    add_pod(workload.meta.key.name, shared(std::move(pod)));
  }
}

void World::stop_pods(const Name& job) {
  for (const api::PodPtr& pod : std::exchange(pods_[job], {})) {
    nodes.count_pod(pod.get(), nullptr);
    nodes.remove_pod(pod->meta.key);
  }
}

void World::carry_out(const scheduler::Decisions& decisions) {
  for (const auto& notice : decisions.pending_pods) notices[notice.pod->meta.key.name] = notice.why->message();
  std::ranges::copy(decisions.warnings, std::back_inserter(warnings));
  for (const auto& binding : decisions.bindings) bound[binding.pod->meta.key.name] = binding.node;
  for (const auto& eviction : decisions.evictions) {
    const Name& victim = eviction.victim->meta.key.name;
    ++evictions[victim];
    if (eviction.victim->lifetime == api::Lifetime::Endless) {
      evicted_services_.push_back(victim);
    } else {
      displaced.push_back(victim.string());
    }
  }
}

int World::decide(int most_steps) {
  int tried = 0;
  const scheduler::Scheduler::Sink sink = [&](const scheduler::Decisions& decisions) {
    carry_out(decisions);
    if (decisions.admission.value_or(Outcome::NothingToTry) == Outcome::NothingToTry) return true;
    if (++tried > most_steps) throw std::runtime_error("the Scheduler never rests");
    if (on_step) on_step(*decisions.admission);
    return true;
  };
  for (int cycles = 0; scheduler.cycle({.wall = now}, sink).pace != scheduler::CycleResult::Pace::Idle; ++cycles) {
    if (cycles > most_steps) throw std::runtime_error("the Scheduler never rests");
  }
  return tried;
}

bool World::store(bool jobs_stop) {
  bool changed = jobs_stop && !evicted_services_.empty();
  for (const Name& name : jobs_stop ? std::exchange(evicted_services_, {}) : std::vector<Name>()) replace_service(name);
  for (const auto& [name, workload] : std::map(workloads)) {
    if (jobs_stop && workload->status.is_evicted() && workload->pods_precede()) {
      replace_workload(*workload);
      changed = true;
      continue;
    }
    const lifecycle::JobReport report{.stopped = jobs_stop};
    if (jobs_stop && workload->status.is_evicted()) stop_pods(name);
    if (workload->status.is_admitted()) start_pods(*workload);
    api::Workload next = *workload;
    next.status = lifecycle::next_status(
                      {.entry = entry(name), .catalog = queues.catalog(), .config = config, .now = now, .job = &report})
                      .status;
    if (next.status == workload->status) continue;
    if (next.status.is_evicted() && !workload->status.is_evicted()) ++evictions[name];
    set_workload(name, shared(std::move(next)));
    changed = true;
  }
  return changed;
}

void World::settle(bool jobs_stop) {
  for (int round = 0; round < most_rounds; ++round) {
    const int tried = decide();
    if (!store(jobs_stop) && tried == 0) return;
  }
  throw std::runtime_error("it never settles");
}

void World::wait(std::int64_t seconds, bool jobs_stop) {
  now += std::chrono::seconds{seconds};
  settle(jobs_stop);
}

std::unique_ptr<World> World::restarted(unsigned seed) const {
  auto fresh = std::make_unique<World>(config);
  fresh->now = now;
  World& next = *fresh;
  std::vector<std::function<void()>> events;
  const auto list = [&](auto objects) {
    for (const auto& [name, object] : this->*objects)
      events.emplace_back([&next, objects, object] { next.set(next.*objects, object); });
  };
  list(&World::flavors_);
  list(&World::topologies_);
  list(&World::cluster_queues);
  list(&World::local_queues_);
  list(&World::cohorts);
  for (const auto& [name, workload] : workloads) events.emplace_back([&] { next.set_workload(name, workload); });
  for (const auto& node : nodes_) events.emplace_back([&] { next.nodes.set_node(next.nodes_.emplace_back(node)); });
  for (const auto& [name, pods] : pods_) {
    for (const api::PodPtr& pod : pods) events.emplace_back([&] { next.add_pod(name, pod); });
  }
  std::ranges::shuffle(events, std::mt19937(seed));
  for (const auto& event : events) event();
  return fresh;
}

const cache::WorkloadInfo& World::entry(const Name& job) const {
  const cache::WorkloadInfo* found = queues.find(key_of(job));
  if (found == nullptr) throw std::out_of_range("no job " + job.string());
  return *found;
}

Names World::running() const {
  Names names;
  for (const auto& [name, workload] : workloads) {
    const cache::Accounting& accounting = entry(name).accounting;
    if (accounting.holds_quota() && accounting.usage_state == cache::Accounting::UsageState::Active)
      names.push_back(name.string());
  }
  return names;
}

Names World::preempted() const {
  Names names;
  for (const auto& [name, workload] : workloads) {
    const api::Condition* condition = workload->status.conditions.if_true(api::condition::preempted);
    if (condition != nullptr) names.push_back(name.string() + ":" + condition->reason.string());
  }
  return names;
}

std::string World::cause(const Name& job) const {
  return entry(job).pending_reason ? entry(job).pending_reason->message() : "";
}

std::string World::told(const Name& job) const {
  const api::Condition* condition = workloads.at(job)->status.conditions.find(api::condition::quota_reserved);
  return condition == nullptr ? "" : condition->message.string();
}

Names World::nodes_of(const Name& job) const {
  Names names;
  for (const auto& [pod, node] : nodes.gangs().placements_of(key_of(job)))
    names.push_back(nodes.cluster()[node].name.string());
  std::ranges::sort(names);
  return names;
}

std::string World::flavor(const Name& job) const {
  const api::Admission* admission = entry(job).admission();
  return admission == nullptr ? "" : admission->pod_sets.front().flavors.get(gpu).string();
}

}  // namespace berth::test
