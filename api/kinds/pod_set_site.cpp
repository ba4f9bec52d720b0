#include "api/kinds/pod_set_site.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

namespace berth::api {
namespace {

// An entry of a rule's list or map.
struct Entry {
  Json item;
  // The key, or the index.
  std::string key;
};

std::vector<Entry> entries_of(const PodSetRule& rule, Json job) {
  const Json all = rule.for_each.find({.object = job});
  std::vector<Entry> entries;
  if (all.is_list()) {
    for (const Json item : all.items()) entries.push_back({item, std::to_string(entries.size())});
    return entries;
  }
  if (all && !all.is_object()) throw DecodeError(fmt::format("{}: must be a list or a map", rule.for_each.string()));
  for (const Json member : all.members()) {
    if (member) entries.push_back({member, std::string(member.key())});
  }
  std::ranges::sort(entries, {}, [&](const Entry& entry) {
    return std::pair(std::ranges::find(rule.order, lower_case(entry.key), lower_case), entry.key);
  });
  return entries;
}

std::string escaped_for_pointer(std::string_view key) {
  std::string escaped;
  for (const char letter : key) escaped += letter == '~' ? "~0" : letter == '/' ? "~1" : std::string(1, letter);
  return escaped;
}

void add_site(std::vector<PodSetSite>& sites, const PodSetRule& rule, Json job, const Entry& entry) {
  PodSetSite site{.rule = &rule, .job = job, .item = entry.item, .name = rule.name};
  if (rule.for_each) {
    site.item_path = fmt::format("{}[{}]", rule.for_each.string(), entry.key);
    site.pointer = fmt::format("{}/{}", rule.for_each.pointer(), escaped_for_pointer(entry.key));
    if (!entry.item.is_object()) throw DecodeError(fmt::format("{}: must be an object", site.item_path));
  }
  if (rule.when && !holds(rule.when, site.scope())) return;
  if (site.name.empty()) site.name = lower_case(rule.name_from ? rule.name_from(site.scope()).value_or("") : entry.key);
  site.written = rule.pod_template.find(site.scope());
  site.path = rule.pod_template.string(site.scope());
  site.pointer += rule.pod_template.pointer();
  site.scheduler_name_pointer = site.pointer + "/spec/schedulerName";
  sites.push_back(std::move(site));
}

std::optional<std::int32_t> count_from(const Number& number, const PodSetSite& site) {
  const std::optional<std::int64_t> value = number(site.scope());
  if (value && (*value < 0 || !std::in_range<std::int32_t>(*value))) {
    throw DecodeError(
        fmt::format("{}: must come to between 0 and 2147483647 pods, not {}", number.describe(site.scope()), *value));
  }
  return value.transform([](std::int64_t count) { return static_cast<std::int32_t>(count); });
}

std::vector<PodSetSite> sites_in(const JobKind& kind, Json job) {
  std::vector<PodSetSite> sites;
  for (const PodSetRule& rule : kind.pod_sets) {
    if (!rule.for_each) {
      add_site(sites, rule, job, {});
      continue;
    }
    for (const Entry& entry : entries_of(rule, job)) add_site(sites, rule, job, entry);
  }
  return sites;
}

// nlohmann/json throws where the job has a value of the wrong type, which no schema has ruled out.
std::string rendering_of(const JobKind& kind, Json job, std::string_view runtime) {
  JsonParser parser;
  try {
    return kind.render(job, runtime.empty() ? Json() : parser.parse(runtime));
  } catch (const nlohmann::json::exception& error) {
    const std::string_view what = error.what();
    throw DecodeError(fmt::format("spec: {}", what.substr(what.find(' ') + 1)));
  }
}

Labels evaluate(const std::vector<MarkRule>& rules, const Scope& scope) {
  Labels values;
  for (const MarkRule& rule : rules) {
    if (rule.when && !holds(rule.when, scope)) continue;
    if (const std::optional<std::string_view> value = rule.value(scope)) values[rule.key] = *value;
  }
  return values;
}

}  // namespace

std::int32_t PodSetSite::count() const { return is_paused() ? 0 : count_from(rule->count, *this).value_or(1); }

std::string PodSetSite::completed_template() const { return rule->complete ? rule->complete(job, written) : ""; }

OperatorMarks PodSetSite::marks() const {
  Labels labels = rule->compute_labels == nullptr ? Labels{} : rule->compute_labels(scope());
  for (const auto& [key, value] : evaluate(rule->pod_labels, scope())) labels[key] = value;
  OperatorMarks marks;
  for (const auto& [key, value] : labels) {
    if (is_label_value(value.str()) && !written["metadata"]["labels"][key.str()]) marks.labels[key] = value;
  }
  for (const auto& [key, value] : evaluate(rule->pod_annotations, scope())) {
    if (!written["metadata"]["annotations"][key.str()]) marks.annotations[key] = value;
  }
  return marks;
}

Ranks PodSetSite::ranks() const {
  if (rule->compute_ranks != nullptr) return rule->compute_ranks(scope());
  return {rule->pod_index_label, rule->sub_group_index_label, count_from(rule->sub_group_count, *this)};
}

std::vector<PodSetSite> find_pod_sets(const JobKind& kind, Json job, Runtime runtime) {
  if (kind.render == nullptr) return sites_in(kind, job);
  if (kind.needs_runtime && !runtime) return {};
  const auto rendering = std::make_shared<JsonParser>();
  std::vector<PodSetSite> sites = sites_in(kind, rendering->parse(rendering_of(kind, job, runtime.value_or(""))));
  for (PodSetSite& site : sites) {
    const Json origin = site.item["origin"];
    site.path = origin["path"].text();
    site.pointer = origin["admission"].text();
    site.scheduler_name_pointer = origin["schedulerName"].text();
    site.rendering = rendering;
  }
  return sites;
}

}  // namespace berth::api
