#include "controller/daemon/manager.h"

#include <utility>

#include <malloc.h>
#include <spdlog/spdlog.h>

#include "client/asio_loop.h"
#include "controller/framework/metric_notes.h"
#include "controller/framework/recorder.h"
#include "controller/framework/threads.h"
#include "controller/metrics/measured.h"

namespace berth::controller {

Manager::Manager(config::Configuration configuration, const client::Access& access, std::string_view version,
                 metrics::Registry* registry, Callbacks callbacks)
    : config_(std::move(configuration)),
      callbacks_(std::move(callbacks)),
      connection_(
          loop_, access, version, {config_.client_connection.qps, config_.client_connection.burst},
          [] { give_up("a write was due, but the Lease was not renewed in time"); },
          metrics::measuring(loop_, registry)),
      recorder_(loop_, connection_.api, host_name()),
      events_(elected_, recorder_),
      informers_(loop_, connection_.api, report_undecodable_to(events_)),
      ctx_{.loop = loop_,
           .api = connection_.api,
           .informers = informers_,
           .events = events_,
           .config = config_,
           .wake_scheduler = [this] { wake_scheduler(); },
           .registry = registry,
           .elected = &elected_},
      controllers_(ctx_),
      usage_(ctx_, controllers_.workloads()),
      initial_backoff_(config_.scheduler.initial_backoff),
      max_backoff_(config_.scheduler.max_backoff) {
  metrics::show_dropped_events(ctx_, [this] { return recorder_.dropped(); });
  if (registry != nullptr) metrics_.emplace(config_, access, version, *registry, loop_);
  if (config_.visibility) serve_visibility(access, version);
  io_thread_ = start_thread("berth-io", loop_);
}

// Few clusters register the API, so a port that is taken must not stop the scheduling of the others.
void Manager::serve_visibility(const client::Access& access, std::string_view version) {
  try {
    visibility_.emplace(
        config_, access, version,
        visibility::Server::Source{loop_, [this] { return controllers_.read_cluster(); }, controllers_.context()});
  } catch (const std::runtime_error& error) {
    spdlog::warn("not serving the visibility API: {}. Set visibilityServer.bindPort", error.what());
  }
}

void Manager::stand_by() {
  loop_.post([this] {
    if (lists_ == Lists::NotBegun) start_informers();
  });
}

void Manager::lead_until(Instant end) {
  connection_.fence.open_until(end);
  loop_.post([this] {
    if (lists_at_election_) return;
    lists_at_election_ = lists_;
    callbacks_.elected();
    informers_.allow(Controllers::marking());
    if (lists_ == Lists::NotBegun) start_informers();
    if (lists_ == Lists::Synced) take_over();
  });
}

void Manager::note_leader_seen() {
  loop_.post([this] { events_.leave_to_leader(); });
}

void Manager::present(const client::KeyPair& pair) {
  if (metrics_) metrics_->present(pair);
  if (visibility_) visibility_->present(pair);
}

void Manager::retune(config::SchedulerOptions scheduler) {
  initial_backoff_ = scheduler.initial_backoff;
  max_backoff_ = scheduler.max_backoff;
  loop_.post([this, scheduler = std::move(scheduler)] { controllers_.retune([&] { config_.scheduler = scheduler; }); });
}

void Manager::start_informers() {
  lists_ = Lists::UnderWay;
  informers_.start([this] { synced(); });
}

void Manager::synced() {
  spdlog::info("synced with the API server");
  lists_ = Lists::Synced;
  controllers_.start();
  usage_.start();
  if (visibility_) visibility_->note_synced();
  callbacks_.synced(controllers_);
  check_watches();
  if (lists_at_election_) lists_at_election_ == Lists::NotBegun ? act() : take_over();
  // Gives back what the pages of the lists took.
  malloc_trim(0);
}

void Manager::check_watches() {
  next_watch_check_ = loop_.after(std::chrono::seconds{2}, [this] { check_watches(); });
  if (const std::string_view stale = informers_.stale_kind(); stale != stale_kind_)
    callbacks_.stale(stale_kind_ = stale);
}

void Manager::take_over() {
  informers_.catch_up([this] {
    spdlog::info("caught up with the API server, and taking over");
    controllers_.take_over();
    act();
    malloc_trim(0);
  });
}

void Manager::act() {
  if (ctx_.registry != nullptr && config_.leader_election) ctx_.registry->set_role(metrics::ReplicaRole::Leader);
  elected_.set();
  callbacks_.acting();
  scheduling_thread_ = start_thread("berth-scheduler", [this](const std::stop_token& stop) { schedule(stop); });
}

// After the tasks that are ready, so that one cycle sees the changes of them all.
void Manager::wake_scheduler() {
  if (wake_posted_.exchange(true)) return;
  loop_.post([this] {
    wake_posted_ = false;
    sleeper_.wake();
  });
}

void Manager::schedule(const std::stop_token& stop) {
  const auto pacing = [this] { return Pacing{initial_backoff_, max_backoff_}; };
  run_scheduling_loop([this] { return controllers_.cycle(); }, pacing, sleeper_, stop);
}

}  // namespace berth::controller
