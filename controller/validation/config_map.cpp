#include "controller/validation/config_map.h"

#include <fmt/core.h>

#include <optional>
#include <string_view>

#include "client/tls.h"
#include "config/load.h"

namespace berth::controller {
namespace {

constexpr std::string_view shipped_key = "config.yaml";

std::optional<std::string> file_in(Json config_map, std::string_view key) {
  if (const Json text = config_map["data"][key]) return text.string();
  if (const Json bytes = config_map["binaryData"][key]) return client::decode_base64(bytes.text());
  return std::nullopt;
}

}  // namespace

Verdict validate_config_map(const Review& review, const std::string& file_name, const Installation& installation) {
  if (review.operation == Review::Operation::Delete) {
    return {.warnings = {"Berth keeps its last good configuration until this ConfigMap is back"}};
  }
  const bool has_own_key = file_in(review.object, file_name) || file_in(review.old_object, file_name);
  const std::string_view key = has_own_key ? std::string_view(file_name) : shipped_key;
  const std::optional<std::string> text = file_in(review.object, key);
  const auto loaded = text ? config::load_text(*text, key)
                           : std::unexpected(fmt::format("data[{}]: is required: it holds the Configuration", key));
  if (!loaded) {
    const bool is_inherited = review.old_object && text == file_in(review.old_object, key);
    return is_inherited ? Verdict{.warnings = {loaded.error()}} : Verdict{.problems = {loaded.error()}};
  }
  Verdict verdict;
  for (const std::string& misfit : installation.misfits(loaded->configuration)) {
    verdict.warnings.push_back(fmt::format(
        "{}: {}. Change the manifests to match, or a replica that restarts keeps the last good configuration", key,
        misfit));
  }
  verdict.warnings.insert(verdict.warnings.end(), loaded->warnings.begin(), loaded->warnings.end());
  return verdict;
}

}  // namespace berth::controller
