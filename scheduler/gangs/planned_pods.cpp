#include "scheduler/gangs/planned_pods.h"

#include <algorithm>

#include <fmt/core.h>

#include "api/core/pod_shape.h"
#include "api/keys.h"
#include "cache/quota/accounting.h"
#include "cache/quota/growth.h"
#include "scheduler/gangs/subgroups.h"
#include "scheduler/gangs/topology_fit.h"

namespace berth::scheduler {

namespace {

// Kubernetes' Job controller also gives pods the unprefixed `job-name` label, and users select on it.
void add_job_name(api::Labels& labels) {
  static const Name bare = "job-name";
  if (Name job = labels.get(api::label::job_name); !job.empty()) labels[bare] = std::move(job);
}

}  // namespace

api::Pod with_claims_to_come(api::Pod pod, const cache::QueueCatalog& catalog) {
  std::vector<api::PodResourceClaim> claims = catalog.claims_to_come(pod, pod.meta.key.ns);
  return api::with_resource_claims(std::move(pod), std::move(claims));
}

api::Pod pod_from(const api::PodTemplate& source, const Name& ns, api::PodSetInfo merged,
                  const cache::QueueCatalog& catalog) {
  if (const api::RuntimeClass* runtime = catalog.runtime_classes.named(source.runtime_class)) {
    merged.merge({.node_selector = runtime->spec.node_selector, .tolerations = runtime->spec.tolerations});
  }
  add_job_name(merged.labels);

  api::Pod pod = source.pod;
  pod.meta.key.ns = ns;
  pod.meta.labels = std::move(merged.labels);
  pod.node_selector = std::move(merged.node_selector);
  pod.tolerations = std::move(merged.tolerations);
  if (const api::PriorityClass* priority_class = catalog.priority_class_of(source)) {
    pod.priority = priority_class->value;
    pod.scopes.priority_class = priority_class->meta.key.name;
    pod.may_preempt &= priority_class->may_preempt;
  }
  // Adding up resources is the slowest step here, and the template's sums serve unless a default has changed them.
  if (const api::PodResources real = cache::real_resources(source, ns, catalog); real != source.resources)
    pod.set_resources(real);
  return with_claims_to_come(std::move(pod), catalog);
}

namespace {

// Whether `test` holds for one of the checks that order nodes for the pod set in its flavors.
bool any_provisioning_check(const Name& cluster_queue, const api::PodSet& pod_set,
                            const api::PodSetAssignment& assignment, const cache::QueueCatalog& catalog,
                            const auto& test) {
  const api::ClusterQueue* queue = catalog.cluster_queues.named(cluster_queue);
  return queue != nullptr && std::ranges::any_of(queue->spec.checks, [&](const api::CheckRule& rule) {
           const auto applies = [&](const auto& chosen) { return rule.applies_to(chosen.second); };
           return std::ranges::any_of(assignment.flavors, applies) &&
                  catalog.provisions(rule.check, *pod_set.pod_template) && test(rule.check);
         });
}

// An autoscaler adds no node for a pod that consumes a ProvisioningRequest, so only a new request replaces a lost one.
void note_nodes_to_come(cache::PodSetShape& shape, const api::Workload& workload, const api::PodSet& pod_set,
                        const api::Admission& admission, const cache::QueueCatalog& catalog) {
  const api::PodSetAssignment& assignment = *admission.find(pod_set.name);
  if (!is_provisioned(admission.cluster_queue, pod_set, assignment, catalog)) {
    shape.autoscaled = !pod_set.topology.is_strict() && is_autoscaled(assignment, catalog);
  } else if (!workload.status.is_admitted()) {
    const auto is_unanswered = [&](const Name& check) {
      const auto state = std::ranges::find(workload.status.checks, check, &api::CheckState::name);
      return state == workload.status.checks.end() || state->state != api::CheckState::State::Ready;
    };
    const bool is_ordered =
        !any_provisioning_check(admission.cluster_queue, pod_set, assignment, catalog, is_unanswered);
    shape.autoscaled = true;
    shape.provisioning = is_ordered ? cache::Provisioning::Ordered : cache::Provisioning::Requested;
  }
}

bool needs_topology_gate(const api::Workload& workload, const api::PodSetAssignment& assignment,
                         const cache::QueueCatalog& catalog) {
  const auto pod_set = std::ranges::find(workload.pod_sets, assignment.name, &api::PodSet::name);
  return !assignment.topology.levels.empty() && pod_set != workload.pod_sets.end() &&
         pod_set->pod_template->pod.scheduler_name != catalog.scheduler_name;
}

// A ResourceClaimTemplate can be replaced by a larger one after admission. Pods with such claims must get no devices.
void bar_uncharged_claims(cache::PodSetShape& shape, const api::Workload& workload, const api::Admission& admission,
                          const cache::QueueCatalog& catalog) {
  const auto pod_set = std::ranges::find(workload.pod_sets, shape.pod->pod_set, &api::PodSet::name);
  const api::PodSetAssignment& assignment = *admission.find(pod_set->name);
  const api::ClusterQueue* queue = catalog.cluster_queues.named(admission.cluster_queue);
  api::Resources per_pod;
  cache::charge_claims(pod_set->pod_template->pod, workload.meta.key.ns, catalog, per_pod);
  const auto is_uncharged = [&](const api::Resources::Entry& charge) {
    const api::Amount admitted = assignment.usage.get(charge.first);
    const bool is_counted = admitted > 0 || (queue != nullptr && queue->spec.covers(charge.first));
    return is_counted && api::Total{charge.second} * assignment.count > admitted;
  };
  if (std::ranges::none_of(per_pod, is_uncharged)) return;
  std::vector<api::PodResourceClaim> claims = shape.pod->rules().resource_claims;
  for (api::PodResourceClaim& claim : claims)
    claim.spec = api::intern({.problem = "asks for more than the Workload is charged for"});
  shape.pod = std::make_shared<const api::Pod>(api::with_resource_claims(*shape.pod, std::move(claims)));
}

bool may_bind(const cache::WorkloadInfo* entry) {
  return entry != nullptr && entry->accounting.holds_quota() &&
         entry->accounting.usage_state == cache::Accounting::UsageState::Active;
}

}  // namespace

api::PodSetInfo without_own_keys(api::PodSetInfo info) {
  for (const Name& key : {api::label::pod_set, api::label::local_queue, api::label::cluster_queue}) {
    info.labels.erase(key);
  }
  for (const Name& key : {api::annotation::workload, api::annotation::slice_name}) info.annotations.erase(key);
  return info;
}

std::expected<api::PodSetInfo, std::string> merge_admission(api::PodSetInfo base, const api::Workload& workload,
                                                            const Name& cluster_queue,
                                                            const api::PodSetAssignment& assignment,
                                                            const cache::QueueCatalog& catalog, MergeInto target) {
  const auto conflict = [&](std::string_view kind, const Name& source, const Name& key) {
    return std::unexpected(fmt::format("{} {} sets {} in pod set {}, which has another value for it", kind,
                                       source.str(), key.str(), assignment.name.str()));
  };
  for (const auto& [resource, name] : assignment.flavors) {
    const api::ResourceFlavor* flavor = catalog.flavors.named(name);
    if (flavor == nullptr) continue;
    const auto key = base.merge({.node_selector = flavor->spec.node_labels, .tolerations = flavor->spec.tolerations});
    if (key) return conflict("ResourceFlavor", name, *key);
  }
  const bool outlives_the_checks = workload.slice && target == MergeInto::JobTemplate;
  for (const api::CheckState& check :
       outlives_the_checks ? std::span<const api::CheckState>() : workload.status.checks) {
    for (const api::PodSetUpdate& update : check.pod_set_updates) {
      if (update.name != assignment.name || check.state != api::CheckState::State::Ready) continue;
      if (const auto key = base.merge(update.additions)) return conflict("AdmissionCheck", check.name, *key);
    }
  }
  if (needs_topology_gate(workload, assignment, catalog)) base.merge({.scheduling_gates = {api::topology_gate}});
  base.labels[api::label::pod_set] = assignment.name;
  if (api::is_label_value(workload.queue.str())) base.labels[api::label::local_queue] = workload.queue;
  if (api::is_dns_label(cluster_queue.str())) base.labels[api::label::cluster_queue] = cluster_queue;
  base.annotations[api::annotation::workload] = workload.meta.key.name;
  base.annotations.erase(api::annotation::slice_name);
  if (workload.slice) base.annotations[api::annotation::slice_name] = workload.slice->first;
  if (outlives_the_checks) base.merge({.scheduling_gates = {api::elastic_gate}});
  return base;
}

bool is_autoscaled(const api::PodSetAssignment& assignment, const cache::QueueCatalog& catalog) {
  return std::ranges::any_of(assignment.flavors,
                             [&](const auto& chosen) { return catalog.autoscaled_flavors.contains(chosen.second); });
}

bool is_provisioned(const Name& cluster_queue, const api::PodSet& pod_set, const api::PodSetAssignment& assignment,
                    const cache::QueueCatalog& catalog) {
  return any_provisioning_check(cluster_queue, pod_set, assignment, catalog,
                                [](const Name& /*check*/) { return true; });
}

void add_admitted_pods(const api::Workload& workload, const api::PodSet& pod_set, const api::Admission& admission,
                       const cache::QueueState& queues, std::vector<cache::PodSetShape>& shapes) {
  const cache::QueueCatalog& catalog = queues.catalog();
  const api::PodSetAssignment& assignment = *admission.find(pod_set.name);
  // A merge conflict ends the job before it starts. Until then, its room is that of the unmerged template.
  const api::PodSetInfo& plain = pod_set.pod_template->info;
  api::Pod pod =
      pod_from(*pod_set.pod_template, workload.meta.key.ns,
               merge_admission(plain, workload, admission.cluster_queue, assignment, catalog).value_or(plain), catalog);
  if (const cache::WorkloadInfo* entry = queues.find(workload.meta.key); entry != nullptr && entry->preview) {
    if (const api::PodChanges* changes = entry->preview->changes.find(pod_set.name))
      changes->apply_to(pod, plain.node_selector);
  }
  pod = with_claims_to_come(std::move(pod), catalog);
  pod.workload = workload.gang().name;
  pod.pod_set = pod_set.name;
  cache::PodSetShape whole{.name = pod_set.name,
                           .pod = std::make_shared<const api::Pod>(std::move(pod)),
                           .count = cache::places_in(workload, admission, pod_set),
                           .topology = topology_need(pod_set, assignment, catalog)};
  note_nodes_to_come(whole, workload, pod_set, admission, catalog);
  add_subgroups(workload, pod_set, std::move(whole), shapes);
}

std::vector<cache::PodSetShape> pods_to_place(const api::Workload& workload, const api::Admission& admission,
                                              const cache::QueueState& queues) {
  std::vector<cache::PodSetShape> shapes;
  for (const api::PodSet& pod_set : workload.pod_sets) {
    const api::PodSetAssignment* assignment = admission.find(pod_set.name);
    if (assignment == nullptr || (!cache::names_berth(pod_set, queues.rules()) && !assignment->has_topology()))
      continue;
    add_admitted_pods(workload, pod_set, admission, queues, shapes);
  }
  return shapes;
}

std::optional<GangTerms> gang_terms_of(const cache::WorkloadInfo* entry) {
  if (!may_bind(entry)) return std::nullopt;
  const api::Workload& workload = entry->as_charged();
  GangTerms terms{.admission = *entry->admission(), .preview = entry->preview, .tenure = tenure_of(entry->accounting)};
  for (const api::PodSet& pod_set : workload.pod_sets) terms.counts.push_back(workload.needed(pod_set));
  for (const api::CheckState& check : workload.status.checks) {
    if (check.state != api::CheckState::State::Ready) continue;
    if (!workload.status.is_admitted()) terms.ready_checks.push_back(check.name);
    terms.updates.insert(terms.updates.end(), check.pod_set_updates.begin(), check.pod_set_updates.end());
  }
  return terms;
}

cache::GangSpec gang_spec_of(const cache::WorkloadInfo& entry, const api::Workload& workload,
                             const cache::QueueState& queues, Time now) {
  const api::Condition* reserved = workload.status.conditions.if_true(api::condition::quota_reserved);
  const api::Admission admission = cache::charged_admission(entry);
  std::vector<cache::PodSetShape> shapes = pods_to_place(workload, admission, queues);
  // Another scheduler's pods wait for their topology behind a gate, where no autoscaler sees them.
  for (cache::PodSetShape& shape : shapes) {
    shape.autoscaled &= !shape.topology || shape.pod->scheduler_name == queues.catalog().scheduler_name ||
                        shape.provisioning != cache::Provisioning::None;
    if (shape.pod->has_resource_claims()) bar_uncharged_claims(shape, workload, admission, queues.catalog());
  }
  const bool outlives_it = workload.slice && workload.meta.controller;
  return {.workload = entry.gang(),
          .uid = outlives_it ? workload.meta.controller->uid : workload.meta.uid,
          .reserved_at = reserved != nullptr ? reserved->since : now,
          .placed = !shapes.empty(),
          .pod_sets = std::move(shapes),
          .tenure = tenure_of(entry.accounting)};
}

namespace {

void sync_gang(const api::ObjectKey& gang, const cache::QueueState& queues, cache::NodeState& nodes, Time now,
               const cache::Plan& plan) {
  const cache::WorkloadInfo* entry = queues.owner_of(gang);
  if (!may_bind(entry) || entry->gang() != gang) return nodes.close_gang(gang);
  nodes.open_gang(gang_spec_of(*entry, entry->as_charged(), queues, now), plan);
}

}  // namespace

void sync_placeholders(const api::ObjectKey& workload, const cache::QueueState& queues, cache::NodeState& nodes,
                       Time now, const cache::Plan& plan) {
  const cache::WorkloadInfo* entry = queues.find(workload);
  if (entry == nullptr || !entry->workload->slice) return sync_gang(workload, queues, nodes, now, plan);
  const api::ObjectKey gang = entry->workload->gang();
  if (entry->gang() == workload) {
    sync_gang(workload, queues, nodes, now, plan);
  } else {
    // A slice that takes over brings along the room that was held for its growth.
    const cache::Plan held = nodes.gangs().hand_over(workload);
    if (may_bind(entry)) sync_gang(gang, queues, nodes, now, plan.pod_sets.empty() ? held : plan);
  }
  sync_slices(gang, queues, nodes, now);
}

void sync_slices(const api::ObjectKey& gang, const cache::QueueState& queues, cache::NodeState& nodes, Time now) {
  for (const cache::WorkloadInfo* slice : queues.slices_of(gang)) {
    if (slice->key() != gang) sync_gang(slice->key(), queues, nodes, now, {});
  }
  sync_gang(gang, queues, nodes, now, {});
}

void sync_claim_templates(const cache::QueueState& queues, cache::NodeState& nodes) {
  const auto lacks_one = [](const cache::GangPodSet& set) {
    return set.declared && set.declared->lacks_a_claim_template();
  };
  for (const auto& [key, gang] : nodes.gangs().all()) {
    if (std::ranges::any_of(gang.pod_sets, lacks_one) && may_bind(queues.owner_of(key)))
      sync_gang(key, queues, nodes, gang.reserved_at, {});
  }
}

void sync_autoscaling(const cache::QueueState& queues, cache::NodeState& nodes) {
  for (const auto& [key, gang] : nodes.gangs().all()) {
    const cache::WorkloadInfo* entry = gang.open && gang.placed ? queues.owner_of(key) : nullptr;
    if (!may_bind(entry)) continue;
    nodes.gangs().set_autoscaled(gang_spec_of(*entry, entry->as_charged(), queues, gang.reserved_at));
  }
}

}  // namespace berth::scheduler
