#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <string>

#include "controller/framework/reconciler.h"
#include "controller/metrics/series_set.h"
#include "informers/informer.h"
#include "lifecycle/queue/usage_meter.h"

namespace berth::controller {

// Keeps the DailyUsage objects, and the counters of usage. Only the leader counts. It writes shortly after a Workload
// has started or stopped, and at midnight, and otherwise not at all. I/O thread only.
class UsageWriter {
 public:
  // A change is written once no other has followed it for the first of these, and after the second at the latest.
  static constexpr std::chrono::seconds lull{2};
  static constexpr std::chrono::seconds longest_delay{20};

  UsageWriter(ControllerContext& ctx, informers::Informer<api::Workload>& workloads);

  // Once the Workloads are listed.
  void start();

 private:
  ReconcileResult reconcile();
  ReconcileResult find_latest_day();
  ReconcileResult read_latest_day();
  ReconcileResult write(const api::DailyUsage& usage, std::function<void()> on_stored);
  ReconcileResult delete_old_days();
  void begin_counting(std::optional<api::DailyUsage> latest);
  void note_change();
  Duration until_next_write() const;
  void collect(metrics::SeriesSet& series_set);

  ControllerContext& ctx_;
  informers::Informer<api::Workload>& workloads_;
  // The name of the latest stored day, from when it is found until it is read.
  Name latest_day_;
  // Empty until the latest day has been read.
  std::optional<lifecycle::UsageMeter> meter_;
  std::deque<api::DailyUsage> past_days_;
  // The first and the last change that no write has taken up. The first is empty if there is none.
  std::optional<Instant> first_change_;
  Instant last_change_;
  Instant last_write_;
  std::uint64_t writes_ = 0;
  bool may_have_old_days_ = false;
  Reconciler reconciler_;
};

}  // namespace berth::controller
