#include "test/simulation/server/patches.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace berth::simulation {
namespace {

using nlohmann::json;

bool is_keyed(std::string_view list) {
  for (const char* keyed : {"admissionChecks", "conditions", "finalizers", "ownerReferences", "podSetAssignments",
                            "reclaimablePods", "resourceRequests", "schedulingGates", "webhooks"}) {
    if (list == keyed) return true;
  }
  return false;
}

const json& key_of(const json& item) {
  for (const char* field : {"uid", "type", "name"}) {
    if (item.contains(field)) return item[field];
  }
  return item;
}

auto find_same(auto& list, const json& item) {
  return std::find_if(list.begin(), list.end(), [&](const json& other) { return key_of(other) == key_of(item); });
}

void merge_items(json& list, const json& items) {
  if (list.is_null()) list = json::array();
  for (const json& item : items) {
    const auto same = find_same(list, item);
    if (item.contains("$patch")) {
      if (same != list.end()) list.erase(same);
    } else if (same == list.end()) {
      list.push_back(item);
    } else {
      merge_by_key(*same, item);
    }
  }
}

void withdraw(json& object, const json& intent, const json& earlier);

void withdraw_items(json& list, const json& intent, const json& earlier) {
  for (const json& item : earlier) {
    const auto stored = find_same(list, item);
    if (stored == list.end()) continue;
    if (const auto wanted = find_same(intent, item); wanted != intent.end()) {
      withdraw(*stored, *wanted, item);
    } else if (*stored == item) {
      list.erase(stored);
    }
  }
}

void withdraw(json& object, const json& intent, const json& earlier) {
  if (!object.is_object() || !earlier.is_object()) return;
  for (auto field = earlier.begin(); field != earlier.end(); ++field) {
    const auto stored = object.find(field.key());
    if (stored == object.end()) continue;
    const json none;
    const json& wanted = intent.contains(field.key()) ? intent[field.key()] : none;
    if (wanted.is_null() && *stored == *field) {
      object.erase(stored);
    } else if (is_keyed(field.key())) {
      withdraw_items(*stored, wanted, *field);
    } else {
      withdraw(*stored, wanted, *field);
    }
  }
}

}  // namespace

void merge_by_key(json& object, const json& patch) {
  constexpr std::string_view deletion = "$deleteFromPrimitiveList/";
  if (!patch.is_object()) {
    object = patch;
    return;
  }
  if (!object.is_object()) object = json::object();
  for (auto field = patch.begin(); field != patch.end(); ++field) {
    const std::string& name = field.key();
    if (name.starts_with(deletion)) {
      json& list = object[name.substr(deletion.size())];
      withdraw_items(list, json(), *field);
    } else if (field->is_null()) {
      object.erase(name);
    } else if (is_keyed(name)) {
      merge_items(object[name], *field);
    } else {
      merge_by_key(object[name], *field);
    }
  }
}

void apply_intent(json& object, const json& intent, const json& earlier) {
  withdraw(object, intent, earlier);
  merge_by_key(object, intent);
}

std::string with_merge_patch(std::string_view object, std::string_view patch) {
  json merged = json::parse(object);
  merged.merge_patch(json::parse(patch));
  return merged.dump();
}

std::string with_json_patch(std::string_view object, std::string_view patch) {
  return json::parse(object).patch(json::parse(patch)).dump();
}

}  // namespace berth::simulation
