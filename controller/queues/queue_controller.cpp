#include "controller/queues/queue_controller.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kueue/encode.h"
#include "controller/framework/api_call.h"
#include "lifecycle/queue/queue_status.h"

namespace berth::controller {
namespace {

using namespace std::chrono_literals;
using api::ObjectKey;
using cache::QueueState;

constexpr int queue_workers = 4;
// Long enough for the job that caused the change to have its pods bound first.
constexpr auto gathering_time = 300ms;
// Counts and usage are written no more often than this, unless the change is urgent.
constexpr auto status_interval = 1s;
constexpr auto status_interval_in_burst = 10s;

// Programs wait for a queue to drain, and would act on a stale count of zero.
bool is_urgent(const api::QueueStatus& stored, const api::QueueStatus& wanted) {
  const auto is_empty = [](const api::QueueStatus& status) { return status.pending == 0 && status.reserving == 0; };
  return wanted.conditions != stored.conditions || is_empty(wanted) != is_empty(stored);
}

template <typename Table, typename Test>
bool any_in(const Table& table, Test test) {
  return std::ranges::any_of(table, [&](const auto& entry) { return test(entry.second->spec); });
}

// The kinds that have one of these are kept by a finalizer while it is true.

bool is_in_use(const api::ClusterQueue& queue, const QueueState& queues) {
  return queues.quota().cluster_queue_counts(queue.meta.key.name).reserving > 0;
}

bool is_in_use(const api::ResourceFlavor& flavor, const QueueState& queues) {
  return any_in(queues.catalog().cluster_queues,
                [&](const auto& spec) { return std::ranges::count(spec.flavors(), flavor.meta.key.name) > 0; });
}

bool is_in_use(const api::AdmissionCheck& check, const QueueState& queues) {
  return any_in(queues.catalog().cluster_queues, [&](const auto& spec) {
    return std::ranges::count(spec.checks, check.meta.key.name, &api::CheckRule::check) > 0;
  });
}

bool is_in_use(const api::Topology& topology, const QueueState& queues) {
  return any_in(queues.catalog().flavors, [&](const auto& spec) { return spec.topology == topology.meta.key.name; });
}

template <typename Object>
bool has_wrong_finalizers(const Object& object, const QueueState& queues) {
  if constexpr (requires { is_in_use(object, queues); }) {
    const bool kept = object.meta.has_finalizer(api::in_use_finalizer);
    return object.meta.deleted ? kept && !is_in_use(object, queues) : !kept;
  }
  return false;
}

const auto spec_changed = [](const auto& before, const auto& after) {
  return !before || !after || before->spec != after->spec;
};

}  // namespace

template <typename Object>
QueueController::StatusReconciler<Object>::StatusReconciler(ControllerContext& ctx, QueueEventHandlers& handlers,
                                                            informers::Informer<Object>& objects)
    : ctx_(ctx),
      handlers_(handlers),
      objects_(objects),
      reconciler_(ctx, std::string(Object::kind.name), queue_workers,
                  [this](const ObjectKey& key) { return reconcile(key); }) {
  objects.on_change([this](const auto& before, const auto& after) {
    if (after) return reconciler_.add(after->meta.key);
    last_writes_.erase(before->meta.key);
    dropped_.erase(before->meta.key);
    renewal_.forget(before->meta.key);
  });
}

template <typename Object>
void QueueController::StatusReconciler<Object>::enqueue(const ObjectKey& key) {
  reconciler_.add_after(key, gathering_time);
}

template <typename Object>
void QueueController::StatusReconciler<Object>::enqueue_all() {
  objects_.for_each([this](const auto& object) { enqueue(object->meta.key); });
}

template <typename Object>
ReconcileResult QueueController::StatusReconciler<Object>::reconcile(const ObjectKey& key) {
  const cache::Ptr<Object> object = objects_.get(key);
  if (!object) return {};
  const cache::Context::View queues(handlers_.context());
  if (has_wrong_finalizers(*object, *queues)) return {.call = toggle_finalizer_call(Object::kind, object->meta)};
  ReconcileResult step = update_status(*object, *queues);
  return step.call || step.again_after ? step : warn_of_unsupported(*object);
}

template <typename Object>
ReconcileResult QueueController::StatusReconciler<Object>::update_status(const Object& object,
                                                                         const QueueState& queues) {
  if constexpr (requires { object.status; }) {
    const api::QueueStatus wanted = lifecycle::status_of(object, queues, ctx_.config, ctx_.loop.wall_time());
    if (wanted == object.status || was_dropped(object.meta, wanted)) return {};
    const Instant now = ctx_.loop.now();
    Instant& last_write = last_writes_[object.meta.key];
    const Instant due =
        std::clamp(handlers_.burst().end(), last_write + status_interval, last_write + status_interval_in_burst);
    if (now < due && !is_urgent(object.status, wanted)) {
      return {.again_after = std::chrono::ceil<Duration>(due - now)};
    }
    last_write = now;
    const nlohmann::json status = api::patch_between(object.status, wanted, !std::is_same_v<Object, api::LocalQueue>);
    ApiCall call = merge_call(Object::kind, object.meta, {{"status", status}}, "status");
    if constexpr (std::is_same_v<Object, api::Cohort>) {
      call.then = [this, key = object.meta.key, wanted](const client::Response& response) {
        if (response.outcome() != client::Outcome::Done) return;
        JsonParser parser;
        const Json stored = parser.parse(response.body);
        dropped_.erase(key);
        if (!stored["status"]["conditions"]) dropped_[key] = {stored["metadata"]["uid"].name(), wanted.weighted_share};
      };
    }
    return {.call = std::move(call)};
  }
  return {};
}

// Kueue's own CRD keeps nothing of a Cohort's status but its share, and the rest must not be sent over and over.
template <typename Object>
bool QueueController::StatusReconciler<Object>::was_dropped(const api::ObjectMeta& meta,
                                                            const api::QueueStatus& wanted) const {
  const auto found = dropped_.find(meta.key);
  return found != dropped_.end() && found->second == Dropped{meta.uid, wanted.weighted_share};
}

template <typename Object>
ReconcileResult QueueController::StatusReconciler<Object>::warn_of_unsupported(const Object& object) {
  const ObjectKey& key = object.meta.key;
  if (object.unsupported.empty()) {
    renewal_.forget(key);
    return {};
  }
  const std::string message = lifecycle::describe_unsupported(object.unsupported);
  const Time now = ctx_.loop.wall_time();
  if (renewal_.is_due(key, message, now)) {
    ctx_.events.record({api::ref_of(object), Event::Type::Warning, api::condition::unsupported.string(), {}, message});
  }
  return {.again_after = renewal_.next_in(key, now)};
}

QueueController::QueueController(ControllerContext& ctx, QueueEventHandlers& handlers)
    : ctx_(ctx),
      handlers_(handlers),
      cluster_queues_(ctx, handlers, handlers.cluster_queues),
      local_queues_(ctx, handlers, handlers.local_queues),
      cohorts_(ctx, handlers, handlers.cohorts),
      flavors_(ctx, handlers, handlers.flavors),
      checks_(ctx, handlers, handlers.checks),
      topologies_(ctx, handlers, handlers.topologies),
      sampler_(ctx, "Past usage", 1, [this](const ObjectKey& key) { return sample_usage(key); }) {
  handlers.on_news([this](const cache::StaleStatuses& news) { follow(news); });

  handlers.cluster_queues.on_change([this](const auto& before, const auto& after) {
    if (!spec_changed(before, after)) return;
    if (started_) enqueue_trees();
    if (!before) return;
    for (const Name& flavor : before->spec.flavors()) flavors_.enqueue({.name = flavor});
    for (const api::CheckRule& rule : before->spec.checks) checks_.enqueue({.name = rule.check});
  });
  handlers.cohorts.on_change([this](const auto& before, const auto& after) {
    if (started_ && spec_changed(before, after)) enqueue_trees();
  });
  handlers.local_queues.on_change([this](const auto& before, const auto& after) {
    if (!before) sampler_.add(after->meta.key);
  });
  handlers.flavors.on_change([this](const auto& before, const auto& after) {
    if (before && spec_changed(before, after)) topologies_.enqueue_all();
  });
}

void QueueController::start() {
  started_ = true;
  sampler_.start();
  cluster_queues_.start();
  local_queues_.start();
  cohorts_.start();
  flavors_.start();
  checks_.start();
  topologies_.start();
}

void QueueController::follow(const cache::StaleStatuses& news) {
  for (const ObjectKey& key : news.local_queues) local_queues_.enqueue(key);
  for (const Name& name : news.cluster_queues) cluster_queues_.enqueue({.name = name});
  if (handlers_.cohorts.size() == 0) return;
  const cache::Context::View queues(handlers_.context());
  for (const Name& name : news.cluster_queues) {
    const cache::QuotaNode* node = queues->quota().current().queue(name);
    while (node != nullptr && (node = node->parent) != nullptr) cohorts_.enqueue({.name = node->name});
  }
}

// Quota anywhere in a tree bears on every share in it.
void QueueController::enqueue_trees() {
  cohorts_.enqueue_all();
  if (ctx_.config.fair_sharing) cluster_queues_.enqueue_all();
}

ReconcileResult QueueController::sample_usage(const ObjectKey& local_queue) {
  const Time now = ctx_.loop.wall_time();
  std::optional<Time> next;
  handlers_.edit([&](QueueState& queues) { next = queues.fair_sharing().sample(local_queue, now); });
  return {.again_after = next.transform([&](Time due) { return due - now; })};
}

}  // namespace berth::controller
