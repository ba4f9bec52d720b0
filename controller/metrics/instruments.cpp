#include "controller/metrics/instruments.h"

#include <utility>

#include "controller/metrics/own.h"

namespace berth::controller::metrics {
namespace {

const Name accepted_label = "accepted";
const Name rejected_label = "rejected";
const Name allowed_label = "allowed";
const Name denied_label = "denied";

}  // namespace

std::string_view to_string(Role role) {
  switch (role) {
    case Role::Standalone: return "standalone";
    case Role::Leader: return "leader";
    case Role::Follower: return "follower";
  }
  std::unreachable();
}

// A counter that starts at zero shows its first step as an increase.
Instruments::Instruments(Role role, std::string_view version) : role_(role) {
  sheet_.set(own::build_info, {version}, 1);
  sheet_.set(own::last_reload_accepted, {}, 1);
  sheet_.set(own::reloads, {accepted_label}, 0);
  sheet_.set(own::reloads, {rejected_label}, 0);
}

void Instruments::set_role(Role role) {
  const std::scoped_lock lock(mutex_);
  role_ = role;
}

void Instruments::note_reload(bool accepted) {
  const std::scoped_lock lock(mutex_);
  sheet_.add(own::reloads, {accepted ? accepted_label : rejected_label});
  sheet_.set(own::last_reload_accepted, {}, accepted ? 1 : 0);
}

void Instruments::set_certificate_expiry(Time expiry) {
  const std::scoped_lock lock(mutex_);
  sheet_.set(own::certificate_expiry, {}, in_seconds(expiry.time_since_epoch()));
}

void Instruments::note_review(const Name& route, bool allowed, Duration took) {
  const std::scoped_lock lock(mutex_);
  sheet_.add(own::reviews, {route, allowed ? allowed_label : denied_label});
  sheet_.observe(own::review_duration, {route}, took);
}

void Instruments::add(const Metric& metric, const Labels& labels, double amount) {
  const std::scoped_lock lock(mutex_);
  sheet_.add(metric, labels, amount);
}

void Instruments::observe(const Metric& metric, const Labels& labels, Duration time) {
  const std::scoped_lock lock(mutex_);
  sheet_.observe(metric, labels, time);
}

Snapshot Instruments::collect() const {
  Snapshot snapshot;
  {
    const std::scoped_lock lock(mutex_);
    snapshot.role = role_;
    snapshot.sheet.include(sheet_);
  }
  snapshot.sheet.set(own::leader, {}, snapshot.role == Role::Follower ? 0 : 1);
  for (const Collector& collector : collectors_) collector(snapshot.sheet);
  return snapshot;
}

}  // namespace berth::controller::metrics
