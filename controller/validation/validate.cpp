#include "controller/validation/validate.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "api/keys.h"
#include "api/kueue/unsupported.h"
#include "api/labels.h"
#include "controller/validation/rules.h"

namespace berth::controller {
namespace {

constexpr std::size_t most_lines = 20;
constexpr std::size_t longest_gate = 63;

Verdict check_object(std::string_view kind, Json json) {
  Verdict verdict;
  const validation::Field object(json, verdict);
  if (kind == "ResourceFlavor") check_resource_flavor(object);
  if (kind == "ClusterQueue") check_cluster_queue(object);
  if (kind == "Cohort") check_cohort(object);
  if (kind == "LocalQueue") check_local_queue(object);
  if (kind == "Workload") check_workload(object);
  return verdict;
}

void check_update(const Review& review, Verdict& verdict) {
  if (!verdict.problems.empty()) {
    const std::vector<std::string> before = check_object(review.kind, review.old_object).problems;
    const std::set<std::string_view> inherited(before.begin(), before.end());
    std::erase_if(verdict.problems, [&](const std::string& problem) { return inherited.contains(problem); });
  }
  const validation::Field object(review.object, verdict);
  if (review.kind == "ClusterQueue") check_cluster_queue_update(object, review.old_object);
  if (review.kind == "Workload") check_workload_update(object, review.old_object);
}

// A value of the wrong type is reported by every rule that looks into it.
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

std::string_view gate_problem(const Review& review) {
  const std::vector<std::string_view> gates = split_gates(gate_list(review.object));
  const std::set<std::string_view> distinct(gates.begin(), gates.end());
  if (review.operation == Review::Operation::Update) {
    const std::vector<std::string_view> old_gates = split_gates(gate_list(review.old_object));
    const std::set<std::string_view> old(old_gates.begin(), old_gates.end());
    return std::ranges::includes(old, distinct) ? "" : "a gate can be added only when the object is created";
  }
  if (!std::ranges::all_of(gates, is_gate_name)) {
    return "must be names such as example.com/gate, of up to 63 characters each, separated by commas";
  }
  return distinct.size() == gates.size() ? "" : "must not name a gate twice";
}

}  // namespace

Verdict validate_queue_object(const Review& review) {
  if (review.operation == Review::Operation::Delete) return {};
  Verdict verdict = check_object(review.kind, review.object);
  if (review.operation == Review::Operation::Update) check_update(review, verdict);
  if (review.kind == "Workload") {
    for (std::string& problem : admission_gate_problems(review)) verdict.problems.push_back(std::move(problem));
  }
  // Warnings are for the spec's author, not for a controller that writes the status.
  if (!review.subresource.empty()) {
    verdict.warnings.clear();
  } else if (verdict.problems.empty()) {
    const std::vector<std::string> unsupported = api::unsupported_fields(review.kind, review.object);
    verdict.warnings.insert(verdict.warnings.begin(), unsupported.begin(), unsupported.end());
  }
  summarise(verdict.problems);
  summarise(verdict.warnings);
  return verdict;
}

std::vector<std::string> admission_gate_problems(const Review& review) {
  const std::string_view problem = gate_problem(review);
  if (problem.empty()) return {};
  return {fmt::format("metadata.annotations[{}]: {}", api::annotation::admission_gated_by.str(), problem)};
}

}  // namespace berth::controller
