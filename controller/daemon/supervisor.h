#pragma once

#include <expected>
#include <memory>
#include <optional>
#include <string>

#include "client/access.h"
#include "config/reload.h"
#include "controller/daemon/daemon.h"

namespace berth::controller {

// Keeps a Daemon running: with the Configuration file if that can be served with, and else with its last good contents.
class Supervisor {
 public:
  struct Options {
    // Paths, each empty when not given.
    std::string kubeconfig;
    std::string config;
    std::string version;
  };

  // Throws std::runtime_error, with one line, if neither will do.
  explicit Supervisor(Options options);

  // Passes on a change of the file, and replaces a Daemon that cannot go on. Throws as the constructor does.
  void poll();

 private:
  void start_with_file();
  void start(config::Loaded loaded, config::InForce texts);
  void start_daemon();
  void fall_back(const Fallback& fallback);

  Options options_;
  client::Access access_;
  // What the file held at the start.
  config::FileFollower::Contents contents_;
  config::Configuration configuration_;
  // The source and the follower are empty without a file.
  std::optional<ConfigSource> source_;
  std::optional<config::FileFollower> follower_;
  std::unique_ptr<Daemon> daemon_;
};

}  // namespace berth::controller
