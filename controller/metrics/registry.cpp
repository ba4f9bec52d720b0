#include "controller/metrics/registry.h"

#include <utility>

#include "controller/metrics/own.h"

namespace berth::controller::metrics {
namespace {

const Name accepted_label = "accepted";
const Name rejected_label = "rejected";
const Name allowed_label = "allowed";
const Name denied_label = "denied";

}  // namespace

std::string_view to_string(ReplicaRole role) {
  switch (role) {
    case ReplicaRole::Standalone: return "standalone";
    case ReplicaRole::Leader: return "leader";
    case ReplicaRole::Follower: return "follower";
  }
  std::unreachable();
}

// A counter that starts at zero shows its first step as an increase.
Registry::Registry(ReplicaRole role, std::string_view version) : role_(role) {
  series_set_.set(own::build_info, {version}, 1);
  series_set_.set(own::last_reload_accepted, {}, 1);
  series_set_.set(own::reloads, {accepted_label}, 0);
  series_set_.set(own::reloads, {rejected_label}, 0);
}

void Registry::set_role(ReplicaRole role) {
  const std::scoped_lock lock(mutex_);
  role_ = role;
}

void Registry::note_reload(bool accepted) {
  const std::scoped_lock lock(mutex_);
  series_set_.add(own::reloads, {accepted ? accepted_label : rejected_label});
  series_set_.set(own::last_reload_accepted, {}, accepted ? 1 : 0);
}

void Registry::set_certificate_expiry(Time expiry) {
  const std::scoped_lock lock(mutex_);
  series_set_.set(own::certificate_expiry, {}, in_seconds(expiry.time_since_epoch()));
}

void Registry::note_review(const Name& route, bool allowed, Duration took) {
  const std::scoped_lock lock(mutex_);
  series_set_.add(own::reviews, {route, allowed ? allowed_label : denied_label});
  series_set_.observe(own::review_duration, {route}, took);
}

void Registry::add(const Metric& metric, const LabelValues& labels, double amount) {
  const std::scoped_lock lock(mutex_);
  series_set_.add(metric, labels, amount);
}

void Registry::observe(const Metric& metric, const LabelValues& labels, Duration time) {
  const std::scoped_lock lock(mutex_);
  series_set_.observe(metric, labels, time);
}

Collected Registry::collect() const {
  Collected snapshot;
  {
    const std::scoped_lock lock(mutex_);
    snapshot.role = role_;
    snapshot.series_set.include(series_set_);
  }
  snapshot.series_set.set(own::leader, {}, snapshot.role == ReplicaRole::Follower ? 0 : 1);
  for (const Collector& collector : collectors_) collector(snapshot.series_set);
  return snapshot;
}

}  // namespace berth::controller::metrics
