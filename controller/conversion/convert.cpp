#include "controller/conversion/convert.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <utility>

#include "controller/writes/encode_topology.h"

namespace berth::controller {
namespace {

using nlohmann::json;

// Null if it is missing or null, or if `parent` is no object.
json* field(json* parent, std::string_view key) {
  if (parent == nullptr) return nullptr;
  const auto found = parent->find(key);
  return found == parent->end() || found->is_null() ? nullptr : &*found;
}

// Removes the field, and returns what it held.
json take(json* parent, std::string_view key) {
  if (parent == nullptr || !parent->contains(key)) return nullptr;
  json value = std::move(parent->at(key));
  parent->erase(key);
  return value;
}

void rename(json* parent, std::string_view from, std::string_view to) {
  if (json value = take(parent, from); !value.is_null()) (*parent)[to] = std::move(value);
}

bool holds(const json* value, std::string_view text) {
  return value != nullptr && value->is_string() && value->get_ref<const std::string&>() == text;
}

// Hands a value to code that reads typed objects, and names the field if it is refused.
template <typename Read>
auto read_field(std::string_view key, const json& value, Read read) {
  JsonParser parser;
  const json named = json::object({{key, value}});
  return read(parser.parse(named.dump(-1, ' ', false, json::error_handler_t::replace))[key]);
}

// ClusterQueue

void upgrade_admission_checks(json* spec) {
  json rules = json::array();
  for (const Name& name :
       read_field("admissionChecks", take(spec, "admissionChecks"), [](Json list) { return list.names(); })) {
    json rule{{"name", name.str()}};
    if (std::ranges::count(rules, rule) == 0) rules.push_back(std::move(rule));
  }
  // The plain list wins: applying it again adds it beside the strategy that it became the first time.
  if (!rules.empty()) (*spec)["admissionChecksStrategy"] = {{"admissionChecks", std::move(rules)}};

  // Only v1beta1 lets a strategy be empty.
  const json* listed = field(field(spec, "admissionChecksStrategy"), "admissionChecks");
  if (listed == nullptr || listed->empty()) take(spec, "admissionChecksStrategy");
}

void upgrade_cluster_queue(json& queue) {
  json* spec = field(&queue, "spec");
  if (spec == nullptr) return;
  rename(spec, "cohort", "cohortName");
  upgrade_admission_checks(spec);
  json* fungibility = field(spec, "flavorFungibility");
  if (json* policy = field(fungibility, "whenCanBorrow"); holds(policy, "Borrow")) *policy = "MayStopSearch";
  if (json* policy = field(fungibility, "whenCanPreempt"); holds(policy, "Preempt")) *policy = "MayStopSearch";
}

void downgrade_cluster_queue(json& queue) { rename(field(&queue, "spec"), "cohortName", "cohort"); }

// LocalQueue

void upgrade_local_queue(json& queue) { rename(field(&queue, "status"), "flavorUsage", "flavorsUsage"); }

void downgrade_local_queue(json& queue) { rename(field(&queue, "status"), "flavorsUsage", "flavorUsage"); }

// Workload

struct PriorityKind {
  std::string_view source;
  std::string_view group;
  std::string_view kind;
};

constexpr std::array priority_kinds{
    PriorityKind{"kueue.x-k8s.io/workloadpriorityclass", "kueue.x-k8s.io", "WorkloadPriorityClass"},
    PriorityKind{"scheduling.k8s.io/priorityclass", "scheduling.k8s.io", "PriorityClass"},
};

constexpr std::string_view past_time = "accumulatedPastExecutionTimeSeconds";
constexpr std::string_view misspelt_past_time = "accumulatedPastExexcutionTimeSeconds";

// A name without a source refers to nothing, and is dropped.
void upgrade_priority_class(json* spec) {
  const json source = take(spec, "priorityClassSource");
  const json name = take(spec, "priorityClassName");
  for (const PriorityKind& known : priority_kinds) {
    if (holds(&source, known.source) && !name.is_null())
      (*spec)["priorityClassRef"] = {{"group", known.group}, {"kind", known.kind}, {"name", name}};
  }
}

void downgrade_priority_class(json* spec) {
  json reference = take(spec, "priorityClassRef");
  if (const json* name = field(&reference, "name")) (*spec)["priorityClassName"] = *name;
  for (const PriorityKind& known : priority_kinds) {
    if (holds(field(&reference, "kind"), known.kind)) (*spec)["priorityClassSource"] = known.source;
  }
}

api::TopologyAssignment decode_domains(Json listed) {
  api::TopologyAssignment assignment{.levels = listed["levels"].names()};
  for (const Json domain : listed["domains"].items()) {
    std::vector<Name> values = domain["values"].names();
    if (values.size() != assignment.levels.size()) domain["values"].reject("must have one entry for each level");
    if (assignment.domains.empty() || assignment.domains.back().values != values)
      assignment.domains.push_back({.values = std::move(values)});
    const std::int64_t pods = std::int64_t{assignment.domains.back().pods} + domain["count"].int32();
    if (!std::in_range<std::int32_t>(pods)) domain["count"].reject("is too large");
    assignment.domains.back().pods = static_cast<std::int32_t>(pods);
  }
  return assignment;
}

void upgrade_topology(json& assignment) {
  if (field(&assignment, "levels") != nullptr && field(&assignment, "domains") != nullptr)
    assignment = api::encode_topology(read_field("topologyAssignment", assignment, decode_domains));
  take(&assignment, "domains");
}

void downgrade_topology(json& assignment) {
  if (field(&assignment, "slices") == nullptr) return;
  const auto decoded = read_field("topologyAssignment", assignment, api::TopologyAssignment::decode);
  json domains = json::array();
  for (const api::TopologyAssignment::Domain& domain : decoded.domains) {
    json values = json::array();
    for (const Name& value : domain.values) values.push_back(value.str());
    domains.push_back({{"values", std::move(values)}, {"count", domain.pods}});
  }
  assignment.erase("slices");
  assignment["domains"] = std::move(domains);
}

void convert_topologies(json* status, void (*convert)(json&)) {
  json* pod_sets = field(field(status, "admission"), "podSetAssignments");
  if (pod_sets == nullptr) return;
  for (json& pod_set : *pod_sets) {
    if (json* assignment = field(&pod_set, "topologyAssignment")) convert(*assignment);
  }
}

void upgrade_workload(json& workload) {
  upgrade_priority_class(field(&workload, "spec"));
  json* status = field(&workload, "status");
  rename(status, misspelt_past_time, past_time);
  convert_topologies(status, upgrade_topology);
}

void downgrade_workload(json& workload) {
  downgrade_priority_class(field(&workload, "spec"));
  json* status = field(&workload, "status");
  rename(status, past_time, misspelt_past_time);
  convert_topologies(status, downgrade_topology);
}

// MultiKueueCluster. Berth does not act on it, but Kueue leaves its CRD behind, and that needs a converter.

void upgrade_multi_kueue_cluster(json& cluster) {
  json* spec = field(&cluster, "spec");
  json kubeconfig = take(spec, "kubeConfig");
  if (json profile = take(spec, "clusterProfileRef"); !profile.is_null()) {
    (*spec)["clusterSource"]["clusterProfileRef"] = std::move(profile);
  }
  // v1beta1 requires a kubeConfig, so one without a location stands for none.
  if (const json* location = field(&kubeconfig, "location"); location != nullptr && !holds(location, ""))
    (*spec)["clusterSource"]["kubeConfig"] = std::move(kubeconfig);
}

void downgrade_multi_kueue_cluster(json& cluster) {
  json* spec = field(&cluster, "spec");
  json source = take(spec, "clusterSource");
  if (json* profile = field(&source, "clusterProfileRef")) {
    (*spec)["clusterProfileRef"] = std::move(*profile);
    (*spec)["kubeConfig"] = {{"location", ""}, {"locationType", "Secret"}};
  }
  if (json* kubeconfig = field(&source, "kubeConfig")) (*spec)["kubeConfig"] = std::move(*kubeconfig);
}

using Rewrite = void (*)(json&);

struct Conversion {
  std::string_view kind;
  Rewrite up;
  Rewrite down;
};

// The other kinds differ in apiVersion alone.
constexpr std::array conversions{

    Conversion{"ClusterQueue", upgrade_cluster_queue, downgrade_cluster_queue},
    Conversion{"LocalQueue", upgrade_local_queue, downgrade_local_queue},
    Conversion{"MultiKueueCluster", upgrade_multi_kueue_cluster, downgrade_multi_kueue_cluster},
    Conversion{"Workload", upgrade_workload, downgrade_workload},
};

json convert(json object, std::string_view from, std::string_view to, Rewrite Conversion::* step) {
  if (!holds(field(&object, "apiVersion"), from)) return object;
  object["apiVersion"] = to;
  for (const Conversion& conversion : conversions) {
    if (!holds(field(&object, "kind"), conversion.kind)) continue;
    try {
      (conversion.*step)(object);
    } catch (const json::type_error& error) {
      throw DecodeError(fmt::format("spec: is no {} of {}: {}", conversion.kind, from, error.what()));
    }
  }
  return object;
}

}  // namespace

json to_v1beta2(json object) { return convert(std::move(object), kueue_v1beta1, kueue_v1beta2, &Conversion::up); }

json to_v1beta1(json object) { return convert(std::move(object), kueue_v1beta2, kueue_v1beta1, &Conversion::down); }

bool is_spelt_alike(Json object) {
  if (object["kind"].text() != "Workload") return false;
  const Json spec = object["spec"];
  const Json status = object["status"];
  if (spec["priorityClassRef"] || spec["priorityClassName"] || spec["priorityClassSource"]) return false;
  for (const Json pod_set : status["admission"]["podSetAssignments"].items()) {
    if (pod_set["topologyAssignment"]) return false;
  }
  return !status[past_time] && !status[misspelt_past_time];
}

}  // namespace berth::controller
