#include "controller/pods/pod_controller.h"

#include <utility>

#include "controller/metrics/notes.h"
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
  Parts(Runtime& runtime, cache::SchedulerCache& cache, informers::Informer<api::Namespace>& namespaces, Hooks hooks)
      : runtime_(runtime),
        cache_(cache),
        room_lost_(std::move(hooks.room_lost)),
        laid_out_(std::move(hooks.laid_out)),
        feed_(runtime, cache, namespaces),
        reporter_(runtime, feed_),
        intake_(runtime, feed_, reporter_,
                {std::move(hooks.withheld), std::move(hooks.seen), std::move(hooks.uncounted)}),
        binder_(runtime, feed_, intake_, reporter_),
        evictor_(runtime, feed_, std::move(hooks.awaits_workload)) {}

  void start() {
    intake_.start();
    reporter_.start();
    binder_.start();
    evictor_.start();
    metrics::show_placement(runtime_, feed_.nodes, feed_.pods);
    wake_all_later();
  }

  void reconsider(const Name& owner_uid) { intake_.reconsider(owner_uid); }
  void reconsider_pod(const api::ObjectKey& pod) { intake_.reconsider_pod(pod); }
  const informers::Informer<api::Pod>& pods() const { return feed_.pods; }

  bool serve_rooms() {
    const cache::SchedulerCache::Editor state(cache_);
    Batch batch(*state, runtime_.config.scheduler, runtime_.loop.now());
    batch.serve_rooms();
    hand_over(batch.take_decisions());
    return batch.did_anything();
  }

  CycleResult place_unqueued() {
    const cache::SchedulerCache::Editor state(cache_);
    Batch batch(*state, runtime_.config.scheduler, runtime_.loop.now());
    batch.place_unqueued();
    const auto due_in = batch.report_lost_rooms();
    hand_over(batch.take_decisions());
    const bool busy = batch.did_anything() || state->has_pods_to_try() || state->has_gangs_to_repair();
    return {.pace = busy ? CycleResult::Pace::KeepGoing : CycleResult::Pace::Idle, .due_in = due_in};
  }

  void hand_over(Decisions decisions) {
    if (decisions.empty()) return;
    runtime_.loop.post([this, decisions = std::move(decisions)]() mutable { carry_out(std::move(decisions)); });
  }

 private:
  // A pod can fail and then find a node within one batch, but never the other way round.
  void carry_out(Decisions decisions) {
    for (auto& notice : decisions.pending_pods) reporter_.report(std::move(notice));
    for (auto& binding : decisions.bindings) binder_.add(std::move(binding));
    for (auto& eviction : decisions.evictions) evictor_.add(std::move(eviction));
    for (auto& lost : decisions.lost_rooms) room_lost_(lost.workload, std::move(lost.why));
    for (auto& layout : decisions.layouts) laid_out_(std::move(layout));
  }

  void wake_all_later() {
    next_waking_ = runtime_.loop.after(longest_parking, [this] {
      feed_.edit([this](cache::NodeState& state) {
        state.scheduling_queue().activate_all();
        // A standby runs no cycle that would take them, and has parked no Workload that they could wake.
        if (!runtime_.may_act()) state.take_events();
      });
      wake_all_later();
    });
  }

  Runtime& runtime_;
  cache::SchedulerCache& cache_;
  decltype(Hooks::room_lost) room_lost_;
  decltype(Hooks::laid_out) laid_out_;
  pods::Feed feed_;
  pods::Reporter reporter_;
  pods::Intake intake_;
  pods::Binder binder_;
  pods::Evictor evictor_;
  std::unique_ptr<client::Operation> next_waking_;
};

PodController::PodController(Runtime& runtime, cache::SchedulerCache& cache,
                             informers::Informer<api::Namespace>& namespaces, Hooks hooks)
    : parts_(std::make_unique<Parts>(runtime, cache, namespaces, std::move(hooks))) {}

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
