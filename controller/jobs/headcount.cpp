#include "controller/jobs/headcount.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <tuple>
#include <utility>

#include "api/keys.h"
#include "api/kinds/job_kind.h"
#include "controller/framework/api_call.h"
#include "lifecycle/job/job_patch.h"

namespace berth::controller {
namespace {

using namespace std::chrono_literals;
using api::ObjectKey;
using api::Pod;
using api::PodPtr;

constexpr int headcount_workers = 8;
// A pod may be seen before its Workload, and an operator may be about to delete it anyway.
constexpr Duration headcount_patience = 3s;

bool is_labelled(const Pod& pod) { return !pod.meta.labels.get(api::label::queue_name).empty(); }

bool is_within_counts(const NameMap<std::int32_t>& by_pod_set, const api::Workload& workload) {
  return std::ranges::all_of(by_pod_set, [&](const auto& entry) {
    const auto pod_set = std::ranges::find(workload.pod_sets, entry.first, &api::PodSet::name);
    return pod_set != workload.pod_sets.end() && entry.second <= lifecycle::places_in(workload, *pod_set);
  });
}

void tally(NameMap<std::int32_t>& by_pod_set, const Pod& pod, std::int32_t change) {
  by_pod_set[pod.pod_set] += change;
  if (by_pod_set.get(pod.pod_set) == 0) by_pod_set.erase(pod.pod_set);
}

}  // namespace

Headcount::Headcount(ControllerContext& ctx, QueueEventHandlers& handlers, NamespacePolicy& namespaces,
                     const OwnerGraph& owner_graph, const ReservingWorkloads& workloads)
    : ctx_(ctx),
      namespaces_(namespaces),
      owner_graph_(owner_graph),
      workloads_(workloads),
      has_quota_([&ctx, &handlers](const Name& resource) {
        const auto& transformations = ctx.config.resources.transformations;
        bool found = std::ranges::count(transformations, resource, &api::Transformation::input) > 0;
        handlers.cluster_queues.for_each([&](const auto& queue) { found |= queue->spec.covers(resource); });
        return found;
      }),
      reconciler_(ctx, "uncounted pod", headcount_workers, [this](const ObjectKey& key) { return reconcile(key); }) {
  handlers.workloads.on_change([this](const auto& before, const auto& after) { follow_workload(before, after); });
  namespaces.on_change([this](const Name& ns) { enqueue_namespace(ns); });
}

void Headcount::start(const informers::Informer<Pod>& pods, std::function<void(const ObjectKey& pod)> changed) {
  pods_ = &pods;
  changed_ = std::move(changed);
  std::vector<PodPtr> all;
  pods.for_each([&](const PodPtr& pod) {
    index_owner(*pod, true);
    if (roll_for(*pod)) all.push_back(pod);
  });
  file_all(std::move(all));
  reconciler_.start();
}

void Headcount::note(const PodPtr& before, const PodPtr& after) {
  if (pods_ == nullptr) return;
  if (before) index_owner(*before, false);
  if (!after) return unfile(before->meta.key);
  index_owner(*after, true);
  if (const std::optional<ObjectKey> roll = file(after)) call_roll(*roll);
  if (findings_.contains(after->meta.key)) reconciler_.add(after->meta.key);
}

void Headcount::reconsider(const Name& owner_uid) {
  const auto found = by_owner_.find(owner_uid);
  if (found == by_owner_.end()) return;
  std::vector<PodPtr> pods;
  for (const ObjectKey& key : found->second) pods.push_back(pods_->get(key));
  file_all(std::move(pods));
}

std::string Headcount::why_uncounted(const Pod& pod) const {
  const auto found = findings_.find(pod.meta.key);
  return found == findings_.end() ? "" : found->second.uncounted.why;
}

std::optional<ObjectKey> Headcount::roll_for(const Pod& pod) const {
  const api::ObjectMeta& meta = pod.meta;
  if (meta.deleted || pod.awaits_a_place || meta.labels.contains(api::label::managed)) return std::nullopt;
  if (!pod.workload.empty()) return ObjectKey{meta.key.ns, pod.workload};
  const bool missed_the_webhook = is_labelled(pod) || namespaces_.was_made_in_a_gap(meta);
  if (!missed_the_webhook && !owner_graph_.job_controlling(meta)) return std::nullopt;
  const OwnerGraph::QueuedAncestor ancestor = owner_graph_.trace(meta);
  if (ancestor.has_queued_ancestor()) return ObjectKey{meta.key.ns, ancestor.workload};
  if (ancestor.state == OwnerGraph::AncestorState::Unseen || !missed_the_webhook) return std::nullopt;
  return is_labelled(pod) || !owner_graph_.belongs_to_job(meta) ? std::optional(ObjectKey{meta.key.ns, {}})
                                                                : std::nullopt;
}

// Any other pod could run outside quota without a Workload to hide behind.
bool Headcount::would_be_gated(const Pod& pod) const {
  if (!ctx_.config.has_framework("pod")) return false;
  if (is_labelled(pod)) return true;
  return !api::is_part_of_a_node(pod.meta.controller) &&
         namespaces_.settings_of(pod.meta.key.ns).queues_unlabelled(ctx_.config);
}

void Headcount::index_owner(const Pod& pod, bool indexed) {
  if (!pod.workload.empty() || !pod.meta.controller) return;
  if (!is_labelled(pod) && !owner_graph_.job_controlling(pod.meta)) return;
  std::unordered_set<ObjectKey>& siblings = by_owner_[pod.meta.controller->uid];
  indexed ? void(siblings.insert(pod.meta.key)) : void(siblings.erase(pod.meta.key));
  if (siblings.empty()) by_owner_.erase(pod.meta.controller->uid);
}

std::optional<ObjectKey> Headcount::file(const PodPtr& pod) {
  const std::optional<ObjectKey> key = roll_for(*pod);
  if (const auto home = homes_.find(pod->meta.key); home != homes_.end() && home->second != key) unfile(pod->meta.key);
  if (!key) return std::nullopt;
  if (is_early(*pod)) reconciler_.add(pod->meta.key);
  homes_.try_emplace(pod->meta.key, *key);
  Roll& roll = rolls_[*key];
  CountedPod& entry = roll.pods[pod->meta.key.name];
  const PodPtr was = std::exchange(entry.pod, pod);
  if (was) {
    const bool counts_alike =
        was->pod_set == pod->pod_set && was->requests == pod->requests && is_labelled(*was) == is_labelled(*pod);
    if (counts_alike && (roll.uncounted.empty() || was->node_name == pod->node_name)) return std::nullopt;
    tally(roll.by_pod_set, *was, -1);
  } else {
    entry.arrival = ++arrivals_;
  }
  tally(roll.by_pod_set, *pod, 1);
  const cache::Ptr<api::Workload> workload = workloads_.find(*key);
  roll.is_checked &= workload != nullptr;
  return has_a_place(*pod, roll, workload.get()) ? std::nullopt : key;
}

void Headcount::file_all(std::vector<PodPtr> pods) {
  std::ranges::sort(pods, {}, [](const PodPtr& pod) { return std::tie(pod->meta.created, pod->meta.key); });
  std::unordered_set<ObjectKey> due;
  for (const PodPtr& pod : pods) {
    if (std::optional<ObjectKey> roll = file(pod)) due.insert(std::move(*roll));
  }
  for (const ObjectKey& roll : due) call_roll(roll);
}

void Headcount::unfile(const ObjectKey& pod) {
  const auto home = homes_.extract(pod);
  if (!home) return;
  Roll& roll = rolls_.at(home.mapped());
  tally(roll.by_pod_set, *roll.pods.extract(pod.name).mapped().pod, -1);
  roll.uncounted.erase(pod.name);
  if (!roll.uncounted.empty()) call_roll_soon(home.mapped());
  if (roll.pods.empty()) rolls_.erase(home.mapped());
  if (findings_.erase(pod) > 0) ctx_.loop.post([this, pod] { changed_(pod); });
}

void Headcount::follow_workload(const cache::Ptr<api::Workload>& before, const cache::Ptr<api::Workload>& after) {
  const ObjectKey key = (after ? after : before)->gang();
  const auto found = rolls_.find(key);
  if (found == rolls_.end()) return;
  Roll& roll = found->second;
  const cache::Ptr<api::Workload> present = workloads_.find(key);
  roll.is_checked &= present != nullptr;
  // The slices of an elastic job differ only in their counts.
  const bool holds_the_same =
      roll.is_checked && (present->slice || (before && before->status.admission == present->status.admission));
  if (holds_the_same && roll.uncounted.empty() && is_within_counts(roll.by_pod_set, *present)) return;
  call_roll_soon(key);
}

void Headcount::enqueue_namespace(const Name& ns) {
  if (pods_ == nullptr) return;
  std::vector<PodPtr> pods;
  pods_->for_each([&](const PodPtr& pod) {
    if (pod->meta.key.ns == ns) pods.push_back(pod);
  });
  file_all(std::move(pods));
  for (const auto& [key, roll] : rolls_) {
    if (key.ns == ns) call_roll_soon(key);
  }
}

// The usual case, told without a look at the other pods.
bool Headcount::has_a_place(const Pod& pod, const Roll& roll, const api::Workload* workload) const {
  if (workload == nullptr) return !would_be_gated(pod) && !roll.uncounted.contains(pod.meta.key.name);
  if (!roll.uncounted.empty() || workload->pods_precede() || !is_within_counts(roll.by_pod_set, *workload))
    return false;
  const api::PodSet& pod_set = *std::ranges::find(workload->pod_sets, pod.pod_set, &api::PodSet::name);
  return lifecycle::surplus_device(pod, pod_set, has_quota_).empty();
}

std::vector<lifecycle::UncountedPod> Headcount::find_uncounted(const ObjectKey& key, const Roll& roll) const {
  if (!namespaces_.settings_of(key.ns).managed) return {};
  std::vector<const CountedPod*> entries;
  for (const auto& [name, entry] : roll.pods) entries.push_back(&entry);
  std::ranges::sort(entries, {}, &CountedPod::arrival);
  std::vector<PodPtr> pods;
  for (const CountedPod* entry : entries) pods.push_back(entry->pod);
  if (const auto workload = workloads_.find(key)) return lifecycle::uncounted_pods(*workload, pods, has_quota_);

  const std::string why = key.name.empty() ? "This pod belongs in a queue, but it was not gated when it was created, "
                                             "and no Workload counts it"
                                           : fmt::format("Workload {} holds no quota for this pod", key.name.str());
  std::vector<lifecycle::UncountedPod> uncounted;
  for (const PodPtr& pod : pods) {
    if (would_be_gated(*pod)) uncounted.push_back({pod, why});
  }
  return uncounted;
}

void Headcount::call_roll(const ObjectKey& key) {
  const auto found = rolls_.find(key);
  if (found == rolls_.end()) return;
  Roll& roll = found->second;
  roll.is_checked = workloads_.find(key) != nullptr;
  std::unordered_set<Name> cleared = std::exchange(roll.uncounted, {});
  std::vector<ObjectKey> changed;
  for (lifecycle::UncountedPod& uncounted : find_uncounted(key, roll)) {
    const ObjectKey pod = uncounted.pod->meta.key;
    roll.uncounted.insert(pod.name);
    Finding& finding = findings_[pod];
    if (cleared.erase(pod.name) == 0 || finding.uncounted.must_stop != uncounted.must_stop)
      finding.since = ctx_.loop.now();
    if (finding.uncounted.why != uncounted.why) changed.push_back(pod);
    finding.uncounted = std::move(uncounted);
    reconciler_.add(pod);
  }
  for (const Name& name : cleared) {
    changed.push_back({key.ns, name});
    findings_.erase(changed.back());
  }
  for (const ObjectKey& pod : changed) changed_(pod);
}

// One recount serves all the changes of a list, or of a job whose pods are being deleted.
void Headcount::call_roll_soon(const ObjectKey& key) {
  if (!due_.insert(key).second) return;
  ctx_.loop.post([this, key] {
    due_.erase(key);
    call_roll(key);
  });
}

bool Headcount::is_early(const Pod& pod) const {
  return pod.workload.empty() && pod.node_name.empty() && !pod.meta.deleted &&
         pod.scheduler_name == ctx_.config.scheduler.name && owner_graph_.trace(pod.meta).is_early;
}

// Only a pod that names its Workload can take the room that is held for it.
ReconcileResult Headcount::admit_late(const Pod& pod) const {
  const api::Job& job = *owner_graph_.find_job(owner_graph_.trace(pod.meta).reference.uid);
  const auto pods = std::ranges::find(job.pod_sets, job.kind->early_pod_set, &api::JobPodSet::name);
  if (job.suspended || pods == job.pod_sets.end()) return {};
  const api::PodSetInfo& admitted = pods->pod_template.info;
  if (!admitted.annotations.contains(api::annotation::workload)) return {};
  return {.call = with_events(merge_call(Pod::kind, pod.meta, lifecycle::late_admission_patch(pod, admitted)),
                              ctx_.events, {api::ref_of(pod), job.ref()}, "give a pod its job's admission")};
}

ReconcileResult Headcount::reconcile(const ObjectKey& key) const {
  if (const PodPtr pod = pods_->get(key); pod && is_early(*pod)) return admit_late(*pod);
  const auto found = findings_.find(key);
  if (found == findings_.end() || !found->second.uncounted.must_stop) return {};
  const auto& [uncounted, since] = found->second;
  const Pod& pod = *rolls_.at(homes_.at(key)).pods.at(key.name).pod;
  // A job's pod may yet get a place. Any other can be queued only by being made again.
  if (pod.node_name.empty() && (!pod.workload.empty() || owner_graph_.belongs_to_job(pod.meta))) return {};
  const Duration patience = uncounted.is_left_to_its_job ? ctx_.config.scheduler.replan_timeout : headcount_patience;
  const auto left = std::chrono::ceil<Duration>(since + patience - ctx_.loop.now());
  if (left > Duration{}) return {.again_after = left};
  // As when a Job grew again before it had deleted its surplus. That is no failure of the pod.
  if (uncounted.is_left_to_its_job && pod.meta.has_finalizer(api::job_tracking_finalizer)) {
    nlohmann::json patch;
    nlohmann::json& kept = patch["metadata"]["finalizers"] = nlohmann::json::array();
    for (const Name& finalizer : pod.meta.finalizers) {
      if (finalizer != api::job_tracking_finalizer) kept.push_back(finalizer.str());
    }
    return {.call = merge_call(Pod::kind, pod.meta, std::move(patch))};
  }
  ApiCall call = delete_version_call(Pod::kind, pod.meta);
  call.events.push_back(
      {api::ref_of(pod), Event::Type::Warning, "OutsideQuota", {}, uncounted.why + ", so it is deleted"});
  return {.call = std::move(call)};
}

}  // namespace berth::controller
