#include "controller/pods/pod_controller.h"

#include <utility>

#include "controller/framework/metric_notes.h"
#include "controller/pods/binder.h"
#include "controller/pods/evictor.h"
#include "scheduler/pods/batch.h"

namespace berth::controller {
namespace {

using scheduler::Batch;
using scheduler::Decisions;

// A parked pod hears only of changes to what rejects it. Rarely, another change lets it preempt.
constexpr Duration longest_parking = std::chrono::minutes{5};

}  // namespace

class PodController::Parts {
 public:
  Parts(ControllerContext& ctx, cache::SchedulerCache& cache, informers::Informer<api::Namespace>& namespaces,
        Hooks hooks)
      : ctx_(ctx),
        cache_(cache),
        room_lost_(std::move(hooks.room_lost)),
        laid_out_(std::move(hooks.laid_out)),
        handlers_(ctx, cache, namespaces),
        condition_writer_(ctx, handlers_),
        pod_handler_(ctx, handlers_, condition_writer_,
                     {std::move(hooks.withheld), std::move(hooks.seen), std::move(hooks.uncounted)}),
        binder_(ctx, handlers_, pod_handler_, condition_writer_),
        evictor_(ctx, handlers_, std::move(hooks.awaits_workload)) {}

  void start() {
    pod_handler_.start();
    condition_writer_.start();
    binder_.start();
    evictor_.start();
    metrics::show_placement(ctx_, handlers_.nodes, handlers_.pods);
    wake_all_later();
  }

  void reconsider(const Name& owner_uid) { pod_handler_.reconsider(owner_uid); }
  void reconsider_pod(const api::ObjectKey& pod) { pod_handler_.reconsider_pod(pod); }
  const informers::Informer<api::Pod>& pods() const { return handlers_.pods; }

  bool serve_rooms() {
    const cache::SchedulerCache::Editor state(cache_);
    Batch batch(*state, ctx_.config.scheduler, ctx_.loop.now());
    batch.serve_rooms();
    hand_over(batch.take_decisions());
    return batch.did_anything();
  }

  CycleResult place_unqueued() {
    const cache::SchedulerCache::Editor state(cache_);
    Batch batch(*state, ctx_.config.scheduler, ctx_.loop.now());
    batch.place_unqueued();
    const auto due_in = batch.report_lost_rooms();
    hand_over(batch.take_decisions());
    const bool busy = batch.did_anything() || state->has_pods_to_try() || state->has_gangs_to_repair();
    return {.pace = busy ? CycleResult::Pace::KeepGoing : CycleResult::Pace::Idle, .due_in = due_in};
  }

  void hand_over(Decisions decisions) {
    if (decisions.empty()) return;
    ctx_.loop.post([this, decisions = std::move(decisions)]() mutable { carry_out(std::move(decisions)); });
  }

 private:
  // A pod can fail and then find a node within one batch, but never the other way round.
  void carry_out(Decisions decisions) {
    for (auto& notice : decisions.pending_pods) condition_writer_.report(std::move(notice));
    for (auto& binding : decisions.bindings) binder_.add(std::move(binding));
    for (auto& eviction : decisions.evictions) evictor_.add(std::move(eviction));
    for (auto& lost : decisions.lost_rooms) room_lost_(lost.workload, std::move(lost.why));
    for (auto& layout : decisions.layouts) laid_out_(std::move(layout));
  }

  void wake_all_later() {
    next_waking_ = ctx_.loop.after(longest_parking, [this] {
      handlers_.edit([this](cache::NodeState& state) {
        state.scheduling_queue().activate_all();
        // A standby runs no cycle that would take them, and has parked no Workload that they could wake.
        if (!ctx_.may_act()) state.take_events();
      });
      wake_all_later();
    });
  }

  ControllerContext& ctx_;
  cache::SchedulerCache& cache_;
  decltype(Hooks::room_lost) room_lost_;
  decltype(Hooks::laid_out) laid_out_;
  pods::NodeEventHandlers handlers_;
  pods::PodConditionWriter condition_writer_;
  pods::PodEventHandler pod_handler_;
  pods::Binder binder_;
  pods::Evictor evictor_;
  std::unique_ptr<client::Operation> next_waking_;
};

PodController::PodController(ControllerContext& ctx, cache::SchedulerCache& cache,
                             informers::Informer<api::Namespace>& namespaces, Hooks hooks)
    : parts_(std::make_unique<Parts>(ctx, cache, namespaces, std::move(hooks))) {}

PodController::~PodController() = default;

void PodController::start() { parts_->start(); }

void PodController::reconsider(const Name& owner_uid) { parts_->reconsider(owner_uid); }

void PodController::reconsider_pod(const api::ObjectKey& pod) { parts_->reconsider_pod(pod); }

const informers::Informer<api::Pod>& PodController::pods() const { return parts_->pods(); }

void PodController::evict(std::vector<scheduler::PodEviction> evictions) {
  parts_->hand_over({.evictions = std::move(evictions)});
}

bool PodController::serve_rooms() { return parts_->serve_rooms(); }

CycleResult PodController::place_unqueued() { return parts_->place_unqueued(); }

}  // namespace berth::controller
