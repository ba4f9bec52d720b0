#include "simulator/input/queue_annotation.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "api/kueue/encode.h"
#include "api/kueue/queues.h"
#include "api/kueue/unsupported.h"

namespace berth::simulator {
namespace {

constexpr std::string_view berths_domain = "berth.dev/";

// Empty if it has one.
std::string why_without_effect(const std::string& key, const std::string& value) {
  nlohmann::json queue;
  queue["metadata"]["annotations"][key] = value;
  JsonParser parser;
  const auto sentences = api::ineffective_annotations(api::ClusterQueue::kind.name, parser.parse(api::to_body(queue)));
  if (!sentences.empty()) return sentences.front().substr(sentences.front().rfind("has no effect"));
  return key.starts_with(berths_domain) ? "" : "has no effect; Berth reads only its own annotations on a ClusterQueue";
}

}  // namespace

QueueAnnotation QueueAnnotation::parse(std::string_view text) {
  const auto refuse = [&](std::string_view problem) {
    throw InputError(fmt::format("--annotate {}: {}", text, problem));
  };
  QueueAnnotation parsed;
  std::string_view key = text.substr(0, text.find('='));
  if (key.size() < text.size()) {
    parsed.value = text.substr(key.size() + 1);
  } else if (key.ends_with('-')) {
    key.remove_suffix(1);
  } else {
    key = {};
  }
  const std::size_t colon = key.find(':');
  if (colon != std::string_view::npos) {
    parsed.queue = key.substr(0, colon);
    key.remove_prefix(colon + 1);
  }
  if (key.empty() || colon == 0) refuse("must be [CLUSTERQUEUE:]KEY=VALUE, such as berth.dev/order=short-first");
  parsed.key = fmt::format("{}{}", key.contains('/') ? "" : berths_domain, key);
  if (const std::string why = parsed.value ? why_without_effect(parsed.key, *parsed.value) : ""; !why.empty())
    refuse(why);
  return parsed;
}

void QueueAnnotation::apply_to(std::span<Object> objects) const {
  bool has_queue = false;
  bool has_removed = false;
  for (Object& object : objects) {
    if (!object.manifest.is(api::ClusterQueue::kind) || !(queue.empty() || object.key.name == queue)) continue;
    has_queue = true;
    rewrite(object, [&](nlohmann::json& written) {
      nlohmann::json& annotations = *written["metadata"].emplace("annotations", nlohmann::json::object()).first;
      has_removed |= annotations.erase(key) > 0;
      if (value) annotations[key] = *value;
    });
  }
  const std::string_view gap = queue.empty() ? "" : " ";
  if (!has_queue) throw InputError(fmt::format("--annotate: the input has no ClusterQueue{}{}", gap, queue.str()));
  if (!value && !has_removed)
    throw InputError(fmt::format("--annotate: no ClusterQueue{}{} has the annotation {}", gap, queue.str(), key));
}

std::string QueueAnnotation::in_words() const {
  const std::string what = value ? fmt::format("{}={}", key, *value) : fmt::format("no {}", key);
  return queue.empty() ? what : fmt::format("{} on {}", what, queue.str());
}

}  // namespace berth::simulator
