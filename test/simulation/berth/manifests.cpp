#include "test/simulation/berth/manifests.h"

#include <fstream>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "base/yaml.h"

namespace berth::simulation {
namespace {

using nlohmann::json;

json to_json(const YamlNode& node) {
  using enum YamlNode::Kind;
  if (node.kind == Null) return nullptr;
  if (node.is_scalar()) return node.text;
  json value = node.kind == Map ? json::object() : json::array();
  for (const YamlNode& child : node.children)
    (node.kind == Map ? value[child.key] : value.emplace_back()) = to_json(child);
  return value;
}

std::vector<std::string> read_webhook_configurations() {
  std::ifstream file(BERTH_WEBHOOKS);
  if (!file) throw std::runtime_error("cannot read " BERTH_WEBHOOKS);
  std::vector<std::string> documents(1);
  for (std::string line; std::getline(file, line);)
    line == "---" ? documents.emplace_back() : documents.back() += line + "\n";

  std::vector<std::string> configurations;
  for (const std::string& document : documents) {
    const json object = to_json(parse_yaml(document));
    if (object.contains("webhooks")) configurations.push_back(object.dump());
  }
  return configurations;
}

}  // namespace

const std::vector<std::string>& shipped_webhook_configurations() {
  static const std::vector<std::string> configurations = read_webhook_configurations();
  return configurations;
}

}  // namespace berth::simulation
