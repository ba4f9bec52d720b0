#include "simulator/input/saved_at.h"

#include <algorithm>

namespace berth::simulator {

Time saved_at(std::span<const Object> objects) {
  Time latest{};
  // Kinds that Berth does not know may mean something else by these names.
  const auto note = [&](Json parent, std::string_view field) {
    if (!parent.is_object() || !parent[field].is_text()) return;
    latest = std::max(latest, parse_time(parent[field].text()).value_or(latest));
  };
  JsonParser parser;
  for (const Object& object : objects) {
    if (!object.is_stored) continue;
    const Json json = object.reading([&] { return parser.parse(object.manifest.json); });
    const Json status = json["status"];
    note(json["metadata"], "creationTimestamp");
    note(json["spec"], "renewTime");
    note(status, "startTime");
    if (!status.is_object() || !status["conditions"].is_list()) continue;
    for (const Json condition : status["conditions"].items()) {
      note(condition, "lastTransitionTime");
      note(condition, "lastHeartbeatTime");
    }
  }
  return latest;
}

}  // namespace berth::simulator
