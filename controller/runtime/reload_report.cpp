#include "controller/runtime/reload_report.h"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace berth::controller {

void report_reload(const std::expected<config::Reload, std::string>& outcome, const Name& own_namespace,
                   EventSink& events) {
  const auto say = [&](Event::Type type, std::string reason, std::string note) {
    spdlog::log(type == Event::Type::Warning ? spdlog::level::warn : spdlog::level::info, "{}", note);
    const api::ObjectRef config_map{{"v1", "ConfigMap", "configmaps"}, {own_namespace, "berth-config"}, {}};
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
