#include "lifecycle/webhooks/queue_webhooks.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "api/keys.h"
#include "api/kueue/unsupported.h"
#include "api/labels.h"
#include "lifecycle/webhooks/rules.h"

namespace berth::lifecycle {
namespace {

constexpr std::size_t most_lines = 20;
constexpr std::size_t longest_gate = 63;

AdmissionResponse check_object(std::string_view kind, Json json) {
  AdmissionResponse response;
  const validation::Field object(json, response);
  if (kind == "ResourceFlavor") check_resource_flavor(object);
  if (kind == "ClusterQueue") check_cluster_queue(object);
  if (kind == "Cohort") check_cohort(object);
  if (kind == "LocalQueue") check_local_queue(object);
  if (kind == "Workload") check_workload(object);
  return response;
}

void check_update(const AdmissionRequest& request, AdmissionResponse& response) {
  if (!response.problems.empty()) {
    const std::vector<std::string> before = check_object(request.kind, request.old_object).problems;
    const std::set<std::string_view> inherited(before.begin(), before.end());
    std::erase_if(response.problems, [&](const std::string& problem) { return inherited.contains(problem); });
  }
  const validation::Field object(request.object, response);
  if (request.kind == "ClusterQueue") check_cluster_queue_update(object, request.old_object);
  if (request.kind == "Workload") check_workload_update(object, request.old_object);
}

// Drops repeated lines, since every rule that looks into a value of the wrong type reports it, and limits their number.
void summarise(std::vector<std::string>& lines) {
  std::set<std::string> seen;
  std::erase_if(lines, [&](const std::string& line) { return !seen.insert(line).second; });
  if (lines.size() <= most_lines) return;
  const std::size_t more = lines.size() - most_lines;
  lines.resize(most_lines);
  lines.push_back(fmt::format("and {} more", more));
}

std::string_view gate_list(Json object) {
  return object["metadata"]["annotations"][api::annotation::admission_gated_by.str()].text();
}

std::vector<std::string_view> split_gates(std::string_view list) {
  std::vector<std::string_view> gates;
  for (std::size_t start = 0; !list.empty() && start <= list.size();) {
    const std::size_t comma = std::min(list.find(',', start), list.size());
    std::string_view gate = list.substr(start, comma - start);
    while (gate.starts_with(' ')) gate.remove_prefix(1);
    while (gate.ends_with(' ')) gate.remove_suffix(1);
    gates.push_back(gate);
    start = comma + 1;
  }
  return gates;
}

// The syntax of a Job's `managedBy`: a domain, a slash and a URL path.
bool is_gate_name(std::string_view gate) {
  const std::size_t slash = gate.find('/');
  if (gate.size() > longest_gate || slash == std::string_view::npos || slash + 1 == gate.size()) return false;
  const auto is_path_letter = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("/-._~%!$&'()*+;=:").contains(letter);
  };
  return api::is_dns_subdomain(gate.substr(0, slash)) && std::ranges::all_of(gate.substr(slash + 1), is_path_letter);
}

std::string_view gate_problem(const AdmissionRequest& request) {
  const std::vector<std::string_view> gates = split_gates(gate_list(request.object));
  const std::set<std::string_view> distinct(gates.begin(), gates.end());
  if (request.operation == AdmissionRequest::Operation::Update) {
    const std::vector<std::string_view> old_gates = split_gates(gate_list(request.old_object));
    const std::set<std::string_view> old(old_gates.begin(), old_gates.end());
    return std::ranges::includes(old, distinct) ? "" : "a gate can be added only when the object is created";
  }
  if (!std::ranges::all_of(gates, is_gate_name)) {
    return "must be names such as example.com/gate, of up to 63 characters each, separated by commas";
  }
  return distinct.size() == gates.size() ? "" : "must not name a gate twice";
}

}  // namespace

AdmissionResponse validate_queue_object(const AdmissionRequest& request) {
  if (request.operation == AdmissionRequest::Operation::Delete) return {};
  AdmissionResponse response = check_object(request.kind, request.object);
  if (request.operation == AdmissionRequest::Operation::Update) check_update(request, response);
  if (request.kind == "Workload") {
    for (std::string& problem : admission_gate_problems(request)) response.problems.push_back(std::move(problem));
  }
  // Warnings are for the spec's author, not for a controller that writes the status.
  if (!request.subresource.empty()) {
    response.warnings.clear();
  } else if (response.problems.empty()) {
    const std::vector<std::string> unsupported = api::unsupported_fields(request.kind, request.object);
    response.warnings.insert(response.warnings.begin(), unsupported.begin(), unsupported.end());
  }
  summarise(response.problems);
  summarise(response.warnings);
  return response;
}

std::vector<std::string> admission_gate_problems(const AdmissionRequest& request) {
  const std::string_view problem = gate_problem(request);
  if (problem.empty()) return {};
  return {fmt::format("metadata.annotations[{}]: {}", api::annotation::admission_gated_by.str(), problem)};
}

AdmissionResponse protect_queue_object(const AdmissionRequest& request) {
  if (request.operation != AdmissionRequest::Operation::Create) return {};
  const std::vector<Name> finalizers = request.object["metadata"]["finalizers"].names();
  if (std::ranges::count(finalizers, api::in_use_finalizer) > 0) return {};
  const std::string_view name = api::in_use_finalizer.str();
  if (finalizers.empty()) {
    return {.patch = fmt::format(R"([{{"op":"add","path":"/metadata/finalizers","value":["{}"]}}])", name)};
  }
  return {.patch = fmt::format(R"([{{"op":"add","path":"/metadata/finalizers/-","value":"{}"}}])", name)};
}

}  // namespace berth::lifecycle
