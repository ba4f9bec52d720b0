#include "controller/daemon/config_keeper.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "api/core/pod.h"
#include "client/backoff.h"
#include "controller/framework/recorder.h"
#include "controller/server/ca_bundles.h"

namespace berth::controller {
namespace {

using namespace std::chrono_literals;
using client::Outcome;

constexpr Duration read_pause = 250ms;
constexpr client::Backoff store_backoff{.initial = 250ms, .max = 5min};
// A certificate takes two requests. Readiness takes the first lists, which in a large cluster are slow.
constexpr Duration certificate_limit = 15s;
constexpr Duration readiness_limit = 2min;

bool bears_on_certificate(const std::string& key) {
  return key == "namespace" || key == "webhook.certDir" || key.starts_with("internalCertManagement");
}

// A refusal is an answer too: Berth can run without any of the reads here.
bool is_answer(const client::Response& response) {
  return response.outcome() != Outcome::Unknown && response.status != client::status::unauthorized &&
         response.status != client::status::too_many_requests;
}

void decode(const client::Response& response, const std::function<void(Json)>& take) {
  if (response.outcome() != Outcome::Done) return;
  try {
    take(JsonParser().parse(response.body));
  } catch (const DecodeError& error) {
    spdlog::warn("cannot compare the configuration with the manifests: {}", error.what());
  }
}

}  // namespace

ConfigKeeper::ConfigKeeper(ControllerContext& ctx, std::optional<ConfigSource> source,
                           std::function<void(Fallback)> fall_back)
    : ctx_(ctx), source_(std::move(source)), fall_back_(std::move(fall_back)) {}

void ConfigKeeper::start(std::function<void()> proceed) {
  if (!source_) return proceed();
  proceed_ = std::move(proceed);
  const LastGood& last_good = source_->last_good;
  read(last_good.reading(), [this, &last_good](const auto& response) { stored_ = last_good.found_in(response); });
  read({.path = api::Pod::kind.path({last_good.config_map().ns, host_name()})},
       [this](const auto& response) { decode(response, [this](Json pod) { installation_.read_own_pod(pod); }); });
  read(CaBundles::listing_of_validating_configuration(), [this](const auto& response) {
    decode(response, [this](Json list) {
      for (const Json each : list["items"].items()) installation_.read_webhook_configuration(each);
    });
  });
}

void ConfigKeeper::read(const client::Request& request, const Take& take) {
  reading_.try_emplace(request.path);
  ctx_.api.send(request, [this, request, take](const client::Response& response) {
    if (!is_answer(response)) {
      reading_[request.path] = ctx_.loop.after(read_pause, [this, request, take] { read(request, take); });
      return;
    }
    take(response);
    reading_.erase(request.path);
    if (reading_.empty()) judge();
  });
}

void ConfigKeeper::judge() {
  const std::vector<std::string> misfits = installation_.misfits(ctx_.config);
  for (const std::string& misfit : misfits) spdlog::warn("{}: {}", source_->path, misfit);
  if (!stored_) return proceed_();
  const config::Loaded last_good = config::restore(*stored_, source_->path).value();
  // What the last good one had too is a set-up that Berth does not understand, and no fault.
  const std::vector<std::string> earlier = installation_.misfits(last_good.configuration);
  for (const std::string& misfit : misfits) {
    if (std::ranges::count(earlier, misfit) == 0) return fail(misfit);
  }
  // The manifests have moved on, so the last good one would not serve either.
  if (earlier.size() > misfits.size()) return proceed_();

  std::vector<std::string> changed =
      config::keys_needing_restart(last_good, config::restore(source_->texts, source_->path).value());
  const auto await_after_change = [&](auto& timer, Duration limit, std::string_view lack) {
    if (changed.empty()) return;
    await(timer, limit,
          fmt::format("with the change to {}, Berth {} after {}", fmt::join(changed, ", "), lack,
                      format_duration(limit)));
  };
  await_after_change(awaiting_readiness_, readiness_limit, "was not ready");
  std::erase_if(changed, std::not_fn(bears_on_certificate));
  await_after_change(awaiting_certificate_, certificate_limit, "had no certificate");
  proceed_();
}

// An API server that does not answer is no fault of the Configuration, and the wait then starts again.
void ConfigKeeper::await(std::unique_ptr<client::Operation>& timer, Duration limit, const std::string& why) {
  timer = ctx_.loop.after(limit, [this, &timer, limit, why] {
    ctx_.api.send(source_->last_good.reading(), [this, &timer, limit, why](const client::Response& response) {
      if (timer) is_answer(response) ? fail(why) : await(timer, limit, why);
    });
  });
}

void ConfigKeeper::fail(const std::string& why) {
  if (!std::exchange(has_failed_, true)) fall_back_({fmt::format("{}: {}", source_->path, why), stored_.value()});
}

void ConfigKeeper::note_ready() {
  is_ready_ = true;
  awaiting_certificate_.reset();
  awaiting_readiness_.reset();
  store();
}

void ConfigKeeper::note_reload(const std::string& text) {
  source_.value().texts.reload(text);
  store();
}

void ConfigKeeper::note_rejection() {
  if (!is_ready_) return;
  stored_.reset();
  store();
}

void ConfigKeeper::store() {
  if (!source_ || !is_ready_ || has_failed_ || is_storing_ || stored_ == source_->texts) return;
  is_storing_ = true;
  next_store_.reset();
  ctx_.api.send(source_->last_good.writing(source_->texts), [this, sent = source_->texts](const auto& response) {
    is_storing_ = false;
    if (response.outcome() == Outcome::Done) {
      stored_ = sent;
      failed_stores_ = 0;
      return store();
    }
    stored_.reset();
    if (failed_stores_++ == 0) {
      spdlog::warn("cannot store the last good configuration in the ConfigMap {}: {}",
                   source_->last_good.config_map().string(), response.describe());
    }
    next_store_ = ctx_.loop.after(store_backoff.after(failed_stores_), [this] { store(); });
  });
}

void report_reload(const std::expected<config::Reload, std::string>& outcome, const Name& own_namespace,
                   EventSink& events) {
  const auto say = [&](Event::Type type, std::string reason, std::string note) {
    spdlog::log(type == Event::Type::Warning ? spdlog::level::warn : spdlog::level::info, "{}", note);
    const api::ObjectRef config_map{api::config_maps, {own_namespace, "berth-config"}, {}};
    events.record({config_map, type, std::move(reason), "Reloading", std::move(note)});
  };
  if (!outcome) {
    return say(Event::Type::Warning, "ConfigRejected",
               fmt::format("{} (the last good configuration stays in force)", outcome.error()));
  }
  for (const std::string& warning : outcome->warnings) spdlog::warn("{}", warning);
  if (outcome->awaiting_restart.empty())
    return say(Event::Type::Normal, "ConfigReloaded", "The configuration is reloaded");
  const bool elects_otherwise = std::ranges::any_of(
      outcome->awaiting_restart, [](const std::string& key) { return key.starts_with("leaderElection"); });
  say(Event::Type::Warning, "ConfigNeedsRestart",
      fmt::format("The configuration is reloaded, but a change to {} needs a restart{}",
                  fmt::join(outcome->awaiting_restart, ", "),
                  elects_otherwise ? ". Stop every replica before you start one, or two may lead" : ""));
}

}  // namespace berth::controller
