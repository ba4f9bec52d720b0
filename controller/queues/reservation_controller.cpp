#include "controller/queues/reservation_controller.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <vector>

#include "api/kueue/encode.h"

namespace berth::controller {
namespace {

using api::Reservation;

std::vector<Event> events_between(const Reservation& stored, const Reservation::Status& wanted) {
  const api::Condition& reserved = *wanted.conditions.find(api::condition::nodes_reserved);
  const api::Condition& active = *wanted.conditions.find(api::condition::active);
  const auto is_news = [&](const api::Condition& now) {
    const api::Condition* was = stored.status.conditions.find(now.type);
    return was == nullptr || was->reason != now.reason || was->message != now.message;
  };
  std::vector<Event> events;
  const auto tell = [&](const api::Condition& stated, bool is_warning) {
    events.push_back({api::ref_of(stored),
                      is_warning ? Event::Type::Warning : Event::Type::Normal,
                      stated.reason.string(),
                      {},
                      stated.message.string()});
  };
  // To expire is no fault in a Reservation that has had its nodes.
  const bool has_run_its_course = reserved.reason.str() == "Expired" && !stored.status.nodes.empty();
  if (is_news(reserved) || wanted.nodes != stored.status.nodes)
    tell(reserved, reserved.status != api::Condition::Status::True && !has_run_its_course);
  if (is_news(active) && active.reason != reserved.reason) tell(active, false);
  return events;
}

}  // namespace

ReservationController::ReservationController(ControllerContext& ctx, QueueEventHandlers& handlers)
    : handlers_(handlers),
      reconciler_(ctx, "Reservation", 1, [this](const api::ObjectKey& key) { return reconcile(key); }) {
  handlers.reservations.on_change([this](const auto& /*before*/, const auto& after) {
    if (after) reconciler_.add(after->meta.key);
  });
  handlers.on_news([this](const cache::StaleStatuses& news) {
    for (const Name& name : news.reservations) reconciler_.add({.name = name});
  });
}

ReconcileResult ReservationController::reconcile(const api::ObjectKey& key) {
  const cache::Ptr<Reservation> stored = handlers_.reservations.get(key);
  const cache::Context::View queues(handlers_.context());
  const Reservation::Status* wanted = queues->reservation_status(key.name);
  if (!stored || wanted == nullptr || *wanted == stored->status) return {};
  const nlohmann::json status{{"nodes", wanted->nodes},
                              {"nodeCount", wanted->nodes.size()},
                              {"conditions", std::vector(wanted->conditions.begin(), wanted->conditions.end())}};
  ApiCall call = merge_call(Reservation::kind, stored->meta, {{"status", status}}, "status");
  call.events = events_between(*stored, *wanted);
  return {.call = std::move(call)};
}

}  // namespace berth::controller
