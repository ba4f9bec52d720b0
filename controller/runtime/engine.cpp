#include "controller/runtime/engine.h"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include <utility>

#include "controller/metrics/notes.h"
#include "controller/runtime/threads.h"

namespace berth::controller {

Engine::Engine(config::Configuration configuration, const client::Access& access, std::string_view version,
               metrics::Instruments* instruments, Callbacks callbacks)
    : config_(std::move(configuration)),
      callbacks_(std::move(callbacks)),
      connection_(loop_, access, version, {config_.client_connection.qps, config_.client_connection.burst}, instruments,
                  [] { give_up("a write was due, but the Lease was not renewed in time"); }),
      events_(mandate_, connection_.recorder),
      informers_(loop_, connection_.api, report_undecodable_to(events_)),
      runtime_{.loop = loop_,
               .api = connection_.api,
               .informers = informers_,
               .events = events_,
               .config = config_,
               .wake_scheduler = [this] { wake_scheduler(); },
               .instruments = instruments,
               .mandate = &mandate_},
      controllers_(runtime_),
      initial_backoff_(config_.scheduler.initial_backoff),
      max_backoff_(config_.scheduler.max_backoff) {
  metrics::show_dropped_events(runtime_, [this] { return connection_.recorder.dropped(); });
  if (instruments != nullptr) metrics_.emplace(config_, access, version, *instruments, loop_);
  io_thread_ = start_thread("berth-io", loop_);
}

void Engine::stand_by() {
  loop_.post([this] {
    if (lists_ == Lists::NotBegun) start_informers();
  });
}

void Engine::lead_until(Instant end) {
  connection_.fence.open_until(end);
  loop_.post([this] {
    if (lists_at_election_) return;
    lists_at_election_ = lists_;
    callbacks_.elected();
    if (lists_ == Lists::NotBegun) start_informers();
    if (lists_ == Lists::Synced) take_over();
  });
}

void Engine::note_leader_seen() {
  loop_.post([this] { events_.leave_to_leader(); });
}

void Engine::present(const client::KeyPair& pair) {
  if (metrics_) metrics_->present(pair);
}

void Engine::retune(config::Scheduler scheduler) {
  initial_backoff_ = scheduler.initial_backoff;
  max_backoff_ = scheduler.max_backoff;
  loop_.post([this, scheduler = std::move(scheduler)] { controllers_.retune([&] { config_.scheduler = scheduler; }); });
}

void Engine::start_informers() {
  lists_ = Lists::UnderWay;
  informers_.start([this] { synced(); });
}

void Engine::synced() {
  spdlog::info("synced with the API server");
  lists_ = Lists::Synced;
  controllers_.start();
  callbacks_.synced(controllers_);
  if (lists_at_election_) lists_at_election_ == Lists::NotBegun ? act() : take_over();
  // Gives back what the pages of the lists took.
  malloc_trim(0);
}

void Engine::take_over() {
  informers_.catch_up([this] {
    spdlog::info("caught up with the API server, and taking over");
    controllers_.take_over();
    act();
    malloc_trim(0);
  });
}

void Engine::act() {
  if (runtime_.instruments != nullptr && config_.leader_election) runtime_.instruments->set_role(metrics::Role::Leader);
  mandate_.grant();
  callbacks_.acting();
  scheduling_thread_ = start_thread("berth-scheduler", [this](const std::stop_token& stop) { schedule(stop); });
}

// After the tasks that are ready, so that one cycle sees the changes of them all.
void Engine::wake_scheduler() {
  if (wake_posted_.exchange(true)) return;
  loop_.post([this] {
    wake_posted_ = false;
    sleeper_.wake();
  });
}

void Engine::schedule(const std::stop_token& stop) {
  const auto pacing = [this] { return Pacing{initial_backoff_, max_backoff_}; };
  run_scheduling_loop([this] { return controllers_.cycle(); }, pacing, sleeper_, stop);
}

}  // namespace berth::controller
