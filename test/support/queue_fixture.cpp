#include "test/support/queue_fixture.h"

#include <algorithm>
#include <stdexcept>

namespace berth::test {
namespace {

constexpr int most_rounds = 200;

cache::Ptr<api::PodTemplate> template_of(const Job& job) {
  api::Quantities requests{{gpu, Quantity::from_units(job.gpus)}};
  if (job.licences > 0) requests[licence] = Quantity::from_units(job.licences);
  api::PodTemplate pod{.resources = {.containers = {{.name = "main", .resources = {.requests = requests}}}}};
  pod.pod.set_resources(pod.resources);
  if (job.node) pod.pod.scheduler_name = "berth";
  pod.pod.priority = job.pod_priority;
  pod.pod.lifetime = job.serves ? api::Lifetime::Endless : api::Lifetime::Finite;
  if (!job.claim_template.empty()) {
    pod.pod.rare = shared(api::PodRules{.resource_claims = {{.name = "gpus", .template_name = job.claim_template}},
                                        .hash = job.claim_template.hash()});
  }
  if (!job.app.empty()) pod.info.labels["app"] = job.app;
  if (job.node && !job.node->empty()) pod.info.node_selector[api::label::hostname] = *job.node;
  return shared(std::move(pod));
}

config::Configuration without_timeouts(config::Configuration config) {
  if (config.wait_for_pods_ready && !config.wait_for_pods_ready->block_admission) config.wait_for_pods_ready.reset();
  return config;
}

}  // namespace

QueueFixture::QueueFixture(config::Configuration configuration)
    : FakeCluster(without_timeouts(std::move(configuration))) {}

std::vector<api::ResourceGroup> QueueFixture::groups_of(const std::vector<Quota>& quotas) {
  api::ResourceGroup group{.covered = {gpu, licence}};
  for (const Quota& quota : quotas) {
    if (!all<api::ResourceFlavor>().contains(quota.flavor))
      put(shared(api::ResourceFlavor{.meta = {.key = {.name = quota.flavor}}}));
    group.flavors.push_back(
        {quota.flavor,
         {{gpu, quota.nominal, quota.borrow, quota.lend}, {.resource = licence, .nominal = quota.licences}}});
  }
  return quotas.empty() ? std::vector<api::ResourceGroup>{} : std::vector{group};
}

void QueueFixture::put(const Queue& queue) {
  put(shared(api::ClusterQueue{.meta = {.key = {.name = queue.name}},
                               .spec = {.cohort = queue.cohort,
                                        .groups = groups_of(queue.quotas),
                                        .strict_fifo = queue.strict || queue.backfill || queue.terms.short_first,
                                        .backfill = queue.backfill || queue.terms.short_first,
                                        .namespace_selector = api::LabelSelector{},
                                        .fungibility = queue.fungibility,
                                        .preemption = queue.preemption,
                                        .min_runtime = queue.min_runtime,
                                        .terms = queue.terms,
                                        .weight = queue.weight,
                                        .by_usage = queue.by_usage}}));
  put_local(queue.name, {.cluster_queue = queue.name});
}

void QueueFixture::put(const Cohort& cohort) {
  put(shared(api::Cohort{.meta = {.key = {.name = cohort.name}},
                         .spec = {cohort.parent, groups_of(cohort.quotas), cohort.weight}}));
}

void QueueFixture::put(const Reservation& reservation) {
  using std::chrono::seconds;
  api::Reservation made{.meta = {.key = {.name = reservation.name}, .created = now}};
  if (all<api::Reservation>().contains(reservation.name)) made = *all<api::Reservation>().at(reservation.name);
  ++made.meta.generation;
  made.spec = {.start = now + seconds{reservation.after},
               .duration = seconds{reservation.lasts},
               .lead_time = seconds{reservation.lead},
               .nodes = reservation.nodes,
               .cluster_queues = reservation.queues};
  if (!reservation.in_rack.empty())
    made.spec.node_selector = {{{.key = rack, .op = api::Requirement::Operator::In, .values = {reservation.in_rack}}}};
  put(shared(std::move(made)));
}

void QueueFixture::put_local(const Name& name, api::LocalQueue::Spec spec, std::optional<api::Consumption> history) {
  put(shared(api::LocalQueue{
      .meta = {.key = key_of(name)}, .spec = std::move(spec), .status = {.consumption = std::move(history)}}));
}

void QueueFixture::remove_local(const Name& name) { erase<api::LocalQueue>(name); }

void QueueFixture::wake_all_in(const Name& queue) {
  const auto& flavor = all<api::ResourceFlavor>().at(cluster_queues.at(queue)->spec.flavors().front());
  queues.update<api::ResourceFlavor>(nullptr, flavor);
}

void QueueFixture::put_node(const Name& name, api::Amount gpus, const Name& in_rack) {
  api::Node node{.meta = {.key = {.name = name}, .labels = {{api::label::hostname, name}}},
                 .allocatable = {{gpu, gpus}, {api::resource::pods, 110}}};
  if (!in_rack.empty()) node.meta.labels[rack] = in_rack;
  put(shared(std::move(node)));
}

void QueueFixture::put_racked_flavor(const Name& name, std::optional<bool> autoscaled) {
  put(shared(api::Topology{.meta = {.key = {.name = "hall"}}, .spec = {{rack, api::label::hostname}}}));
  put(shared(
      api::ResourceFlavor{.meta = {.key = {.name = name}}, .spec = {.topology = "hall", .autoscaled = autoscaled}}));
}

void QueueFixture::put_pod(const Name& name, api::Amount gpus, std::int32_t priority, const Name& node) {
  add_pod(name, shared(api::Pod{.meta = {.key = key_of(name), .uid = name},
                                .node_name = node,
                                .priority = priority,
                                .requests = {{gpu, gpus}}}));
}

void QueueFixture::put_service(const Name& name, api::Amount gpus, std::int32_t priority, const Name& node) {
  add_pod(name, shared(api::Pod{.meta = {.key = key_of(name), .uid = name},
                                .node_name = node,
                                .priority = priority,
                                .requests = {{gpu, gpus}},
                                .lifetime = api::Lifetime::Endless}));
}

void QueueFixture::replace_service(const Name& name) {
  if (!all<api::Pod>().contains(key_of(name))) return;
  const api::PodPtr victim = all<api::Pod>().at(key_of(name));
  stop_pods(name);
  bound.erase(name);
  put_service(name, victim->requests.get(gpu), victim->priority);
}

void QueueFixture::cordon(const Name& node, bool closed) {
  api::Node changed = *all<api::Node>().at(node);
  changed.unschedulable = closed;
  put(shared(std::move(changed)));
}

void QueueFixture::put_budget(const Name& app, std::int32_t allowed) {
  const api::LabelSelector selector{{{.key = "app", .op = api::Requirement::Operator::In, .values = {app}}}};
  put(shared(api::PodDisruptionBudget{.meta = {.key = key_of(app)}, .selector = selector, .allowed = allowed}));
}

void QueueFixture::remove_pod(const Name& name) { stop_pods(name); }

void QueueFixture::begin_to_stop(const Name& name) {
  for (const api::ObjectKey& pod : pods_by_owner_.at(name)) {
    api::Pod stopping = *all<api::Pod>().at(pod);
    stopping.meta.deleted = now;
    put(shared(std::move(stopping)));
  }
}

void QueueFixture::put_resource_quota(api::Amount pods, api::Amount used) {
  put(shared(api::ResourceQuota{.meta = {.key = key_of("ceiling")},
                                .ceilings = {{.key = "pods", .resource = "pods", .hard = pods, .used = used}}}));
}

void QueueFixture::add_pod(const Name& owner, const api::PodPtr& pod) {
  pods_by_owner_[owner].push_back(pod->meta.key);
  put(pod);
}

void QueueFixture::submit(const Job& job) {
  now += std::chrono::seconds{1};
  api::ObjectMeta meta{.key = key_of(job.name), .uid = job.name, .generation = 1, .created = now};
  if (job.serves) meta.controller = {.api_version = "v1", .kind = "Pod", .name = job.name};
  put(shared(api::Workload{.meta = std::move(meta),
                           .pod_sets = {{"main", job.pods, job.min_pods, template_of(job), job.topology}},
                           .queue = job.queue,
                           .priority = job.priority,
                           .max_execution_seconds = job.seconds,
                           .terms = job.terms,
                           .slice = job.is_elastic ? std::optional(api::Slice{.first = job.name}) : std::nullopt}));
}

void QueueFixture::grow(const Name& predecessor, const Name& slice, std::int32_t pods) {
  now += std::chrono::seconds{1};
  api::Workload next = *workloads.at(predecessor);
  next.meta = {.key = key_of(slice), .uid = slice, .generation = 1, .created = now};
  next.pod_sets.front().count = pods;
  next.slice.value().replaces = predecessor;
  next.status = {};
  put(shared(std::move(next)));
}

void QueueFixture::run(const Job& job) {
  submit(job);
  settle();
}

void QueueFixture::edit(const Name& job, const std::function<void(api::Workload&)>& change) {
  api::Workload workload = *workloads.at(job);
  change(workload);
  ++workload.meta.generation;
  put(shared(std::move(workload)));
}

void QueueFixture::requeue(const Name& job, Duration backoff) {
  api::Workload workload = *workloads.at(job);
  workload.status.conditions.set(api::condition::evicted, true, api::reason::pods_ready_timeout, "", {.now = now});
  workload.status.requeue_at = now + backoff;
  put(shared(std::move(workload)));
}

void QueueFixture::finish(const Name& job) {
  edit(job, [&](api::Workload& workload) {
    workload.status.conditions.set(api::condition::finished, true, "Succeeded", "", {.now = now});
  });
  stop_pods(job);
}

void QueueFixture::remove(const Name& job) {
  erase<api::Workload>(job);
  stop_pods(job);
}

void QueueFixture::replace_workload(api::Workload evicted) {
  const Name name = evicted.meta.key.name;
  remove(name);
  evicted.meta.uid = name.string() + "#" + std::to_string(evictions[name]);
  evicted.meta.created = now;
  evicted.status = {};
  put(shared(std::move(evicted)));
}

void QueueFixture::start_pods(const api::Workload& workload) {
  const Name job = workload.gang().name;
  const cache::Gang* gang = nodes.gangs().find(workload.gang());
  if (gang == nullptr || gang->pod_sets.empty()) return;
  const cache::GangPodSet& set = gang->pod_sets.front();
  const std::vector<api::ObjectKey>& pods = pods_by_owner_[job];
  while (!set.placeholders.empty()) {
    api::Pod pod = *set.shape;
    pod.meta.uid = pod.meta.key.name =
        job.string() + "-" + std::to_string(workload.slice ? pods_made_++ : std::ssize(pods));
    pod.node_name = nodes.cluster()[set.placeholders.back()].name;
    add_pod(job, shared(std::move(pod)));
  }
}

void QueueFixture::stop_pods(const Name& job) {
  for (const api::ObjectKey& pod : std::exchange(pods_by_owner_[job], {})) erase<api::Pod>(pod);
}

void QueueFixture::carry_out(const scheduler::Decisions& decisions) {
  for (const auto& notice : decisions.pending_pods) notices[notice.pod->meta.key.name] = notice.why->message();
  std::ranges::copy(decisions.warnings, std::back_inserter(warnings));
  for (const auto& binding : decisions.bindings) bound[binding.pod->meta.key.name] = binding.node;
  for (const auto& eviction : decisions.evictions) {
    if (eviction.is_surplus) {
      surplus_.push_back(eviction.victim);
      continue;
    }
    const Name& victim = eviction.victim->meta.key.name;
    ++evictions[victim];
    if (eviction.victim->lifetime == api::Lifetime::Endless) {
      evicted_services_.push_back(victim);
    } else {
      displaced.push_back(victim.string());
    }
  }
}

int QueueFixture::decide(int most_steps) {
  int tried = 0;
  const scheduler::Scheduler::Sink sink = [&](const scheduler::Decisions& decisions) {
    carry_out(decisions);
    if (decisions.admission.value_or(Outcome::NothingToTry) == Outcome::NothingToTry) return true;
    if (++tried > most_steps) throw std::runtime_error("the Scheduler never rests");
    if (on_step) on_step(*decisions.admission);
    return true;
  };
  run_cycles(sink, most_steps);
  return tried;
}

void QueueFixture::store_reservations() {
  for (const auto& [name, stored] : std::map(all<api::Reservation>())) {
    api::Reservation next = *stored;
    if (const api::Reservation::Status* decided = queues.reservation_status(name)) next.status = *decided;
    if (next.status != stored->status) put(shared(std::move(next)));
  }
}

bool QueueFixture::store(bool jobs_stop) {
  store_reservations();
  bool changed = jobs_stop && !evicted_services_.empty();
  for (const Name& name : jobs_stop ? std::exchange(evicted_services_, {}) : std::vector<Name>()) replace_service(name);
  for (const api::PodPtr& pod : jobs_stop ? std::exchange(surplus_, {}) : std::vector<api::PodPtr>()) {
    std::erase(pods_by_owner_[pod->workload], pod->meta.key);
    erase<api::Pod>(pod->meta.key);
    changed = true;
  }
  for (const auto& [name, workload] : std::map(workloads)) {
    if (jobs_stop && workload->status.is_evicted() && workload->pods_precede()) {
      replace_workload(*workload);
      changed = true;
      continue;
    }
    const lifecycle::JobReport report{.stopped = jobs_stop, .reclaimable = workload->status.reclaimable};
    if (workload->slice && workload->status.is_finished()) continue;
    if (jobs_stop && workload->status.is_evicted() && !entry(name).is_growing()) stop_pods(workload->gang().name);
    if (workload->status.is_admitted()) start_pods(*workload);
    if (!store_next_status(name, &report)) continue;
    if (workloads.at(name)->status.is_evicted() && !workload->status.is_evicted()) ++evictions[name];
    changed = true;
  }
  return changed;
}

void QueueFixture::settle(bool jobs_stop) {
  for (int round = 0; round < most_rounds; ++round) {
    const int tried = decide();
    if (!store(jobs_stop) && tried == 0) return;
  }
  throw std::runtime_error("it never settles");
}

void QueueFixture::wait(std::int64_t seconds, bool jobs_stop) {
  now += std::chrono::seconds{seconds};
  settle(jobs_stop);
}

std::unique_ptr<QueueFixture> QueueFixture::restarted(unsigned seed) const {
  auto fresh = std::make_unique<QueueFixture>(config);
  fresh->restart_from(*this, seed);
  fresh->pods_by_owner_ = pods_by_owner_;
  fresh->pods_made_ = pods_made_;
  return fresh;
}

Names QueueFixture::running() const {
  Names names;
  for (const auto& [name, workload] : workloads) {
    const cache::Accounting& accounting = entry(name).accounting;
    if (accounting.holds_quota() && accounting.usage_state == cache::Accounting::UsageState::Active)
      names.push_back(name.string());
  }
  return names;
}

Names QueueFixture::preempted() const {
  Names names;
  for (const auto& [name, workload] : workloads) {
    const api::Condition* condition = workload->status.conditions.if_true(api::condition::preempted);
    if (condition != nullptr) names.push_back(name.string() + ":" + condition->reason.string());
  }
  return names;
}

std::string QueueFixture::cause(const Name& job) const {
  return entry(job).pending_reason ? entry(job).pending_reason->message() : "";
}

std::string QueueFixture::told(const Name& job) const {
  const api::Condition* condition = workloads.at(job)->status.conditions.find(api::condition::quota_reserved);
  return condition == nullptr ? "" : condition->message.string();
}

Names QueueFixture::nodes_of(const Name& job) const {
  Names names;
  for (const auto& [pod, node] : nodes.gangs().placements_of(key_of(job)))
    names.push_back(nodes.cluster()[node].name.string());
  std::ranges::sort(names);
  return names;
}

Names QueueFixture::nodes_kept_by(const Name& reservation) const {
  Names names;
  for (const Name& node : all<api::Reservation>().at(reservation)->status.nodes) names.push_back(node.string());
  return names;
}

std::optional<Time> QueueFixture::promised_start(const Name& job) const {
  constexpr std::string_view opening = "start by ";
  const std::string message = told(job);
  const std::size_t at = message.find(opening);
  return at == std::string::npos ? std::nullopt : parse_time(message.substr(at + opening.size(), 20));
}

std::string QueueFixture::flavor(const Name& job) const {
  const api::Admission* admission = entry(job).admission();
  return admission == nullptr ? "" : admission->pod_sets.front().flavors.get(gpu).string();
}

}  // namespace berth::test
