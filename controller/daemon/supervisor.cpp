#include "controller/daemon/supervisor.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <stdexcept>
#include <utility>

#include "client/kubeconfig.h"

namespace berth::controller {
namespace {

// The pod's, or outside a cluster the default.
Name home_namespace(const client::Environment& environment) {
  try {
    if (!environment.service_host.empty())
      return environment.read_file(environment.service_account_folder + "/namespace");
  } catch (const client::AccessError& error) {
    spdlog::debug("{}", error.what());
  }
  return config::Configuration{}.own_namespace;
}

}  // namespace

Supervisor::Supervisor(Options options) : options_(std::move(options)) {
  if (!options_.config.empty()) {
    start_with_file();
    return;
  }
  access_ = client::find_access(options_.kubeconfig, client::Environment::of_process());
  configuration_ = config::defaults().configuration;
  start_daemon();
}

void Supervisor::start_with_file() {
  const client::Environment environment = client::Environment::of_process();
  const std::string& path = options_.config;
  // A kubeconfig may lead to another cluster than the pod's.
  const Name home = home_namespace(options_.kubeconfig.empty() ? environment : client::Environment{});
  source_.emplace(path, LastGood(home, path));
  contents_ = config::read_file(path);
  const auto loaded = contents_ ? config::load_text(*contents_, path) : std::unexpected(contents_.error());
  std::string problem = loaded ? "" : loaded.error();
  std::optional<config::InForce> last_good;
  try {
    access_ = client::find_access(options_.kubeconfig, environment);
    try {
      if (loaded) return start(*loaded, {.started = loaded->text});
    } catch (const std::runtime_error& error) {
      problem = error.what();
    }
    last_good = source_->last_good.fetch(access_, options_.version);
  } catch (const client::AccessError&) {
    if (problem.empty()) throw;
  }
  if (!last_good) throw std::runtime_error(problem);
  if (loaded) {
    const auto changed = config::keys_needing_restart(config::restore(*last_good, path).value(), *loaded);
    if (changed.empty()) throw std::runtime_error(problem);
    problem = fmt::format("{}: with the change to {}, Berth {}", path, fmt::join(changed, ", "), problem);
  }
  fall_back({problem, *last_good});
}

void Supervisor::start(config::Loaded loaded, config::InForce texts) {
  configuration_ = loaded.configuration;
  source_->texts = std::move(texts);
  start_daemon();
  for (const std::string& warning : loaded.warnings) spdlog::warn("{}", warning);
  follower_.emplace(options_.config, std::move(loaded), contents_);
}

// The old one must let go of the ports first.
void Supervisor::start_daemon() {
  daemon_.reset();
  daemon_ = std::make_unique<Daemon>(configuration_, source_, access_, options_.version);
}

void Supervisor::fall_back(const Fallback& fallback) {
  try {
    start(config::restore(fallback.last_good, options_.config).value(), fallback.last_good);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format("{} (and with the last good configuration: {})", fallback.why, error.what()));
  }
  daemon_->reload(std::unexpected(fallback.why));
}

void Supervisor::poll() {
  if (const std::optional<Fallback> fallback = daemon_->fallback()) fall_back(*fallback);
  if (auto outcome = follower_ ? follower_->poll() : std::nullopt) {
    if (*outcome) {
      configuration_.scheduler = (*outcome)->scheduler;
      source_->texts.reload((*outcome)->text);
    }
    daemon_->reload(std::move(*outcome));
  }
  if (daemon_->has_yielded()) start_daemon();
}

}  // namespace berth::controller
