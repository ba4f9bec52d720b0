#include "simulator/input/schema.h"

#include <fmt/core.h>
#include <fmt/ranges.h>
#include <regex.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>
#include <utility>

#include "api/kueue/queues.h"
#include "base/cel/program.h"
#include "simulator/embedded.h"
#include "simulator/input/reader.h"

namespace berth::simulator {
namespace {

using nlohmann::json;

// POSIX's, since std::regex recurses for each character.
class Pattern {
 public:
  explicit Pattern(const std::string& text) {
    if (regcomp(&compiled_, text.c_str(), REG_EXTENDED | REG_NOSUB) != 0) throw std::logic_error("cannot read " + text);
  }
  Pattern(const Pattern&) = delete;
  Pattern& operator=(const Pattern&) = delete;
  ~Pattern() { regfree(&compiled_); }

  bool matches(const std::string& text) const { return regexec(&compiled_, text.c_str(), 0, nullptr, 0) == 0; }

 private:
  regex_t compiled_{};
};

const std::string& text_of(const json& value) { return value.get_ref<const std::string&>(); }

// Null, which iterates as empty, when it is missing.
const json& part(const json& schema, std::string_view key) {
  static const json missing;
  const auto found = schema.find(key);
  return found == schema.end() ? missing : *found;
}

struct Schemas {
  Schemas() {
    for (const Manifest& manifest : read_text(embedded::crds, "manifests/definitions")) {
      const json spec = json::parse(manifest.json).at("spec");
      json& schema = by_kind[text_of(spec.at("names").at("kind"))] =
          spec.at("versions").at(0).at("schema").at("openAPIV3Schema");
      for (const char* unchecked : {"apiVersion", "kind", "metadata", "status"})
        schema["properties"][unchecked] = json::object();
      compile(schema);
    }
  }

  void compile(const json& schema) {
    if (const json& pattern = part(schema, "pattern"); pattern.is_string())
      patterns.try_emplace(text_of(pattern), text_of(pattern));
    for (const json& validation : part(schema, "x-kubernetes-validations")) {
      const std::string& text = text_of(validation.at("rule"));
      const auto program = cel::Program::compile(text);
      if (!program) throw std::logic_error(fmt::format("cannot read `{}`: {}", text, program.error()));
      rules.try_emplace(text, *program);
    }
    for (const json& child : schema) {
      if (child.is_object()) compile(child);
    }
  }

  std::map<std::string, json, std::less<>> by_kind;
  std::map<std::string, Pattern> patterns;
  std::map<std::string, cel::Program> rules;
};

const Schemas& schemas() {
  static const Schemas all;
  return all;
}

bool fits_pattern(const json& value, const json& schema) {
  const json& pattern = part(schema, "pattern");
  return pattern.is_null() || schemas().patterns.at(text_of(pattern)).matches(text_of(value));
}

// The result refers to `value`.
cel::Value cel_value(const json& value);

// Converts only the fields that a rule reads.
class ObjectAsMap final : public cel::Map {
 public:
  explicit ObjectAsMap(const json& object) : object_(object) {}

  std::optional<cel::Value> find(const cel::Value& key) const override {
    const auto* name = key.as<std::string>();
    if (name == nullptr || !object_.contains(*name)) return std::nullopt;
    return cel_value(object_[*name]);
  }

  cel::List keys() const override {
    cel::List names;
    for (const auto& field : object_.items()) names.emplace_back(field.key());
    return names;
  }

 private:
  const json& object_;
};

cel::Value cel_value(const json& value) {
  if (value.is_object()) return std::make_shared<ObjectAsMap>(value);
  if (value.is_string()) return text_of(value);
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_number_integer()) return value.get<std::int64_t>();
  if (value.is_number()) return value.get<double>();
  if (value.is_null()) return {};
  cel::List items;
  for (const json& item : value) items.push_back(cel_value(item));
  return items;
}

// A rule that cannot be worked out, as when it reads a missing field, is not broken.
bool breaks_rule(const json& self, const std::string& rule) {
  const std::array variables{cel::Variable{"self", cel_value(self)}};
  const auto result = schemas().rules.at(rule).evaluate(variables);
  return result && result->as<bool>() != nullptr && !*result->as<bool>();
}

class Check {
 public:
  Findings findings;

  void visit(json& value, const json& schema, const std::string& path) {
    const std::size_t before = findings.problems.size();
    const json& type = part(schema, "type");
    if (schema.contains("x-kubernetes-int-or-string")) {
      if (!value.is_number_integer() && !(value.is_string() && fits_pattern(value, schema)))
        refuse(path, fmt::format("{} must be a quantity, such as 8, 500m or 2Gi", value.dump()));
    } else if (type == "object") {
      value.is_object() ? visit_object(value, schema, path) : refuse(path, "must be an object");
    } else if (type == "array") {
      value.is_array() ? visit_list(value, schema, path) : refuse(path, "must be a list");
    } else if (type == "string") {
      value.is_string() ? check_text(value, schema, path) : refuse(path, "must be a string");
    } else if (type == "integer") {
      value.is_number_integer() ? check_number(value, schema, path) : refuse(path, "must be an integer");
    } else if (type == "boolean" && !value.is_boolean()) {
      refuse(path, "must be true or false");
    }
    if (findings.problems.size() == before) check_rules(value, schema, path);
  }

 private:
  void refuse(std::string_view path, std::string_view problem) {
    findings.problems.push_back(fmt::format("{}: {}", path.substr(path.starts_with('.') ? 1 : 0), problem));
  }

  void visit_object(json& object, const json& schema, const std::string& path) {
    const auto path_of = [&](const std::string& key) { return path.empty() ? key : path + "." + key; };
    const json& known = part(schema, "properties");
    for (const auto& [key, field] : known.items()) {
      if (field.contains("default")) object.emplace(key, field["default"]);
    }
    for (const auto& [key, value] : object.items()) {
      if (const json& field = known.contains(key) ? known[key] : part(schema, "additionalProperties");
          !field.is_null()) {
        visit(value, field, path_of(key));
      } else if (!schema.contains("x-kubernetes-preserve-unknown-fields")) {
        findings.unknown_fields.push_back(path_of(key) + ": is no known field");
      }
    }
    for (const json& key : part(schema, "required")) {
      if (!object.contains(text_of(key))) refuse(path_of(text_of(key)), "is required");
    }
  }

  void visit_list(json& list, const json& schema, const std::string& path) {
    if (const json& least = part(schema, "minItems"); !least.is_null() && list.size() < least)
      return refuse(path, fmt::format("must have at least {} item(s)", least.dump()));
    if (const json& most = part(schema, "maxItems"); !most.is_null() && list.size() > most)
      return refuse(path, fmt::format("must have at most {} items", most.dump()));
    const json& sort = part(schema, "x-kubernetes-list-type");
    std::set<json> seen;
    for (std::size_t i = 0; i < list.size(); ++i) {
      const std::string place = fmt::format("{}[{}]", path, i);
      visit(list[i], part(schema, "items"), place);
      json identity = sort == "set" ? list[i] : json();
      for (const json& key : part(schema, "x-kubernetes-list-map-keys"))
        identity.push_back(part(list[i], text_of(key)));
      if (!identity.is_null() && !seen.insert(identity).second) refuse(place, "repeats an earlier item");
    }
  }

  void check_text(const json& value, const json& schema, const std::string& path) {
    if (const json& choices = part(schema, "enum");
        !choices.is_null() && std::find(choices.begin(), choices.end(), value) == choices.end()) {
      return refuse(path, fmt::format("{} must be one of {}", value.dump(),
                                      fmt::join(choices.get<std::vector<std::string>>(), ", ")));
    }
    const json& longest = part(schema, "maxLength");
    if ((!longest.is_null() && text_of(value).size() > longest) || !fits_pattern(value, schema))
      findings.bad_names.push_back(fmt::format("{}: {} is no valid name", path, value.dump()));
  }

  void check_number(const json& value, const json& schema, const std::string& path) {
    if (const json& least = part(schema, "minimum"); !least.is_null() && value < least)
      refuse(path, "must be at least " + least.dump());
    if (const json& most = part(schema, "maximum"); !most.is_null() && value > most)
      refuse(path, "must be at most " + most.dump());
    if (part(schema, "format") == "int32" && !std::in_range<std::int32_t>(value.get<std::int64_t>()))
      refuse(path, "must fit in 32 bits");
  }

  void check_rules(const json& value, const json& schema, const std::string& path) {
    for (const json& rule : part(schema, "x-kubernetes-validations")) {
      const std::string& text = text_of(rule.at("rule"));
      if (text.contains("oldSelf") || text.contains("self.status") || !breaks_rule(value, text)) continue;
      refuse(path + rule.value("fieldPath", ""), rule.value("message", "breaks the rule " + text));
    }
  }
};

}  // namespace

Findings apply_schema(std::string_view kind, json& object) {
  const auto schema = schemas().by_kind.find(kind);
  Check check;
  if (schema != schemas().by_kind.end()) check.visit(object, schema->second, "");
  return std::move(check.findings);
}

void refuse_v1beta1(const Manifest& manifest) {
  if (manifest.api_version.str() != "kueue.x-k8s.io/v1beta1" || !schemas().by_kind.contains(manifest.kind.str()))
    return;
  // What to look for among the object's fields, written as `pointer=value`, and what to change if it is there.
  constexpr std::array<std::pair<std::string_view, std::string_view>, 9> changes{{
      {"/spec/cohort=", "spec.cohort to spec.cohortName"},
      {"/spec/admissionChecks/0=",
       "spec.admissionChecks: [NAME] to spec.admissionChecksStrategy: {admissionChecks: [{name: NAME}]}"},
      {R"(/whenCanBorrow="Borrow")", "whenCanBorrow: Borrow to MayStopSearch"},
      {R"(/whenCanPreempt="Preempt")", "whenCanPreempt: Preempt to MayStopSearch"},
      {R"(/spec/priorityClassSource="kueue)",
       "spec.priorityClassName and .priorityClassSource to spec.priorityClassRef: {group: kueue.x-k8s.io, kind: "
       "WorkloadPriorityClass, name: NAME}"},
      {R"(/spec/priorityClassSource="scheduling)",
       "spec.priorityClassName and .priorityClassSource to spec.priorityClassRef: {group: scheduling.k8s.io, kind: "
       "PriorityClass, name: NAME}"},
      {"/status/flavorUsage/", "status.flavorUsage to status.flavorsUsage"},
      {"/status/accumulatedPastExexcutionTimeSeconds=",
       "status.accumulatedPastExexcutionTimeSeconds to status.accumulatedPastExecutionTimeSeconds"},
      {"/topologyAssignment/domains/", "topologyAssignment.domains to .slices, by a new dump with `kubectl get`"},
  }};
  const json leaves = json::parse(manifest.json).flatten();
  std::string fields;
  for (const auto& [pointer, value] : leaves.items()) fields += fmt::format("{}={}\n", pointer, value.dump());
  std::string problem = fmt::format("apiVersion: v1beta1 is not supported. Change it to {}", api::kueue_version);
  for (const auto& [sign, change] : changes) {
    if (fields.contains(sign)) problem.append("; change ").append(change);
  }
  manifest.reject(problem);
}

}  // namespace berth::simulator
