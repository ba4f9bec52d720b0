#include "controller/daemon/controllers.h"

#include <optional>

#include "controller/framework/metric_notes.h"
#include "controller/framework/queue_event_handlers.h"
#include "controller/gated/group_controller.h"
#include "controller/gated/latecomers.h"
#include "controller/jobs/headcount.h"
#include "controller/jobs/job_controllers.h"
#include "controller/jobs/other_kinds.h"
#include "controller/metrics/measured.h"
#include "controller/pods/pod_controller.h"
#include "controller/queues/queue_controller.h"
#include "controller/queues/queue_metrics.h"
#include "controller/server/webhook_context.h"
#include "controller/server/webhook_scope.h"
#include "controller/workloads/workload_controller.h"
#include "lifecycle/webhooks/gated_webhooks.h"
#include "lifecycle/webhooks/job_webhooks.h"
#include "lifecycle/webhooks/pod_edits.h"
#include "lifecycle/webhooks/queue_webhooks.h"
#include "scheduler/admission/admitter.h"

namespace berth::controller {
namespace {

using AdmitterOutcome = scheduler::Admitter::Outcome;
using Pace = CycleResult::Pace;

// Then waiting pods get their turn.
constexpr int decisions_per_cycle = 32;

}  // namespace

struct Controllers::Parts {
  explicit Parts(ControllerContext& given)
      : ctx(given),
        handlers(given, nodes),
        namespace_policy(given, handlers),
        queues(given, handlers),
        workloads(given, handlers,
                  {.report = std::bind_front(&Parts::report, this),
                   .ref = [this](const auto& workload) { return jobs.ref_of_job(workload); },
                   .audience = [this](const auto& workload) { return groups.audience(workload); }}),
        owner_graph(given, handlers, namespace_policy,
                    [this](const Name& uid) {
                      headcount.reconsider(uid);
                      pods.reconsider(uid);
                    }),
        reserving(handlers),
        headcount(given, handlers, namespace_policy, owner_graph, reserving),
        jobs(given, handlers, namespace_policy, owner_graph,
             {.report_changed = std::bind_front(&WorkloadController::enqueue, &workloads),
              .warn_job_of = std::bind_front(&WorkloadController::warn, &workloads)}),
        groups(given, handlers, namespace_policy, std::bind_front(&WorkloadController::enqueue, &workloads)),
        webhook_scope(given, namespace_policy),
        pods(given, nodes, handlers.namespaces,
             {.withheld = [this](const api::Pod& pod) { return groups.withholds(pod) || jobs.withholds(pod); },
              .room_lost = std::bind_front(&WorkloadController::note_lost_room, &workloads),
              .laid_out = std::bind_front(&WorkloadController::note_layout, &workloads),
              .awaits_workload = std::bind_front(&Parts::awaits_workload, this),
              .seen = std::bind_front(&Headcount::note, &headcount),
              .uncounted = std::bind_front(&Headcount::why_uncounted, &headcount)}),
        latecomers(given, namespace_policy, groups.parents(), pods.pods()),
        queue_watch(given, handlers, nodes, groups.pods()),
        admitter(given.config) {
    warn_of_unqueued_kinds(given);
  }

  std::optional<lifecycle::JobReport> report(const api::Workload& workload, const cache::QueueCatalog& catalog) const {
    return groups.report(workload, catalog).or_else([&] { return jobs.report(workload, catalog); });
  }

  bool awaits_workload(const api::Pod& pod) {
    const cache::Context::View context(handlers.context());
    const cache::WorkloadInfo* entry = context->find({pod.meta.key.ns, pod.workload});
    return entry != nullptr && entry->preemption && !entry->workload->status.is_evicted();
  }

  // One decision under both locks. The I/O thread makes the writes that follow from it.
  AdmitterOutcome decide() {
    const cache::Context::Editor context(handlers.context());
    const cache::SchedulerCache::Editor cache(nodes);
    const Time now = ctx.loop.wall_time();
    const AdmitterOutcome outcome = admitter.step(*context, *cache, now);
    pods.evict(admitter.take_evictions());
    alarm_in = admitter.next_alarm(*context).transform([&](Time due) { return due - now; });
    if (cache::StaleStatuses news = context->take_stale_statuses(); !news.empty()) {
      ctx.loop.post([this, news = std::move(news)] { handlers.announce(news); });
    }
    return outcome;
  }

  Pace admit() {
    const Instant began = ctx.loop.now();
    bool admitted_any = false;
    for (int decided = 0; decided < decisions_per_cycle; ++decided) {
      const AdmitterOutcome outcome = decide();
      admitted_any |= outcome == AdmitterOutcome::Admitted;
      if (outcome != AdmitterOutcome::NothingToTry && outcome != AdmitterOutcome::AwaitsReplanning) continue;
      if (decided > 0) break;
      return outcome == AdmitterOutcome::NothingToTry ? Pace::Idle : Pace::SlowDown;
    }
    metrics::note_admission_attempt(ctx, admitted_any, began);
    return Pace::KeepGoing;
  }

  ControllerContext& ctx;
  cache::SchedulerCache nodes;
  QueueEventHandlers handlers;
  NamespacePolicy namespace_policy;
  QueueController queues;
  WorkloadController workloads;
  OwnerGraph owner_graph;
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

Controllers::Controllers(ControllerContext& ctx) : parts_(std::make_unique<Parts>(ctx)) {}

Controllers::~Controllers() = default;

void Controllers::start() {
  parts_->namespace_policy.publish();
  parts_->webhook_scope.find_gaps();
  parts_->handlers.managed_fields.start();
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
  parts_->handlers.edit([&](cache::QueueState& queues) { queues.reload_usage(parts_->ctx.loop.wall_time()); });
}

// Those that are parked have worked out their deadlines by the old settings.
void Controllers::retune(const std::function<void()>& change) {
  parts_->handlers.edit([&](cache::QueueState& queues) {
    const cache::SchedulerCache::Editor nodes(parts_->nodes);
    change();
    for (const auto& [key, queue] : queues.catalog().cluster_queues) queues.wake_all_in(key.name);
  });
  parts_->ctx.wake_scheduler();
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

lifecycle::WebhookRoutes Controllers::webhooks(const config::Configuration& config) {
  const auto for_jobs = [&parts = *parts_, &config](auto webhook) {
    return [&parts, &config, webhook](const lifecycle::AdmissionRequest& request) {
      return webhook(request, job_context_of(request, parts.namespace_policy, parts.owner_graph, config), config);
    };
  };
  const auto for_pods = [&parts = *parts_, &config](auto webhook) {
    return [&parts, &config, webhook](const lifecycle::AdmissionRequest& request) {
      parts.groups.note_arrival(request.kind);
      return webhook(request, gated_context_of(request, parts.namespace_policy, parts.owner_graph, parts.reserving),
                     config);
    };
  };
  const auto for_pod_edits = [&parts = *parts_](const lifecycle::AdmissionRequest& request) {
    return lifecycle::validate_pod_edit(
        request, parts.reserving.find(lifecycle::workload_named_by(request.old_object, request.key.ns)).get());
  };
  lifecycle::WebhookRoutes routes{{"/mutate-job", for_jobs(lifecycle::mutate_job)},
                                  {"/validate-job", for_jobs(lifecycle::validate_final_job)},
                                  {"/mutate-pods", for_pods(lifecycle::mutate_gated)},
                                  {"/validate-pods", for_pods(lifecycle::validate_gated)},
                                  {"/validate-pod-edit", for_pod_edits},
                                  {"/mutate", lifecycle::protect_queue_object},
                                  {"/validate", lifecycle::validate_queue_object}};
  return metrics::measured(std::move(routes), parts_->ctx.loop, parts_->ctx.registry);
}

}  // namespace berth::controller
