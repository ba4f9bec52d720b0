#include "controller/controllers.h"

#include <optional>

#include "controller/gated/group_controller.h"
#include "controller/gated/latecomers.h"
#include "controller/gated/unqueued.h"
#include "controller/gated/webhooks.h"
#include "controller/jobs/headcount.h"
#include "controller/jobs/job_controllers.h"
#include "controller/jobs/job_webhooks.h"
#include "controller/jobs/pod_edits.h"
#include "controller/jobs/webhook_scope.h"
#include "controller/metrics/measured.h"
#include "controller/metrics/notes.h"
#include "controller/metrics/queue_watch.h"
#include "controller/pods/pod_controller.h"
#include "controller/queue_feed.h"
#include "controller/queues/queue_controller.h"
#include "controller/validation/protect.h"
#include "controller/validation/validate.h"
#include "controller/workloads/workload_controller.h"
#include "scheduler/admission/admitter.h"

namespace berth::controller {
namespace {

using AdmitterOutcome = scheduler::Admitter::Outcome;
using Pace = CycleResult::Pace;

// Then waiting pods get their turn.
constexpr int decisions_per_cycle = 32;

}  // namespace

struct Controllers::Parts {
  explicit Parts(Runtime& given)
      : runtime(given),
        feed(given, nodes),
        namespace_policy(given, feed),
        queues(given, feed),
        workloads(given, feed,
                  {.report = std::bind_front(&Parts::report, this),
                   .ref = [this](const auto& workload) { return jobs.ref_of_job(workload); },
                   .audience = [this](const auto& workload) { return groups.audience(workload); }}),
        ancestry(given, feed, namespace_policy,
                 [this](const Name& uid) {
                   headcount.reconsider(uid);
                   pods.reconsider(uid);
                 }),
        reserving(feed),
        headcount(given, feed, namespace_policy, ancestry, reserving),
        jobs(given, feed, namespace_policy, ancestry,
             {.report_changed = std::bind_front(&WorkloadController::review, &workloads),
              .warn_job_of = std::bind_front(&WorkloadController::warn, &workloads)}),
        groups(given, feed, namespace_policy, std::bind_front(&WorkloadController::review, &workloads)),
        webhook_scope(given, namespace_policy),
        pods(given, nodes, feed.namespaces,
             {.withheld = [this](const api::Pod& pod) { return groups.withholds(pod) || jobs.withholds(pod); },
              .room_lost = std::bind_front(&WorkloadController::note_lost_room, &workloads),
              .laid_out = std::bind_front(&WorkloadController::note_layout, &workloads),
              .awaits_workload = std::bind_front(&Parts::awaits_workload, this),
              .seen = std::bind_front(&Headcount::note, &headcount),
              .uncounted = std::bind_front(&Headcount::why_uncounted, &headcount)}),
        latecomers(given, namespace_policy, groups.parents(), pods.pods()),
        queue_watch(given, feed, nodes, groups.pods()),
        admitter(given.config) {
    gated::warn_of_unqueued_kinds(given);
  }

  std::optional<lifecycle::JobReport> report(const api::Workload& workload, const cache::QueueCatalog& catalog) const {
    return groups.report(workload, catalog).or_else([&] { return jobs.report(workload, catalog); });
  }

  bool awaits_workload(const api::Pod& pod) {
    const cache::Context::View context(feed.context());
    const cache::WorkloadInfo* entry = context->find({pod.meta.key.ns, pod.workload});
    return entry != nullptr && entry->preemption && !entry->workload->status.is_evicted();
  }

  // One decision under both locks. The I/O thread makes the writes that follow from it.
  AdmitterOutcome decide() {
    const cache::Context::Editor context(feed.context());
    const cache::SchedulerCache::Editor cache(nodes);
    const Time now = runtime.loop.wall_time();
    const AdmitterOutcome outcome = admitter.step(*context, *cache, now);
    pods.evict(admitter.take_evictions());
    alarm_in = admitter.next_alarm(*context).transform([&](Time due) { return due - now; });
    if (cache::StaleStatuses news = context->take_stale_statuses(); !news.empty()) {
      runtime.loop.post([this, news = std::move(news)] { feed.announce(news); });
    }
    return outcome;
  }

  Pace admit() {
    const Instant began = runtime.loop.now();
    bool admitted_any = false;
    for (int decided = 0; decided < decisions_per_cycle; ++decided) {
      const AdmitterOutcome outcome = decide();
      admitted_any |= outcome == AdmitterOutcome::Admitted;
      if (outcome != AdmitterOutcome::NothingToTry && outcome != AdmitterOutcome::AwaitsReplanning) continue;
      if (decided > 0) break;
      return outcome == AdmitterOutcome::NothingToTry ? Pace::Idle : Pace::SlowDown;
    }
    metrics::note_admission_attempt(runtime, admitted_any, began);
    return Pace::KeepGoing;
  }

  Runtime& runtime;
  cache::SchedulerCache nodes;
  QueueFeed feed;
  NamespacePolicy namespace_policy;
  QueueController queues;
  WorkloadController workloads;
  Ancestry ancestry;
  ReservingWorkloads reserving;
  Headcount headcount;
  JobControllers jobs;
  gated::GroupController groups;
  WebhookScope webhook_scope;
  PodController pods;
  gated::Latecomers latecomers;
  metrics::QueueWatch queue_watch;
  // These two belong to the scheduling thread.
  scheduler::Admitter admitter;
  std::optional<Duration> alarm_in;
};

Controllers::Controllers(Runtime& runtime) : parts_(std::make_unique<Parts>(runtime)) {}

Controllers::~Controllers() = default;

void Controllers::start() {
  parts_->namespace_policy.publish();
  parts_->webhook_scope.find_gaps();
  parts_->feed.managed_fields.start();
  parts_->queues.start();
  parts_->workloads.start();
  parts_->jobs.start();
  parts_->groups.start();
  parts_->webhook_scope.start();
  parts_->headcount.start(parts_->pods.pods(), std::bind_front(&PodController::reconsider_pod, &parts_->pods));
  parts_->pods.start();
  parts_->latecomers.start();
  parts_->queue_watch.start();
}

void Controllers::take_over() {
  parts_->webhook_scope.find_gaps();
  // Only the leader charged the penalties of admission fair sharing, so its record replaces this replica's ledger.
  parts_->feed.edit([&](cache::QueueState& queues) { queues.reload_usage(parts_->runtime.loop.wall_time()); });
}

// Those that are parked have worked out their deadlines by the old settings.
void Controllers::retune(const std::function<void()>& change) {
  parts_->feed.edit([&](cache::QueueState& queues) {
    const cache::SchedulerCache::Editor nodes(parts_->nodes);
    change();
    for (const auto& [key, queue] : queues.catalog().cluster_queues) queues.wake_all_in(key.name);
  });
  parts_->runtime.wake_scheduler();
}

// Admitted Workloads get their room first, then newcomers theirs, and then the pods of no Workload.
CycleResult Controllers::cycle() {
  const Pace rooms = parts_->pods.serve_rooms() ? Pace::KeepGoing : Pace::Idle;
  const Pace admissions = parts_->admit();
  CycleResult result = parts_->pods.place_unqueued();
  static_assert(Pace::KeepGoing < Pace::SlowDown && Pace::SlowDown < Pace::Idle);
  result.pace = std::min({rooms, admissions, result.pace});
  if (const auto alarm = parts_->alarm_in) result.due_in = std::min(*alarm, result.due_in.value_or(*alarm));
  return result;
}

WebhookRoutes Controllers::webhooks(const config::Configuration& config) {
  const auto for_jobs = [&parts = *parts_, &config](auto webhook) {
    return [&parts, &config, webhook](const Review& review) {
      return webhook(review, setting_of(review, parts.namespace_policy, parts.ancestry, config), config);
    };
  };
  const auto for_pods = [&parts = *parts_, &config](auto webhook) {
    return [&parts, &config, webhook](const Review& review) {
      parts.groups.note_arrival(review.kind);
      return webhook(review, gated::surroundings_of(review, parts.namespace_policy, parts.ancestry, parts.reserving),
                     config);
    };
  };
  const auto for_pod_edits = [&parts = *parts_](const Review& review) {
    return validate_pod_edit(review, parts.reserving.find(workload_named_by(review.old_object, review.key.ns)).get());
  };
  WebhookRoutes routes{{"/mutate-job", for_jobs(mutate_job)},     {"/validate-job", for_jobs(validate_final_job)},
                       {"/mutate-pods", for_pods(gated::mutate)}, {"/validate-pods", for_pods(gated::validate)},
                       {"/validate-pod-edit", for_pod_edits},     {"/mutate", protect_queue_object},
                       {"/validate", validate_queue_object}};
  return metrics::measured(std::move(routes), parts_->runtime.loop, parts_->runtime.instruments);
}

}  // namespace berth::controller
