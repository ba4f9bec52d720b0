#include "config/reload.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "base/yaml.h"

namespace berth::config {
namespace {

using Settings = std::map<std::string, std::string>;

// One entry for each scalar and each empty map, which can switch a feature on, under a path such as `a.b[0].c`.
void flatten(const YamlNode& node, const std::string& path, Settings& settings) {
  if (node.is_scalar() || (node.kind == YamlNode::Kind::Map && node.children.empty())) {
    settings[path] = node.text;
  }
  for (std::size_t index = 0; const YamlNode& child : node.children) {
    flatten(child,
            node.kind == YamlNode::Kind::List ? fmt::format("{}[{}]", path, index++)
                                              : fmt::format("{}{}{}", path, path.empty() ? "" : ".", child.key),
            settings);
  }
}

bool needs_restart(std::string_view key) {
  if (key == "scheduler" || key.starts_with("scheduler.")) return false;
  return key != "apiVersion";
}

Settings settings_needing_restart(const Loaded& loaded) {
  Settings settings;
  flatten(parse_yaml(loaded.text), "", settings);
  std::erase_if(settings, [](const auto& setting) { return !needs_restart(setting.first); });
  settings["scheduler.name"] = loaded.configuration.scheduler.name.string();
  return settings;
}

SchedulerOptions scheduler_after_reload(const Loaded& running, const Loaded& next) {
  SchedulerOptions scheduler = next.configuration.scheduler;
  scheduler.name = running.configuration.scheduler.name;
  return scheduler;
}

}  // namespace

std::expected<Loaded, std::string> restore(const InForce& texts, std::string_view file_name) {
  auto started = load_text(texts.started, file_name);
  if (!started || texts.reloaded.empty()) return started;
  auto reloaded = load_text(texts.reloaded, file_name);
  if (!reloaded) return reloaded;
  started->configuration.scheduler = scheduler_after_reload(*started, *reloaded);
  return started;
}

std::vector<std::string> keys_needing_restart(const Loaded& running, const Loaded& next) {
  std::vector<std::pair<std::string, std::string>> differences;
  std::ranges::set_symmetric_difference(settings_needing_restart(running), settings_needing_restart(next),
                                        std::back_inserter(differences));
  std::set<std::string> keys;
  for (const auto& [path, value] : differences) keys.insert(path.substr(0, path.find('[')));
  return {keys.begin(), keys.end()};
}

FileFollower::FileFollower(std::string path, Loaded running, Contents judged)
    : path_(std::move(path)), running_(std::move(running)), judged_(std::move(judged)), last_seen_(judged_) {}

std::optional<std::expected<Reload, std::string>> FileFollower::poll() {
  // A pipe can be read only once.
  if (std::error_code ignored; std::filesystem::is_other(path_, ignored)) return std::nullopt;
  const Contents before = std::exchange(last_seen_, read_file(path_));
  if (last_seen_ != before || last_seen_ == judged_) return std::nullopt;
  judged_ = last_seen_;
  if (!judged_) return std::unexpected(judged_.error());
  auto next = load_text(*judged_, path_);
  if (!next) return std::unexpected(next.error());
  return Reload{scheduler_after_reload(running_, *next), keys_needing_restart(running_, *next), next->warnings,
                next->text};
}

}  // namespace berth::config
