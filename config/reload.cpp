#include "config/reload.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <map>
#include <set>
#include <utility>

#include "config/document.h"

namespace berth::config {
namespace {

using Settings = std::map<std::string, std::string>;

// One entry for each scalar and each empty map, which can switch a feature on, under a path such as `a.b[0].c`.
void flatten(const Node& node, const std::string& path, Settings& settings) {
  if (node.kind == Node::Kind::Scalar || (node.kind == Node::Kind::Map && node.children.empty())) {
    settings[path] = node.text;
  }
  for (std::size_t index = 0; const Node& child : node.children) {
    flatten(child,
            node.kind == Node::Kind::List ? fmt::format("{}[{}]", path, index++)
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
  flatten(parse_document(loaded.text), "", settings);
  std::erase_if(settings, [](const auto& setting) { return !needs_restart(setting.first); });
  settings["scheduler.name"] = loaded.configuration.scheduler.name.string();
  return settings;
}

}  // namespace

FileFollower::FileFollower(std::string path, Loaded running)
    : path_(std::move(path)), running_(std::move(running)), judged_(running_.text), last_seen_(judged_) {}

std::optional<std::expected<Reload, std::string>> FileFollower::poll() {
  // A pipe can be read only once.
  if (std::error_code ignored; std::filesystem::is_other(path_, ignored)) return std::nullopt;
  const Contents before = std::exchange(last_seen_, read_file(path_));
  if (last_seen_ != before || last_seen_ == judged_) return std::nullopt;
  judged_ = last_seen_;
  if (!judged_) return std::unexpected(judged_.error());
  auto next = load_text(*judged_, path_);
  if (!next) return std::unexpected(next.error());
  return compare(std::move(*next));
}

Reload FileFollower::compare(Loaded next) const {
  std::vector<std::pair<std::string, std::string>> differences;
  std::ranges::set_symmetric_difference(settings_needing_restart(running_), settings_needing_restart(next),
                                        std::back_inserter(differences));
  // A list is named as a whole.
  std::set<std::string> keys;
  for (const auto& [path, value] : differences) keys.insert(path.substr(0, path.find('[')));
  next.configuration.scheduler.name = running_.configuration.scheduler.name;
  return {next.configuration.scheduler, {keys.begin(), keys.end()}, std::move(next.warnings)};
}

}  // namespace berth::config
