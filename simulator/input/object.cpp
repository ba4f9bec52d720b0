#include "simulator/input/object.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>
#include <unordered_set>

#include "api/core/node.h"
#include "api/keys.h"
#include "api/kinds/built_in.h"
#include "api/kueue/encode.h"
#include "api/kueue/reservation.h"
#include "api/kueue/workload.h"
#include "cache/quota/catalog.h"
#include "lifecycle/webhooks/queue_webhooks.h"
#include "simulator/input/schema.h"

namespace berth::simulator {
namespace {

using nlohmann::json;

bool has_namespace(std::string_view kind) {
  constexpr std::array<std::string_view, 21> of_the_cluster{"DeviceClass",
                                                            "DeviceTaintRule",
                                                            "ResourceSlice",
                                                            "AdmissionCheck",
                                                            "CSIDriver",
                                                            "CSINode",
                                                            "ClusterQueue",
                                                            "Cohort",
                                                            "Namespace",
                                                            "Node",
                                                            "PersistentVolume",
                                                            "PriorityClass",
                                                            "ResourceFlavor",
                                                            "RuntimeClass",
                                                            "StorageClass",
                                                            "Topology",
                                                            "VolumeAttachment",
                                                            "WorkloadPriorityClass",
                                                            "Reservation",
                                                            "ProvisioningRequestConfig",
                                                            "ClusterTrainingRuntime"};
  return std::ranges::count(of_the_cluster, kind) == 0;
}

Name made_up_uid(const Name& kind, const api::ObjectKey& key) {
  return fmt::format("{:016x}", mix_hash(kind.hash(), std::hash<api::ObjectKey>{}(key)));
}

// Serves `generateName`, with names that no object of the input has.
class NameGenerator {
 public:
  NameGenerator(const std::vector<Manifest>& manifests, const std::vector<Object>& earlier) {
    const auto may_ask = [](const Manifest& manifest) { return manifest.json.contains(R"("generateName")"); };
    if (std::ranges::none_of(manifests, may_ask)) return;
    for (const Object& object : earlier) taken_.insert(object.key.name);
    JsonParser parser;
    for (const Manifest& manifest : manifests) {
      const Json metadata = parser.parse(manifest.json)["metadata"];
      if (metadata.is_object() && metadata["name"].is_text()) taken_.insert(metadata["name"].name());
    }
  }

  Name next(const Name& prefix) {
    while (true) {
      Name name = fmt::format("{}{}", prefix.str(), ++counts_[prefix]);
      if (taken_.insert(name).second) return name;
    }
  }

 private:
  std::unordered_set<Name> taken_;
  std::map<Name, int> counts_;
};

// The key, the kind and its group.
using Identity = std::tuple<api::ObjectKey, Name, Name>;

Identity identity_of(const Object& object) {
  return {object.key, object.manifest.kind, api::group_of(object.manifest.api_version.str())};
}

Object identify_one(Manifest manifest, const Name& default_namespace, JsonParser& parser, NameGenerator& generated) {
  refuse_v1beta1(manifest);
  Object object{.manifest = std::move(manifest)};
  object.reading([&] {
    const Json written = parser.parse(object.manifest.json);
    api::ObjectMeta meta = api::decode_meta(written);
    const Name prefix = written["metadata"]["generateName"].name();
    if (meta.key.name.empty() && !prefix.empty()) meta.key.name = generated.next(prefix);
    if (meta.key.ns.empty()) meta.key.ns = default_namespace;
    object.key = {has_namespace(object.manifest.kind.str()) ? meta.key.ns : Name(), meta.key.name};
    object.is_stored = !meta.uid.empty();
    object.uid = object.is_stored ? meta.uid : made_up_uid(object.manifest.kind, object.key);
    object.controller = std::move(meta.controller);
  });
  return object;
}

// Null unless there is an object there. Whatever else is there is left for a decoder to report.
json* object_at(json& root, std::initializer_list<std::string_view> path) {
  json* value = &root;
  for (const std::string_view key : path) {
    const auto found = value->find(key);
    if (found == value->end()) return nullptr;
    value = &*found;
  }
  return value->is_object() ? value : nullptr;
}

// Gives the map `to` of `parent` the entries of its map `from` that it lacks.
void fill_from(json& parent, const char* to, const char* from) {
  const json* defaults = object_at(parent, {from});
  if (defaults == nullptr || !parent.emplace(to, json::object()).first->is_object()) return;
  for (const auto& [key, value] : defaults->items()) parent[to].emplace(key, value);
}

void for_each_in(json* parent, const char* list, void (*visit)(json&)) {
  if (parent == nullptr || !parent->contains(list) || !(*parent)[list].is_array()) return;
  for (json& item : (*parent)[list]) visit(item);
}

void default_pod(json& pod) {
  for (const char* list : {"containers", "initContainers"}) {
    for_each_in(object_at(pod, {"spec"}), list, [](json& container) {
      if (json* resources = object_at(container, {"resources"})) fill_from(*resources, "requests", "limits");
    });
  }
}

void default_job(json& job, const Name& name) {
  json* pod = object_at(job, {"spec", "template"});
  if (pod == nullptr) return;
  if (const json* labels = object_at(*pod, {"metadata", "labels"});
      labels != nullptr && job["metadata"]["labels"].empty())
    job["metadata"]["labels"] = *labels;
  pod->emplace("metadata", json::object());
  if (json* metadata = object_at(*pod, {"metadata"})) metadata->emplace("labels", json::object());
  if (json* labels = object_at(*pod, {"metadata", "labels"})) labels->emplace(api::label::job_name.str(), name.str());
}

// The label and the number of pods are the kubelet's.
void default_node(json& node, const Name& name) {
  constexpr int most_pods = 110;
  node["metadata"]["labels"].emplace(api::label::hostname.str(), name.str());
  if (json* status = object_at(node, {"status"}); status != nullptr && !status->contains("allocatable"))
    fill_from(*status, "allocatable", "capacity");
  if (json* room = object_at(node, {"status", "allocatable"})) room->emplace("pods", most_pods);
}

void default_limit_range(json& range) {
  for_each_in(object_at(range, {"spec"}), "limits", [](json& rule) {
    fill_from(rule, "default", "max");
    fill_from(rule, "defaultRequest", "default");
    fill_from(rule, "defaultRequest", "min");
  });
}

void apply_defaults(json& value, const Object& object) {
  const Manifest& manifest = object.manifest;
  if (manifest.is(api::Pod::kind)) default_pod(value);
  if (manifest.is(api::batch_job().kind())) default_job(value, object.key.name);
  if (manifest.is(api::Node::kind)) default_node(value, object.key.name);
  if (manifest.is(api::LimitRange::kind)) default_limit_range(value);
  if (manifest.is(api::Namespace::kind)) {
    for (const auto& [key, text] : cache::implied_labels(object.key.name))
      value["metadata"]["labels"][key.str()] = text.str();
  }
}

void note(Notes& notes, const Manifest& manifest, std::string_view remark, std::string_view consequence = {}) {
  if (!is_full(notes)) add_note(notes, manifest.locate(remark).append(consequence));
}

constexpr std::string_view refused_elsewhere = ". A cluster would refuse it";

// A cluster may have a newer CRD, with more fields.
void check_schema(json& value, const Object& object, Notes& notes) {
  const Findings findings = apply_schema(object.manifest.kind.str(), value);
  if (!findings.unknown_fields.empty() && !object.is_stored) object.manifest.reject(findings.unknown_fields.front());
  if (!findings.problems.empty()) object.manifest.reject(findings.problems.front());
  for (const std::string& field : findings.unknown_fields) note(notes, object.manifest, field, ", and is ignored");
  for (const std::string& name : findings.bad_names) note(notes, object.manifest, name, refused_elsewhere);
}

std::size_t values_in(const json& value) {
  std::size_t count = 1;
  if (!value.is_structured()) return count;
  for (const json& child : value) count += values_in(child);
  return count;
}

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

std::string_view leading_digits(std::string_view text) {
  return {text.begin(), std::ranges::find_if_not(text, is_digit)};
}

}  // namespace

bool in_natural_order(std::string_view left, std::string_view right) {
  while (!left.empty() && !right.empty()) {
    const bool numbers = is_digit(left.front()) && is_digit(right.front());
    const std::string_view one = numbers ? leading_digits(left) : left.substr(0, 1);
    const std::string_view other = numbers ? leading_digits(right) : right.substr(0, 1);
    if (one != other) return std::pair(one.size(), one) < std::pair(other.size(), other);
    left.remove_prefix(one.size());
    right.remove_prefix(other.size());
  }
  return left.size() < right.size();
}

bool comes_before(const Object& left, const Object& right) {
  if (left.key.name != right.key.name) return in_natural_order(left.key.name.str(), right.key.name.str());
  return std::tie(left.key.ns, left.manifest.kind, left.manifest.api_version) <
         std::tie(right.key.ns, right.manifest.kind, right.manifest.api_version);
}

std::vector<Object> identify(std::vector<Manifest> manifests, const Name& default_namespace, Notes& notes,
                             std::vector<Object> objects) {
  if (manifests.empty()) return objects;
  objects.reserve(objects.size() + manifests.size());
  JsonParser parser;
  NameGenerator generated(manifests, objects);
  std::map<Identity, std::size_t> positions;
  for (std::size_t index = 0; index < objects.size(); ++index) positions.emplace(identity_of(objects[index]), index);
  for (Manifest& manifest : manifests) {
    Object object = identify_one(std::move(manifest), default_namespace, parser, generated);
    const auto [known, is_new] = positions.try_emplace(identity_of(object), objects.size());
    if (is_new || object.key.name.empty()) {
      objects.push_back(std::move(object));
      continue;
    }
    Object& earlier = objects[known->second];
    // Dumps that are read as one history share many Workloads.
    if (!object.manifest.is(api::Workload::kind) || !object.is_stored || object.uid != earlier.uid)
      note(notes, object.manifest, fmt::format("replaces the one at {}", earlier.manifest.place()));
    // The UID is kept, so that owner references still lead to the object.
    if (!object.is_stored) object.uid = earlier.uid;
    earlier = std::move(object);
  }
  std::ranges::sort(objects, comes_before);
  return objects;
}

bool is_spent_pod(const Object& object, JsonParser& parser) {
  return object.manifest.is(api::Pod::kind) && object.reading([&] {
    const Json pod = parser.parse(object.manifest.json);
    const std::string_view phase = pod["status"]["phase"].text();
    return phase == "Succeeded" || phase == "Failed" || pod["metadata"]["deletionTimestamp"];
  });
}

std::string as_stored(const Object& object, Notes& notes) {
  const Manifest& manifest = object.manifest;
  if (object.key.name.empty()) manifest.reject("metadata.name: is required");
  json value = json::parse(manifest.json);
  value["apiVersion"] = manifest.api_version.str();
  value["kind"] = manifest.kind.str();
  value["metadata"]["name"] = object.key.name.str();
  value["metadata"]["namespace"] = object.key.ns.str();
  value["metadata"]["uid"] = object.uid.str();
  apply_defaults(value, object);
  const bool is_kueues = api::group_of(manifest.api_version.str()) == api::group_of(api::kueue_version);
  if (is_kueues || manifest.is(api::Reservation::kind)) check_schema(value, object, notes);
  std::string stored = api::to_body(value);
  if (!is_kueues) return stored;
  // A queue in a dump is there to be edited.
  if (!object.is_stored || manifest.kind.str() != api::Workload::kind.name)
    pass_webhook(lifecycle::validate_queue_object, stored, object, notes);
  return stored;
}

std::optional<Duration> duration_in(Json object, std::string_view key) {
  constexpr Duration longest = std::chrono::years{10};
  const Json text = object["metadata"]["annotations"][key];
  if (!text) return std::nullopt;
  const std::optional<Duration> duration = parse_duration(text.text());
  if (duration && *duration >= Duration{} && *duration <= longest) return duration;
  throw DecodeError(fmt::format(
      "metadata.annotations[{}]: {} must be a duration from 0 to ten years, such as 90s or 1h30m", key, text.dump()));
}

void rewrite(Object& object, const std::function<void(json&)>& change) {
  Manifest& manifest = object.manifest;
  json value = json::parse(manifest.json);
  try {
    change(value);
  } catch (const json::type_error&) {
    manifest.reject("has a field of the wrong type");
  }
  manifest.json = api::to_body(value);
  manifest.lines = std::vector(values_in(value), manifest.lines.front());
}

Object renamed(Object object, const Name& name) {
  object.key.name = name;
  object.uid = made_up_uid(object.manifest.kind, object.key);
  rewrite(object, [&](json& value) { value["metadata"]["name"] = name.str(); });
  return object;
}

std::string replica_of(const std::string& deployment, const Name& name) {
  const json parent = json::parse(deployment);
  json pod = parent.at("spec").at("template");
  const api::ObjectKey key{parent.at("metadata").at("namespace").get<std::string>(), name};
  pod["apiVersion"] = api::Pod::kind.api_version;
  pod["kind"] = api::Pod::kind.name;
  pod["metadata"]["name"] = name.str();
  pod["metadata"]["namespace"] = key.ns.str();
  pod["metadata"]["uid"] = made_up_uid("Replica", key).str();
  default_pod(pod);
  return api::to_body(pod);
}

std::string without_node(const std::string& pod) {
  json value = json::parse(pod);
  value.erase("status");
  if (json* spec = object_at(value, {"spec"})) spec->erase("nodeName");
  return api::to_body(value);
}

void pass_webhook(const lifecycle::Webhook& webhook, std::string& text, const Object& source, Notes& notes) {
  // The parser's buffers are worth keeping.
  thread_local JsonParser parser;
  const lifecycle::AdmissionResponse response = source.reading([&] {
    const Json object = parser.parse(text);
    return webhook({.kind = object["kind"].text(), .key = source.key, .object = object});
  });
  for (const std::string& problem : response.problems) {
    // As with the CRDs' patterns, a name that is merely not allowed leaves no doubt.
    if (!problem.contains("must be an object's name")) source.manifest.reject(problem);
    note(notes, source.manifest, problem, refused_elsewhere);
  }
  for (const std::string& warning : response.warnings) note(notes, source.manifest, warning);
  if (response.patch.empty()) return;
  try {
    json value = json::parse(text);
    value.patch_inplace(json::parse(response.patch));
    text = api::to_body(value);
  } catch (const json::exception&) {
    source.manifest.reject("spec: must be an object");
  }
}

}  // namespace berth::simulator
