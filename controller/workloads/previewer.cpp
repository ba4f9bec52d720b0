#include "controller/workloads/previewer.h"

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

namespace berth::controller {
namespace {

using namespace std::chrono_literals;
using api::ObjectKey;

constexpr int preview_workers = 8;
// All admissions wait for the preview of the first in line, so that Workloads keep their order.
constexpr Duration patience_with_preview = 1s;
constexpr Duration answer_lifetime = 10min;
constexpr std::size_t most_answers = 4096;
// A Workload is looked at again after a quarter of the time that it has waited, within these bounds.
constexpr Duration shortest_look = 2s;
constexpr Duration longest_look = 5min;
// How long an admitted Workload may go without pods before its own dry run is consulted, and how long if that is known
// to be refused.
constexpr Duration patience_with_pods = 10s;
constexpr Duration length_of_trial = 1min;
// Doubles with each trial that fails.
constexpr Duration wait_before_trial = 10min;
constexpr unsigned most_doublings = 7;

std::size_t preview_shape_of(const api::Workload& workload) {
  const Name& owner_kind = workload.group ? workload.group->parent_type : workload.meta.controller->kind;
  std::size_t hash = mix_hash(workload.meta.key.ns.hash(), owner_kind.hash());
  for (const api::PodSet& set : workload.pod_sets)
    hash = mix_hash(mix_hash(hash, set.name.hash()), set.pod_template->preview_hash);
  return hash;
}

bool wants_preview(const api::Workload* workload) {
  return workload != nullptr && !workload->status.is_finished() && cache::is_previewable(*workload);
}

// The scheduler may ask for others too, in a ClusterQueue whose flavors have a Topology.
bool is_surely_placed(const api::Workload& workload, const Name& scheduler) {
  return std::ranges::any_of(workload.pod_sets, [&](const api::PodSet& set) {
    return set.pod_template->pod.scheduler_name == scheduler || set.topology.is_stated();
  });
}

bool is_running(const api::Workload& workload) {
  return workload.status.is_admitted() && !workload.status.is_evicted();
}

}  // namespace

Previewer::Previewer(ControllerContext& ctx, QueueEventHandlers& handlers)
    : ctx_(ctx),
      handlers_(handlers),
      reconciler_(ctx, "preview of Workload", preview_workers,
                  [this](const ObjectKey& key) { return reconcile(key); }) {
  handlers.edit([](cache::QueueState& queues) { queues.expect_previews(); });
  handlers.workloads.on_change([this](const auto& before, const auto& after) { follow(before, after); });
  handlers.namespaces.on_change([this](const auto& before, const auto& after) {
    if (before && after) forget_answers(after->meta.key.name);
  });
  cache::KindList<api::LimitRange, api::RuntimeClass, api::PriorityClass>::for_each([&]<typename Object> {
    std::get<informers::Informer<Object>>(handlers.queue_kinds)
        .on_change([this](const auto& before, const auto& after) {
          this->forget_answers((after ? after : before)->meta.key.ns);
        });
  });
}

void Previewer::start() {
  reconciler_.start();
  ctx_.may_act() ? hold_back_cycles() : ctx_.elected->when_set([this] { hold_back_cycles(); });
}

// Planned by its template, an admitted Workload might find no room for a missing pod, and lose that to a newcomer.
void Previewer::hold_back_cycles() {
  for (const auto& [key, subject] : subjects_) reconciler_.add(key);
  std::vector<ObjectKey> short_of_pods;
  {
    const cache::Context::View queues(handlers_.context());
    const cache::SchedulerCache::View nodes(handlers_.scheduler().cache());
    for (const auto& [key, gang] : nodes->gangs().all()) {
      const cache::WorkloadInfo* owner = gang.lacks_room() ? queues->owner_of(key) : nullptr;
      if (owner != nullptr && subjects_.contains(owner->key())) short_of_pods.push_back(owner->key());
    }
  }
  for (const ObjectKey& key : short_of_pods) hurry(key);
  if (awaited_.empty()) stop_waiting();
}

void Previewer::hurry(const ObjectKey& workload) {
  const WorkloadPtr stored = handlers_.workloads.get(workload);
  if (!wants_preview(stored.get())) return;
  track(*stored);
  if (subjects_.at(workload).is_answered || !awaited_.insert(workload).second) return;
  reconciler_.add_urgent(workload);
  if (!patience_) patience_ = ctx_.loop.after(patience_with_preview, [this] { stop_waiting(); });
}

// What is slow for one Workload is slow for its whole namespace, and must not hold up the others again and again.
void Previewer::stop_waiting() {
  const auto finished = std::move(patience_);
  std::unordered_set<Name> slow;
  for (const ObjectKey& key : std::exchange(awaited_, {})) slow.insert(key.ns);
  if (!slow.empty()) {
    for (const auto& [key, subject] : subjects_) {
      if (subject.is_answered || !slow.contains(key.ns)) continue;
      handlers_.edit_workload(key, [&](cache::QueueState& queues) {
        if (!queues.find(key)->preview) queues.set_preview(key, nothing_);
      });
    }
  }
  is_ready_ = true;
  ctx_.wake_scheduler();
}

void Previewer::follow(const WorkloadPtr& before, const WorkloadPtr& after) {
  const ObjectKey& key = (after ? after : before)->meta.key;
  const auto known = subjects_.find(key);
  const bool wanted = wants_preview(after.get());
  const bool is_edited = before && after && before->meta.generation != after->meta.generation;
  if (known != subjects_.end() && (!wanted || is_edited)) {
    end_inquiry(known->second);
    const bool is_alike = wanted && known->second.shape == preview_shape_of(*after);
    subjects_.erase(known);
    if (!is_alike) set_preview(key, nullptr);
  } else if (known != subjects_.end() && is_running(*before) != is_running(*after)) {
    known->second.since = ctx_.loop.now();
    known->second.due = known->second.since + (is_running(*after) ? patience_with_pods : shortest_look);
    known->second.has_run = false;
    reconciler_.add(key);
  }
  if (wanted && (is_edited || is_surely_placed(*after, ctx_.config.scheduler.name))) track(*after);
}

void Previewer::track(const api::Workload& workload) {
  const ObjectKey& key = workload.meta.key;
  const auto [entry, is_new] = subjects_.try_emplace(key);
  if (!is_new) return;
  Subject& subject = entry->second;
  subject.shape = preview_shape_of(workload);
  subject.since = ctx_.loop.now();
  subject.due = subject.since + (is_running(workload) ? patience_with_pods : shortest_look);
  reuse_answer(key, subject, answer_lifetime) ? reconciler_.add_after(key, shortest_look) : reconciler_.add(key);
}

// An empty `ns` stands for all. The Workloads that wait are asked about again, unless the templates served as they
// were.
void Previewer::forget_answers(const Name& ns) {
  std::erase_if(answers_, [&](const auto& each) { return ns.empty() || each.second.ns == ns; });
  const cache::Context::View queues(handlers_.context());
  for (auto& [key, subject] : subjects_) {
    const cache::WorkloadInfo& entry = *queues->find(key);
    if ((!ns.empty() && key.ns != ns) || entry.admission() != nullptr || entry.preview == nothing_) continue;
    subject.is_answered = false;
    reconciler_.add(key);
  }
}

ReconcileResult Previewer::reconcile(const ObjectKey& key) {
  const auto found = subjects_.find(key);
  if (found == subjects_.end() || !ctx_.may_act()) return {};
  Subject& subject = found->second;
  if (subject.inquiry) return {.call = next_call(subject)};
  const WorkloadPtr workload = handlers_.workloads.get(key);
  const Instant now = ctx_.loop.now();

  bool asks = !subject.is_answered && !reuse_answer(key, subject, answer_lifetime);
  if (!asks && !subject.has_run && subject.due <= now) {
    const auto interval = std::clamp(std::chrono::ceil<Duration>(now - subject.since) / 4, shortest_look, longest_look);
    subject.due = now + interval;
    asks = is_in_doubt(*workload, subject, interval);
  }
  if (!asks)
    return {.again_after =
                subject.has_run ? std::nullopt : std::optional(std::chrono::ceil<Duration>(subject.due - now))};

  if (!subject.is_answered && !answers_.contains(subject.shape)) {
    if (const auto [waiters, is_first] = waiters_.try_emplace(subject.shape); !is_first) {
      waiters->second.insert(key);
      return {};
    }
  }
  subject.inquiry.emplace(workload);
  return {.call = next_call(subject)};
}

// Whether a new dry run might let the Workload start, or show that it holds its quota in vain.
bool Previewer::is_in_doubt(const api::Workload& workload, Subject& subject, Duration interval) {
  if (is_running(workload)) {
    const bool is_tried = !subject.refused_pod_set.empty();
    if (lacks_pods(workload, subject)) return !is_tried || ctx_.loop.now() >= subject.since + length_of_trial;
    if (is_tried) misleading_.insert(workload.meta.key.ns);
    subject.has_run = true;
    return false;
  }
  cache::PendingReasonPtr reason;
  {
    const cache::Context::View queues(handlers_.context());
    const cache::WorkloadInfo& entry = *queues->find(workload.meta.key);
    if (entry.admission() != nullptr || !cache::seeks_quota(workload)) return false;
    if (entry.preview && !entry.preview->refusal.empty()) return true;
    reason = entry.pending_reason;
  }
  return reason && reason->is_beyond_the_nodes() && !reuse_answer(workload.meta.key, subject, interval);
}

// A later stage has no pods yet in any job, so only a pod set that is known to be refused counts by itself.
bool Previewer::lacks_pods(const api::Workload& workload, const Subject& subject) {
  if (workload.status.conditions.is_true(api::condition::pods_ready)) return false;
  const cache::SchedulerCache::View nodes(handlers_.scheduler().cache());
  const cache::NamespaceUsage& usage = nodes->namespace_usage();
  return std::ranges::none_of(workload.pod_sets, [&](const api::PodSet& set) {
    const bool counts = subject.refused_pod_set.empty() || subject.refused_pod_set == set.name;
    return counts && usage.members(workload.gang(), set.name) > 0;
  });
}

bool Previewer::reuse_answer(const ObjectKey& key, Subject& subject, Duration at_most_old) {
  const auto answer = answers_.find(subject.shape);
  if (answer == answers_.end()) return false;
  if (answer->second.at + at_most_old <= ctx_.loop.now()) {
    answers_.erase(answer);
    return false;
  }
  if (!answer->second.preview) return false;
  subject.is_answered = true;
  subject.refused_pod_set = {};
  set_preview(key, answer->second.preview);
  return true;
}

ApiCall Previewer::next_call(const Subject& subject) {
  const Inquiry& inquiry = subject.inquiry.value();
  return {.request = inquiry.request(),
          .then = std::bind_front(&Previewer::take_reply, this, inquiry.workload()),
          .is_a_question = true};
}

void Previewer::take_reply(const WorkloadPtr& asked_about, const client::Response& response) {
  const ObjectKey& key = asked_about->meta.key;
  const auto found = subjects_.find(key);
  if (found == subjects_.end()) return;
  Subject& subject = found->second;
  if (!subject.inquiry || subject.inquiry->workload() != asked_about) return;
  {
    const cache::Context::View queues(handlers_.context());
    subject.inquiry->take_reply(response, queues->catalog());
  }
  if (!subject.inquiry->is_over()) return;
  conclude(*handlers_.workloads.get(key), subject);
  subject.is_answered = true;
  end_inquiry(subject);
  note_answered(key);
}

void Previewer::conclude(const api::Workload& workload, Subject& subject) {
  const ObjectKey& key = workload.meta.key;
  const Inquiry& inquiry = subject.inquiry.value();
  const cache::Preview& found = inquiry.preview();
  const bool is_refused = !found.refusal.empty();
  const cache::PreviewPtr accepted =
      is_refused || found.changes.empty() ? nothing_ : std::make_shared<const cache::Preview>(found);
  if (answers_.size() >= most_answers) answers_.clear();
  if (!inquiry.was_interrupted() || !answers_.contains(subject.shape))
    answers_[subject.shape] = {key.ns, inquiry.is_general() ? accepted : nullptr, ctx_.loop.now()};

  // A refusal evicts only a Workload that has been admitted for a while, and has got no pods.
  const bool is_proven = is_refused && is_running(workload) && ctx_.loop.now() >= subject.since + patience_with_pods &&
                         !subject.has_run && lacks_pods(workload, subject);
  handlers_.edit_workload(key, [&](cache::QueueState& queues) {
    const cache::WorkloadInfo& entry = *queues.find(key);
    if (is_proven || (is_refused && entry.admission() == nullptr))
      return queues.set_preview(key, judge_refusal(key.ns, subject, found, is_proven));
    // Held room rests on the preview that it was planned with.
    const bool has_one = entry.preview && entry.preview != nothing_;
    if (has_one && (entry.admission() != nullptr || inquiry.was_interrupted())) return;
    subject.refused_pod_set = {};
    queues.set_preview(key, accepted);
  });
}

cache::PreviewPtr Previewer::judge_refusal(const Name& ns, Subject& subject, cache::Preview refused,
                                           bool is_proven) const {
  subject.refused_pod_set = refused.refused_pod_set;
  if (is_proven) {
    ++subject.failed_trials;
  } else if (subject.failed_trials == 0 && misleading_.contains(ns)) {
    refused.refused_pod_set = refused.refusal = {};
  } else {
    const unsigned doublings = std::min(subject.failed_trials, most_doublings);
    refused.on_trial = ctx_.loop.now() >= subject.since + (wait_before_trial * (1U << doublings));
  }
  return std::make_shared<const cache::Preview>(std::move(refused));
}

// The Workloads that waited for this answer take it, or else ask for themselves.
void Previewer::end_inquiry(Subject& subject) {
  if (!std::exchange(subject.inquiry, std::nullopt)) return;
  const auto waiters = waiters_.extract(subject.shape);
  if (!waiters) return;
  for (const ObjectKey& key : waiters.mapped())
    awaited_.contains(key) ? reconciler_.add_urgent(key) : reconciler_.add(key);
}

void Previewer::set_preview(const ObjectKey& key, const cache::PreviewPtr& preview) {
  handlers_.edit_workload(key, [&](cache::QueueState& queues) { queues.set_preview(key, preview); });
  note_answered(key);
}

void Previewer::note_answered(const ObjectKey& key) {
  if (awaited_.erase(key) > 0 && awaited_.empty()) stop_waiting();
}

}  // namespace berth::controller
