#include "controller/pods/pod_condition_writer.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "controller/framework/events.h"
#include "controller/pods/requests.h"

namespace berth::controller::pods {
namespace {

using scheduler::PendingPod;

constexpr int reporting_workers = 8;

bool says_the_same(const PendingPod& left, const PendingPod& right) {
  return left.pod->meta.uid == right.pod->meta.uid && left.reason == right.reason &&
         left.nominated_node == right.nominated_node && left.why->is_same_as(*right.why);
}

bool shows(const api::Pod& pod, const PendingPod& notice) {
  return pod.waiting_reason.str() == notice.reason && pod.nominated_node == notice.nominated_node &&
         notice.why->is_stated_by(pod.waiting_message.str());
}

}  // namespace

PodConditionWriter::PodConditionWriter(ControllerContext& ctx, NodeEventHandlers& handlers)
    : ctx_(ctx),
      handlers_(handlers),
      reconciler_(ctx, "waiting pod", reporting_workers, [this](const auto& key) { return reconcile(key); }) {
  handlers.pods.on_change([this](const api::PodPtr& before, const api::PodPtr& after) {
    const api::ObjectKey& key = (after ? after : before)->meta.key;
    if (reports_.contains(key)) reconciler_.add(key);
  });
}

void PodConditionWriter::report(PendingPod notice, Duration patience) {
  const api::ObjectKey key = notice.pod->meta.key;
  if (const auto known = reports_.find(key); known != reports_.end() && says_the_same(known->second.notice, notice)) {
    known->second.latest = std::move(notice.why);
    return;
  }
  const Instant now = ctx_.loop.now();
  reports_[key] = {.latest = notice.why,
                   .notice = std::move(notice),
                   .not_before = now + patience,
                   .renew_at = now + EventRenewal::interval};
  reconciler_.add(key);
}

ReconcileResult PodConditionWriter::reconcile(const api::ObjectKey& key) {
  const auto found = reports_.find(key);
  if (found == reports_.end()) return {};
  Report& report = found->second;
  const api::PodPtr pod = handlers_.latest_unbound(*report.notice.pod);
  if (!pod) {
    reports_.erase(found);
    return {};
  }

  const Instant now = ctx_.loop.now();
  if (now < report.not_before) return {.again_after = std::chrono::ceil<Duration>(report.not_before - now)};
  if (!shows(*pod, report.notice)) {
    report.event_owed = true;
    report.notice.why = report.latest;
    return {.call = ApiCall{.request = requests::mark_waiting(*pod, report.notice, ctx_.loop.wall_time()),
                            .basis = pod->meta.resource_version}};
  }
  // Not on the write's reply, which may be lost.
  if (report.event_owed || now >= report.renew_at) record_event(report);
  return {.again_after = std::chrono::ceil<Duration>(report.renew_at - now)};
}

void PodConditionWriter::record_event(Report& report) {
  report.event_owed = false;
  report.renew_at = ctx_.loop.now() + EventRenewal::interval;
  ctx_.events.record({.regarding = api::ref_of(*report.notice.pod),
                      .type = Event::Type::Warning,
                      .reason = "FailedScheduling",
                      .action = "Scheduling",
                      .note = report.latest->message()});
}

}  // namespace berth::controller::pods
