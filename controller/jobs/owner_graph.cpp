#include "controller/jobs/owner_graph.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <utility>

#include "api/keys.h"
#include "api/kinds/job_kind.h"
#include "lifecycle/job/job_action.h"

namespace berth::controller {
namespace {

using informers::Availability;

// A longer chain of owners is taken for a circle.
constexpr int deepest_nesting = 64;

bool lets_children_run(const api::Workload& workload) {
  return workload.status.is_admitted() && !workload.status.is_finished();
}

std::pair<bool, bool> standing_of(const api::Workload& workload) {
  return {lets_children_run(workload), workload.status.is_evicted()};
}

// What the children of a job, and their pods, go by.
auto bearing_on_children(const api::Job* job) {
  return job == nullptr ? std::tuple(false, false, false)
                        : std::tuple(job->leaves_children, job->cleans_up && job->meta.deleted,
                                     job->suspended && (job->leaves_children || !job->kind->early_pod_set.empty()));
}

bool goes_by_children(const api::Job& job) { return job.is_elastic && job.kind->is_sized_by_children; }

bool is_batch_job(const api::Kind& kind) { return kind.api_version == "batch/v1" && kind.name == "Job"; }

}  // namespace

bool OwnerGraph::Followed::makes(std::string_view child_kind) const {
  return child_kind == api::Pod::kind.name || !child_kinds || std::ranges::count(*child_kinds, child_kind) > 0;
}

bool OwnerGraph::Vertex::is_operators_job() const { return is_queued && !is_batch_job(kind->kind); }

OwnerGraph::OwnerGraph(ControllerContext& ctx, QueueEventHandlers& handlers, NamespacePolicy& namespaces,
                       std::function<void(const Name&)> changed)
    : ctx_(ctx), namespaces_(namespaces), changed_(std::move(changed)) {
  handlers.workloads.on_change([this](const auto& before, const auto& after) {
    if (before && after && before->meta.controller == after->meta.controller &&
        standing_of(*before) == standing_of(*after))
      return;
    if (after) count(*after, 1);
    if (before) count(*before, -1);
    for (const auto& workload : {before, after}) {
      if (workload && workload->meta.controller) enqueue_descendants(workload->meta.controller->uid);
    }
  });
  handlers.namespaces.on_change([this](const auto& before, const auto& after) {
    if (after && (!before || before->meta.labels != after->meta.labels)) enqueue_namespace(after->meta.key.name);
  });
}

OwnerGraph::QueuedAncestor OwnerGraph::trace(const api::ObjectMeta& meta, std::string_view kind) const {
  if (!meta.controller || kind_of(*meta.controller) == nullptr || !namespaces_.settings_of(meta.key.ns).managed)
    return {};
  const std::scoped_lock hold(mutex_);
  QueuedAncestor ancestor;
  const api::ObjectMeta* child = &meta;
  for (int depth = 0; depth < deepest_nesting; ++depth) {
    const Followed* owners_kind = child->controller ? kind_of(*child->controller) : nullptr;
    if (owners_kind == nullptr) return ancestor;
    const api::OwnerReference& owner = *child->controller;
    if (!owners_kind->makes(kind)) return depth == 0 ? uncounted_under(owner) : ancestor;
    const auto member = members_.find(owner.uid);
    if (member == members_.end())
      return is_worth_awaiting(*owners_kind, owner) ? QueuedAncestor{AncestorState::Unseen, owner} : ancestor;
    const bool is_queued_parent = depth == 0 && owners_kind->role == KindRole::Queued;
    if (const auto found = workloads_.find(owner.uid); found != workloads_.end()) {
      const Workloads& workloads = found->second;
      if (workloads.admitted == 0) return {AncestorState::Waiting, owner, is_queued_parent, workloads.name};
      const api::Job* job = member->second.job;
      const bool is_early = depth == 1 && job != nullptr && !job->kind->early_pod_set.empty();
      return {AncestorState::Admitted, owner, is_queued_parent, workloads.name, is_early};
    }
    if (member->second.is_queued) ancestor = {AncestorState::Waiting, owner, is_queued_parent};
    child = member->second.meta.get();
    kind = member->second.kind->kind.name;
  }
  return {};
}

// Only an admitted Workload is a measure: one that waits may be about to change with its job.
OwnerGraph::QueuedAncestor OwnerGraph::trace(const api::Job& job) const {
  QueuedAncestor ancestor = trace(job.meta, job.kind->name.str());
  if (ancestor.state == AncestorState::Free) return ancestor;
  const std::scoped_lock hold(mutex_);
  const api::OwnerReference& owner = job.meta.controller.value();
  const auto found = workloads_.find(ancestor.reference.uid);
  const bool is_admitted = ancestor.state == AncestorState::Admitted && found != workloads_.end();
  const api::Job* parent = find_job(owner.uid);
  const bool cleans_up = parent != nullptr && parent->cleans_up && parent->meta.deleted;
  if (cleans_up && (!is_admitted || found->second.evicted > 0)) return uncounted_under(owner);
  return !is_admitted || is_counted(job, found->second.footprint) ? ancestor : uncounted_under(owner);
}

bool OwnerGraph::belongs_to_job(const api::ObjectMeta& meta, std::string_view kind) const {
  if (trace(meta, kind).has_queued_ancestor()) return true;
  const Followed* owners_kind = meta.controller ? kind_of(*meta.controller) : nullptr;
  if (owners_kind == nullptr || !owners_kind->has_workloads() || !owners_kind->makes(kind)) return false;
  const std::scoped_lock hold(mutex_);
  const auto owner = members_.find(meta.controller->uid);
  if (owner == members_.end()) return !is_of_another_version(*owners_kind, *meta.controller);
  return owner->second.job == nullptr || !owner->second.job->exempt;
}

std::optional<api::ObjectRef> OwnerGraph::job_controlling(const api::ObjectMeta& meta) const {
  const Followed* kind = meta.controller ? kind_of(*meta.controller) : nullptr;
  if (kind == nullptr || !kind->has_workloads()) return std::nullopt;
  return api::ObjectRef{kind->kind, {meta.key.ns, meta.controller->name}, meta.controller->uid};
}

Availability OwnerGraph::note_arrival(const api::OwnerReference& kind, bool names_a_queue) const {
  const Followed* followed = kind_of(kind);
  const std::scoped_lock hold(mutex_);
  if (followed == nullptr) return Availability::Unlisted;
  if (names_a_queue || followed->has_workloads()) expect(*followed);
  return followed->availability;
}

const api::Job* OwnerGraph::find_job(const Name& uid) const {
  const auto member = members_.find(uid);
  return member == members_.end() ? nullptr : member->second.job;
}

bool OwnerGraph::has_running_child(const Name& uid) const {
  const auto children = children_.find(uid);
  return children != children_.end() && std::ranges::any_of(children->second.uids, [&](const Name& child) {
           const api::Job* job = find_job(child);
           return job != nullptr && !workloads_.contains(child) && lifecycle::is_running(*job);
         });
}

// A RayService has two clusters while it is being upgraded.
NameMap<std::int32_t> OwnerGraph::sizes_of_children(const api::Job& job) const {
  NameMap<std::int32_t> sizes;
  const auto children = goes_by_children(job) ? children_.find(job.meta.uid) : children_.end();
  if (children == children_.end()) return sizes;
  for (const Name& uid : children->second.uids) {
    const api::Job* child = find_job(uid);
    if (child == nullptr || child->meta.deleted || !child->problem.empty() || workloads_.contains(uid)) continue;
    for (const api::JobPodSet& pods : child->pod_sets) {
      const std::int64_t sum = std::int64_t{sizes.get(pods.name)} + pods.count;
      sizes[pods.name] =
          static_cast<std::int32_t>(std::min<std::int64_t>(sum, std::numeric_limits<std::int32_t>::max()));
    }
  }
  return sizes;
}

const OwnerGraph::Followed* OwnerGraph::kind_of(const api::OwnerReference& owner) const {
  const auto found =
      std::ranges::find_if(kinds_, [&](const Followed& each) { return api::refers_to(owner, each.kind); });
  return found == kinds_.end() ? nullptr : &*found;
}

void OwnerGraph::expect(const Followed& kind) const {
  if (kind.availability != Availability::Listed) ctx_.loop.post([&kind] { kind.expect(); });
}

// An owner that Berth does not queue, and will not get to see, ends the chain. Otherwise a missing RBAC rule would hold
// up work that has nothing to do with any queue.
bool OwnerGraph::is_worth_awaiting(const Followed& kind, const api::OwnerReference& owner) const {
  if (is_of_another_version(kind, owner)) return false;
  if (kind.role == KindRole::PodKeeper && operators_jobs_ == 0) return false;
  if (kind.availability != Availability::Forbidden) expect(kind);
  if (kind.availability == Availability::Listed) return true;
  if (kind.availability == Availability::Forbidden && kind.role != KindRole::Queued) return false;
  if (kind.availability == Availability::NotInstalled && !kind.has_workloads()) return false;
  kind.awaited.insert(owner.uid);
  return true;
}

// Only another version is served, as when the Training Operator has installed its own MPIJob.
bool OwnerGraph::is_of_another_version(const Followed& kind, const api::OwnerReference& owner) const {
  return kind.availability == Availability::NotInstalled && owner.api_version.str() != kind.kind.api_version;
}

OwnerGraph::QueuedAncestor OwnerGraph::uncounted_under(const api::OwnerReference& owner) const {
  auto member = members_.find(owner.uid);
  for (int depth = 0; depth < deepest_nesting && member != members_.end(); ++depth) {
    const api::ObjectMeta& meta = *member->second.meta;
    Name queue = meta.labels.get(api::label::queue_name);
    if (member->second.is_queued && !queue.empty()) return {.is_uncounted = true, .inherited_queue = std::move(queue)};
    member = meta.controller ? members_.find(meta.controller->uid) : members_.end();
  }
  return {.is_uncounted = true};
}

bool OwnerGraph::is_counted(const api::Job& child, const lifecycle::Footprint& workload) const {
  const auto children = children_.find(child.meta.controller.value().uid);
  if (children == children_.end()) return lifecycle::counts_child(workload, child, {});
  lifecycle::Footprint all = children->second.footprint;
  if (!children->second.uids.contains(child.meta.uid)) all.add(lifecycle::Footprint(child));
  if (all.fits_in(workload)) return true;
  std::vector<const api::Job*> siblings;
  for (const Name& uid : children->second.uids) {
    const api::Job* sibling = members_.at(uid).job;
    if (sibling != nullptr && !workloads_.contains(uid)) siblings.push_back(sibling);
  }
  return lifecycle::counts_child(workload, child, std::move(siblings));
}

void OwnerGraph::note_availability(Followed& kind, Availability availability) {
  std::unordered_set<Name> awaited;
  {
    const std::scoped_lock hold(mutex_);
    kind.availability = availability;
    awaited.swap(kind.awaited);
  }
  for (const Name& uid : awaited) enqueue_descendants(uid);
}

void OwnerGraph::note(const Followed& kind, std::shared_ptr<const api::ObjectMeta> meta, const api::Job* job) {
  const Name queue = meta->labels.get(api::label::queue_name);
  const bool asks = ctx_.config.manage_jobs_without_queue_name || !queue.empty();
  const Vertex now{std::move(meta), &kind, job, kind.has_workloads() && asks && (job == nullptr || !job->exempt)};
  Vertex was;
  {
    const std::scoped_lock hold(mutex_);
    was = std::exchange(members_[now.meta->uid], now);
    operators_jobs_ += (now.is_operators_job() ? 1 : 0) - (was.is_operators_job() ? 1 : 0);
    if (was.meta) link(was, false);
    link(now, true);
  }
  enqueue_parent(*now.meta);
  if (was.meta && was.is_queued == now.is_queued && was.meta->controller == now.meta->controller &&
      was.meta->labels.get(api::label::queue_name) == queue && bearing_on_children(was.job) == bearing_on_children(job))
    return;
  enqueue_descendants(now.meta->uid);
}

void OwnerGraph::forget(const api::ObjectMeta& meta) {
  {
    const std::scoped_lock hold(mutex_);
    if (const auto gone = members_.extract(meta.uid)) {
      if (gone.mapped().is_operators_job()) --operators_jobs_;
      link(gone.mapped(), false);
    }
  }
  enqueue_parent(meta);
  enqueue_descendants(meta.uid);
}

void OwnerGraph::link(const Vertex& child, bool linked) {
  const std::optional<api::OwnerReference>& owner = child.meta->controller;
  if (!owner || kind_of(*owner) == nullptr) return;
  Children& children = children_[owner->uid];
  linked ? void(children.uids.insert(child.meta->uid)) : void(children.uids.erase(child.meta->uid));
  if (child.job != nullptr) children.footprint.add(lifecycle::Footprint(*child.job), linked ? 1 : -1);
  if (children.uids.empty()) children_.erase(owner->uid);
}

void OwnerGraph::count(const api::Workload& workload, std::int32_t change) {
  const Followed* kind = workload.meta.controller ? kind_of(*workload.meta.controller) : nullptr;
  if (kind == nullptr || !kind->has_workloads()) return;
  const bool admitted = lets_children_run(workload);
  const std::scoped_lock hold(mutex_);
  Workloads& counts = workloads_[workload.meta.controller->uid];
  if (change > 0 && (admitted || counts.admitted == 0)) counts.name = workload.gang().name;
  if (change > 0 && admitted && !(kind->child_kinds && kind->child_kinds->empty()))
    counts.footprint = lifecycle::Footprint(workload);
  counts.owned += change;
  counts.admitted += admitted ? change : 0;
  counts.evicted += admitted && workload.status.is_evicted() ? change : 0;
  if (counts.owned == 0) workloads_.erase(workload.meta.controller->uid);
}

void OwnerGraph::enqueue_parent(const api::ObjectMeta& child) {
  const api::Job* parent = child.controller ? find_job(child.controller->uid) : nullptr;
  if (parent != nullptr && (parent->leaves_children || goes_by_children(*parent)) &&
      members_.at(parent->meta.uid).kind->enqueue)
    members_.at(parent->meta.uid).kind->enqueue(parent->meta.key);
}

void OwnerGraph::enqueue_namespace(const Name& ns) {
  for (const auto& [uid, member] : members_) {
    if (member.meta->key.ns != ns) continue;
    namespaces_.publish();
    changed_(uid);
  }
}

void OwnerGraph::enqueue_descendants(const Name& uid, int depth) {
  changed_(uid);
  const auto children = children_.find(uid);
  if (children == children_.end() || depth == deepest_nesting) return;
  for (const Name& child : children->second.uids) {
    const Vertex& member = members_.at(child);
    if (member.kind->enqueue) member.kind->enqueue(member.meta->key);
    enqueue_descendants(child, depth + 1);
  }
}

}  // namespace berth::controller
