#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <thread>

#include "client/connection.h"
#include "controller/daemon/controllers.h"
#include "controller/framework/recorder.h"
#include "controller/queues/usage_writer.h"
#include "controller/server/metrics_server.h"
#include "controller/visibility/server.h"

namespace berth::controller {

// The half of the daemon that watches the cluster and, once told to lead, decides and writes. It has the I/O thread and
// the scheduling thread. Its methods are safe on any thread, and those that hand over work do not wait for it.
class Manager {
 public:
  // Each callback runs on the I/O thread. Only `stale` runs more than once.
  struct Callbacks {
    // The webhooks have what they need.
    std::function<void(Controllers&)> synced;
    std::function<void()> elected;
    std::function<void()> acting;
    // Gets a kind whose watch has long been dead, and an empty name once there is none.
    std::function<void(std::string)> stale;
  };

  // With `registry`, the metrics are served too.
  Manager(config::Configuration configuration, const client::Access& access, std::string_view version,
          metrics::Registry* registry, Callbacks callbacks);

  // Nothing is listed before the first of these two, so that a replica which leads from the start lists only once.
  void stand_by();
  void lead_until(Instant end);

  void note_leader_seen();
  // The certificate for the metrics and the visibility API.
  void present(const client::KeyPair& pair);
  void retune(config::SchedulerOptions scheduler);
  // Once the fence is closed, no write leaves.
  client::Fence& fence() { return connection_.fence; }

 private:
  enum class Lists : std::uint8_t { NotBegun, UnderWay, Synced };

  void serve_visibility(const client::Access& access, std::string_view version);
  void start_informers();
  void synced();
  void check_watches();
  void take_over();
  void act();
  void wake_scheduler();
  void schedule(const std::stop_token& stop);

  config::Configuration config_;
  Callbacks callbacks_;
  client::AsioLoop loop_{client::AsioLoop::Pace::Gathering};
  client::Connection connection_;
  Recorder recorder_;
  Elected elected_;
  HeldEvents events_;
  informers::InformerSet informers_;
  WakeableSleeper sleeper_;
  std::atomic<bool> wake_posted_ = false;
  ControllerContext ctx_;
  Controllers controllers_;
  UsageWriter usage_;
  std::atomic<Duration> initial_backoff_;
  std::atomic<Duration> max_backoff_;
  Lists lists_ = Lists::NotBegun;
  // Empty until this replica is elected. Lists that began before that may lack the last leader's writes.
  std::optional<Lists> lists_at_election_;
  std::string stale_kind_;
  std::unique_ptr<client::Operation> next_watch_check_;
  std::optional<metrics::Server> metrics_;
  std::optional<visibility::Server> visibility_;
  // Last, so that they end first: I/O, which starts the other.
  std::jthread scheduling_thread_;
  std::jthread io_thread_;
};

}  // namespace berth::controller
