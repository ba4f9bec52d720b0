#include "controller/daemon/controllers.h"

#include <optional>
#include <tuple>

#include "api/kinds/built_in.h"
#include "controller/framework/metric_notes.h"
#include "controller/framework/queue_event_handlers.h"
#include "controller/gated/group_controller.h"
#include "controller/gated/latecomers.h"
#include "controller/jobs/headcount.h"
#include "controller/jobs/job_controllers.h"
#include "controller/jobs/other_kinds.h"
#include "controller/jobs/ungater.h"
#include "controller/metrics/measured.h"
#include "controller/pods/pod_controller.h"
#include "controller/queues/queue_controller.h"
#include "controller/queues/queue_metrics.h"
#include "controller/queues/reservation_controller.h"
#include "controller/queues/run_times_writer.h"
#include "controller/server/webhook_context.h"
#include "controller/server/webhook_scope.h"
#include "controller/workloads/previewer.h"
#include "controller/workloads/provisioning_controller.h"
#include "controller/workloads/workload_controller.h"
#include "lifecycle/webhooks/gated_webhooks.h"
#include "lifecycle/webhooks/job_webhooks.h"
#include "lifecycle/webhooks/pod_edits.h"
#include "lifecycle/webhooks/queue_webhooks.h"

namespace berth::controller {

struct Controllers::Parts {
  explicit Parts(ControllerContext& given)
      : ctx(given),
        scheduler(given.config, scheduler::Clock::Real),
        handlers(given, scheduler),
        devices(given, handlers),
        previewer(given, handlers),
        namespace_policy(given, handlers),
        queues(given, handlers),
        reservations(given, handlers),
        run_times(given, handlers),
        provisioning(given, handlers),
        workloads(given, handlers,
                  {.report = std::bind_front(&Parts::report, this),
                   .ref = [this](const auto& workload) { return owner_graph.job_controlling(workload.meta); },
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
        pods(given, scheduler, devices,
             {.withheld = [this](const api::Pod& pod) { return groups.withholds(pod) || jobs.withholds(pod); },
              .seen = std::bind_front(&Headcount::note, &headcount),
              .uncounted = std::bind_front(&Headcount::why_uncounted, &headcount)},
             std::bind_front(&Parts::awaits_workload, this), std::bind_front(&Parts::warn, this)),
        ungater(given, handlers, reserving, pods.pods()),
        latecomers(given, namespace_policy, groups.parents(), pods.pods()),
        queue_watch(given, handlers, groups.pods()) {
    warn_of_unqueued_kinds(given);
  }

  std::optional<lifecycle::JobReport> report(const api::Workload& workload, const cache::QueueCatalog& catalog) const {
    return groups.report(workload, catalog).or_else([&] { return jobs.report(workload, catalog); });
  }

  bool awaits_workload(const api::Pod& pod) {
    const cache::Context::View context(handlers.context());
    const cache::WorkloadInfo* entry = context->owner_of(pod);
    return entry != nullptr && (entry->preemption || entry->shrinkage) && !entry->workload->status.is_evicted();
  }

  api::ObjectKey owner_of(const api::ObjectKey& gang) {
    const cache::Context::View context(handlers.context());
    const cache::WorkloadInfo* entry = context->owner_of(gang);
    return entry != nullptr ? entry->key() : gang;
  }

  // On the I/O thread.
  void carry_out(scheduler::Decisions decisions) {
    pods.carry_out(decisions);
    for (scheduler::LostRoom& lost : decisions.lost_rooms)
      workloads.note_lost_room(owner_of(lost.workload), std::move(lost.why));
    for (scheduler::NewLayout& layout : decisions.layouts) {
      layout.workload = owner_of(layout.workload);
      workloads.note_layout(std::move(layout));
    }
    for (const api::ObjectKey& gang : decisions.provisioned) workloads.enqueue(owner_of(gang));
    handlers.announce(decisions.stale);
    for (scheduler::WorkloadWarning& warning : decisions.warnings) warn(std::move(warning));
    if (decisions.awaited_preview) previewer.hurry(*decisions.awaited_preview);
  }

  void warn(scheduler::WorkloadWarning warning) {
    if (const auto workload = handlers.workloads.get(owner_of(warning.workload)))
      workloads.warn(*workload, warning.reason, std::move(warning.message));
  }

  ControllerContext& ctx;
  scheduler::Scheduler scheduler;
  QueueEventHandlers handlers;
  DeviceEventHandlers devices;
  Previewer previewer;
  NamespacePolicy namespace_policy;
  QueueController queues;
  ReservationController reservations;
  RunTimesWriter run_times;
  ProvisioningController provisioning;
  WorkloadController workloads;
  OwnerGraph owner_graph;
  ReservingWorkloads reserving;
  Headcount headcount;
  JobControllers jobs;
  gated::GroupController groups;
  WebhookScope webhook_scope;
  PodController pods;
  Ungater ungater;
  gated::Latecomers latecomers;
  metrics::QueueWatch queue_watch;
};

Controllers::Controllers(ControllerContext& ctx) : parts_(std::make_unique<Parts>(ctx)) {}

Controllers::~Controllers() = default;

informers::Marking Controllers::marking() {
  return {{api::Pod::kind, api::Node::kind, api::ResourceClaim::kind, api::Workload::kind, api::batch_job().kind()}};
}

void Controllers::start() {
  parts_->namespace_policy.publish();
  parts_->webhook_scope.find_gaps();
  parts_->handlers.managed_fields.start();
  parts_->queues.start();
  parts_->reservations.start();
  parts_->run_times.start();
  parts_->provisioning.start();
  parts_->workloads.start();
  parts_->previewer.start();
  parts_->jobs.start();
  parts_->groups.start();
  parts_->webhook_scope.start();
  parts_->headcount.start(parts_->pods.pods(), std::bind_front(&PodController::reconsider_pod, &parts_->pods));
  parts_->pods.start();
  parts_->ungater.start();
  parts_->latecomers.start();
  parts_->queue_watch.start();
}

void Controllers::take_over() {
  parts_->webhook_scope.find_gaps();
  // Only the leader charged the penalties of admission fair sharing, so its record replaces this replica's ledger.
  parts_->handlers.edit([&](cache::QueueState& queues) { queues.fair_sharing().reload(parts_->ctx.loop.wall_time()); });
}

void Controllers::retune(const std::function<void()>& change) {
  parts_->handlers.follow(parts_->scheduler.reconfigure(change));
}

CycleResult Controllers::cycle() {
  using enum scheduler::AdmissionOutcome;
  if (!parts_->previewer.is_ready()) return {};
  client::EventLoop& loop = parts_->ctx.loop;
  // For the metrics, the cycle's decisions on Workloads are one attempt.
  std::optional<Duration> attempt;
  bool admitted_any = false;
  Instant step_began = loop.now();
  const CycleResult result =
      parts_->scheduler.cycle({loop.wall_time(), step_began}, [&](scheduler::Decisions decisions) {
        const Instant began = std::exchange(step_began, loop.now());
        if (decisions.admission && decisions.admission != NothingToTry && !is_put_off(*decisions.admission))
          attempt = attempt.value_or(Duration{}) + std::chrono::round<Duration>(step_began - began);
        admitted_any |= decisions.admission == Admitted;
        if (decisions.has_writes())
          loop.post([this, decisions = std::move(decisions)]() mutable { parts_->carry_out(std::move(decisions)); });
        return true;
      });
  if (attempt) metrics::note_admission_attempt(parts_->ctx, admitted_any, *attempt);
  return result;
}

informers::Informer<api::Workload>& Controllers::workloads() { return parts_->handlers.workloads; }

const cache::Context& Controllers::context() const { return parts_->handlers.context(); }

inspect::ClusterSnapshot Controllers::read_cluster() const {
  inspect::ClusterSnapshot cluster{.config = parts_->ctx.config, .now = parts_->ctx.loop.wall_time()};
  const auto add = [&](const auto& object) { cluster.add(object); };
  const auto add_all = [&](const auto&... informer) { (informer.for_each(add), ...); };
  const pods::NodeEventHandlers& placement = parts_->pods.handlers();
  add_all(parts_->handlers.namespaces, parts_->handlers.workloads, placement.nodes, placement.pods,
          placement.alpha_pod_groups, parts_->groups.pods());
  std::apply(add_all, parts_->handlers.queue_kinds);
  std::apply(add_all, placement.placement_kinds);
  std::apply(add_all, parts_->devices.kinds());
  parts_->jobs.for_each(add);

  const cache::Context::View queues(parts_->handlers.context());
  queues->pending().for_each_group([&](const cache::PendingGroup& group) {
    for (const auto& [order, entry] : group.members) {
      if (entry->preview) cluster.previews.emplace_back(entry->key(), entry->preview);
    }
  });
  return cluster;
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
