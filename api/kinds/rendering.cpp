#include "api/kinds/rendering.h"

#include <algorithm>

namespace berth::api {

nlohmann::json copy_of(Json object) { return object ? nlohmann::json::parse(object.dump()) : nlohmann::json::object(); }

void add_pod_set_info(nlohmann::json& pod, Json info) {
  const auto add_entries = [&](const char* parent, const char* map) {
    for (const Json entry : info[map].members()) pod[parent][map][std::string(entry.key())] = entry.text();
  };
  add_entries("metadata", "labels");
  add_entries("metadata", "annotations");
  add_entries("spec", "nodeSelector");
  for (const char* list : {"tolerations", "schedulingGates"}) {
    for (const Json item : info[list].items()) {
      nlohmann::json& all = pod["spec"][list];
      nlohmann::json added = copy_of(item);
      if (std::ranges::count(all, added) == 0) all.push_back(std::move(added));
    }
  }
}

}  // namespace berth::api
