#include "api/kueue/unsupported.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "api/core/autoscalers.h"
#include "api/core/pod_rules.h"
#include "api/keys.h"
#include "api/kueue/pod_parent.h"
#include "api/kueue/time_terms.h"
#include "api/kueue/topology.h"
#include "api/mark.h"
#include "base/text.h"

namespace berth::api {
namespace {

constexpr std::string_view own_prefix = "berth.dev/";
constexpr int deepest_template = 8;

// The kind of object that carries a set of annotations.
enum class Bearer : std::uint8_t { Flavor, ClusterQueue, Job, Workload, Pod, PodTemplate, Reservation, Other };

struct Site {
  // Empty for the object itself. Otherwise it ends in a dot.
  std::string path;
  // The object or the template.
  Json holder;
  Bearer bearer = Bearer::Other;

  Json annotation(std::string_view key) const { return holder["metadata"]["annotations"][key]; }
  bool has_queue_label() const { return static_cast<bool>(holder["metadata"]["labels"][label::queue_name.str()]); }
};

// An annotation that users write.
struct Rule {
  std::string_view key;
  std::vector<Bearer> bearers;
  // The same in words.
  std::string_view place;
  bool (*is_valid)(std::string_view value, Json holder);
  // Completes "must be".
  std::string_view expected;

  bool is_read_on(Bearer bearer) const { return std::ranges::count(bearers, bearer) > 0; }
};

bool is_switch(std::string_view value, Json /*holder*/) { return value == "true" || value == "false"; }

bool is_duration(std::string_view value, Json /*holder*/) { return parse_duration(value) >= Duration::zero(); }

bool is_time_span(std::string_view value, Json /*holder*/) { return parse_time_span(value).has_value(); }

bool is_least_size(std::string_view value, Json holder) {
  const Json elastic = holder["metadata"]["annotations"][annotation::elastic_job.str()];
  const bool can_shrink = !holder || (elastic.is_text() && elastic.text() == "true" &&
                                      (holder["kind"].text("Job") == "Job" || holder["kind"].text() == "Workload"));
  return parse_positive(value) && can_shrink;
}

bool is_order(std::string_view value, Json /*holder*/) { return value == short_first_order || value == usual_order; }

bool is_prefix(std::string_view /*value*/, Json pod) {
  const std::optional<PodRules> rules = decode_pod_rules(pod, /*bound=*/true);
  return rules && rules->prefix_problem.empty();
}

const std::vector<Rule>& rules() {
  using enum Bearer;
  constexpr std::string_view on_or_off = "true or false";
  constexpr std::string_view duration = "a duration of zero or more, such as 90s or 10m";
  constexpr std::string_view time_span = "a duration above zero, such as 90m or 2d";
  constexpr std::string_view job_or_queue = "a job itself, or a ClusterQueue";
  constexpr std::string_view submitted = "a job, a Workload or a pod itself";
  static const std::vector<Rule> all{
      {annotation::autoscaled.str(), {Flavor}, "a ResourceFlavor", is_switch, on_or_off},
      {annotation::backfill.str(), {ClusterQueue}, "a ClusterQueue", is_switch, on_or_off},
      {annotation::min_runtime.str(), {ClusterQueue}, "a ClusterQueue", is_duration, duration},
      {annotation::default_time_limit.str(), {ClusterQueue}, "a ClusterQueue", is_time_span, time_span},
      {annotation::max_time_limit.str(), {ClusterQueue}, "a ClusterQueue", is_time_span, time_span},
      {annotation::max_wait.str(), {ClusterQueue}, "a ClusterQueue", is_time_span, time_span},
      {annotation::order.str(), {ClusterQueue}, "a ClusterQueue", is_order, "short-first or fifo"},
      {annotation::opportunistic.str(), {Job, Workload, Pod, ClusterQueue}, job_or_queue, is_switch, on_or_off},
      {annotation::movable.str(), {Job, Workload, ClusterQueue}, job_or_queue, is_switch, on_or_off},
      {annotation::min_pods.str(),
       {Job, Workload},
       "an elastic Job itself",
       is_least_size,
       "a number above zero, on a batch/v1 Job that has the annotation kueue.x-k8s.io/elastic-job"},
      {annotation::extra_time.str(), {Workload}, "a Workload", is_time_span, time_span},
      {annotation::claim.str(), {Job, Pod}, "a job or a pod itself", is_switch, on_or_off},
      {annotation::prefix.str(), {Pod, PodTemplate}, "a pod or a pod template", is_prefix, "a short path, such as a/b"},
      {annotation::submit_at, {Job, Workload, Pod, Reservation}, submitted, is_duration, duration},
      {annotation::run_for, {Job, Workload, Pod}, submitted, is_duration, duration},
  };
  return all;
}

const Rule* rule_for(std::string_view key) {
  const auto found = std::ranges::find(rules(), key, &Rule::key);
  return found == rules().end() ? nullptr : &*found;
}

bool is_written_by_berth(std::string_view key) {
  return key == ungated_to_annotation.str() || key == annotation::first_claim.str() ||
         key == annotation::held_room.str() || key == annotation::active_deadline.str() ||
         key == annotation::run_times.str() || key == annotation::mark.str();
}

// Also `berth.io/` and `breth.dev/`. The webhook `warnings.berth.dev` selects objects by the same test.
bool resembles_own(std::string_view key) {
  return key.starts_with("berth") ||
         key.substr(std::min(key.find_first_not_of("berth"), key.size())).starts_with(".dev/");
}

Bearer bearer_of(std::string_view kind) {
  if (kind == "ResourceFlavor") return Bearer::Flavor;
  if (kind == "ClusterQueue") return Bearer::ClusterQueue;
  if (kind == "Workload") return Bearer::Workload;
  if (kind == "Pod") return Bearer::Pod;
  if (kind == "Reservation") return Bearer::Reservation;
  constexpr std::array<std::string_view, 6> others{"AdmissionCheck", "Cohort",   "CronJob",
                                                   "LocalQueue",     "Topology", "WorkloadPriorityClass"};
  return std::ranges::count(others, kind) > 0 ? Bearer::Other : Bearer::Job;
}

// Templates are told by their shape, so that no kind needs a description here. Nothing else of a CRD's object can be
// relied on to have the expected type.
void find_templates(Json value, const std::string& path, int depth, std::vector<Site>& sites) {
  const auto descend = [&](Json child, const auto& step) {
    if (child.is_object() || child.is_list()) find_templates(child, path + step(), depth + 1, sites);
  };
  if (depth > deepest_template) return;
  if (value.is_list()) {
    for (int index = -1; const Json item : value.items()) {
      ++index;
      descend(item, [&] { return fmt::format("[{}]", index); });
    }
  }
  if (!value.is_object()) return;
  const bool is_pod = value["spec"].is_object() && value["spec"]["containers"];
  if (value["metadata"].is_object()) {
    const Bearer otherwise = path == "spec.jobTemplate" ? Bearer::Job : Bearer::Other;
    sites.push_back({path + ".", value, is_pod ? Bearer::PodTemplate : otherwise});
  }
  if (is_pod) return;
  for (const Json member : value.members()) descend(member, [&] { return fmt::format(".{}", member.key()); });
}

std::vector<Site> sites_of(std::string_view kind, Json object) {
  const Bearer bearer = bearer_of(kind);
  std::vector<Site> sites{{"", object, bearer}};
  // The templates of a job's Workload are copies of the job's, which has been told.
  const bool has_own_templates = bearer == Bearer::Job || kind == "CronJob" ||
                                 (bearer == Bearer::Workload && object["metadata"]["ownerReferences"].size() == 0);
  if (has_own_templates) find_templates(object["spec"], "spec", 0, sites);
  return sites;
}

// Empty for a key that is some other program's.
std::string spelling_advice(std::string_view key, Bearer bearer) {
  // Of two names that are equally near, the one that would have an effect here comes first.
  std::vector<std::string_view> names;
  for (const Rule& rule : rules()) {
    names.insert(rule.is_read_on(bearer) ? names.begin() : names.end(), rule.key.substr(own_prefix.size()));
  }
  const std::size_t domain_end = key.contains('/') ? key.find('/') : key.find_last_of('.');
  const std::string_view written = key.substr(domain_end + 1);
  const NearestName nearest = nearest_name(written, names);
  // Under another domain, a short name that differs is more likely another word, as `owner` is beside `order`.
  const bool is_a_slip = written == nearest.name || (nearest.is_close && written.size() > 5);
  if (!is_a_slip && !key.starts_with(own_prefix)) return {};
  const Rule& meant = *rule_for(fmt::format("{}{}", own_prefix, nearest.name));
  const std::string place = meant.is_read_on(bearer) ? "" : fmt::format(", which goes on {}", meant.place);
  return nearest.is_close ? fmt::format("did you mean {}{}?", meant.key, place)
                          : fmt::format("Berth has no such annotation, and the nearest is {}{}", meant.key, place);
}

// Empty if the annotation has its effect.
std::string advice_on(Json annotation, const Site& site, const std::vector<Site>& sites) {
  const Rule* rule = rule_for(annotation.key());
  if (rule == nullptr) return spelling_advice(annotation.key(), site.bearer);
  // The pods of a Deployment are queued one by one, and no parent's pods can be started again elsewhere.
  const ParentType* parent = parent_type::of_kind(sites.front().holder["kind"].text());
  if (parent != nullptr && rule->key == annotation::movable.str())
    return "only a job that can be suspended can be moved";
  if (parent == &parent_type::deployment && rule->key == annotation::opportunistic.str()) {
    return sites.back().annotation(rule->key) && sites.size() > 1 ? "" : "it goes on a Deployment's pod template";
  }
  // Without a queue label above it, a template's pods may be queued one by one, and then each is judged as a pod.
  const bool stands_for_pods =
      site.bearer == Bearer::PodTemplate && rule->is_read_on(Bearer::Pod) && rule->is_valid == is_switch &&
      std::ranges::none_of(sites, [](const Site& each) {
        return each.bearer == Bearer::Workload || (each.bearer == Bearer::Job && each.has_queue_label());
      });
  if (rule->is_read_on(site.bearer) || stands_for_pods) {
    if (annotation.is_text() && rule->is_valid(annotation.text(), site.holder)) return {};
    return fmt::format("its value must be {}", rule->expected);
  }
  // Charts often put the same annotations on an object and on its templates.
  const bool is_also_in_place = std::ranges::any_of(sites, [&](const Site& other) {
    return rule->is_read_on(other.bearer) && other.annotation(rule->key).dump() == annotation.dump();
  });
  return is_also_in_place ? "" : fmt::format("it goes on {}", rule->place);
}

Json::Children<true> entries_of(const Site& site, std::string_view map) {
  const Json entries = site.holder["metadata"][map];
  return (entries.is_object() ? entries : Json()).members();
}

}  // namespace

std::vector<std::string> ineffective_annotations(std::string_view kind, Json object) {
  std::vector<std::string> sentences;
  const std::vector<Site> sites = sites_of(kind, object);
  for (const Site& site : sites) {
    const auto note = [&](std::string_view map, Json entry, std::string_view advice) {
      if (advice.empty()) return;
      sentences.push_back(fmt::format("{}metadata.{}[{}]: has no effect; {}", site.path, map, entry.key(), advice));
    };
    for (const Json each : entries_of(site, "annotations")) {
      if (resembles_own(each.key()) && !is_written_by_berth(each.key())) {
        note("annotations", each, advice_on(each, site, sites));
      }
    }
    for (const Json each : entries_of(site, "labels")) {
      if (rule_for(each.key()) != nullptr && !site.annotation(each.key())) {
        note("labels", each, "it must be an annotation, not a label");
      }
    }
  }
  return sentences;
}

std::optional<std::string_view> expected_of(std::string_view kind, std::string_view key, std::string_view value) {
  const Rule* rule = rule_for(key);
  const bool is_for_simulate = key == annotation::submit_at || key == annotation::run_for;
  if (rule == nullptr || is_for_simulate || !rule->is_read_on(bearer_of(kind)) || rule->is_valid(value, {}))
    return std::nullopt;
  return rule->expected;
}

std::vector<std::string> unsupported_fields(std::string_view kind, Json object) {
  std::vector<std::string> sentences = ineffective_annotations(kind, object);
  const auto note = [&](std::string_view field, std::string_view instead) {
    sentences.push_back(fmt::format("{} is not supported: {}", field, instead));
  };
  if (kind == "Workload") {
    if (object["spec"]["preemptionGates"].size() > 0) note("spec.preemptionGates", "they have no effect");
  } else if (kind == "ClusterQueue") {
    if (object["spec"]["concurrentAdmissionPolicy"]) note("spec.concurrentAdmissionPolicy", "it has no effect");
    const Json annotations = object["metadata"]["annotations"];
    const bool is_strict =
        object["spec"]["queueingStrategy"].text() == "StrictFIFO" || QueueTerms::decode(annotations).short_first;
    if (annotations[annotation::backfill.str()].text() == "true" && !is_strict) {
      note(fmt::format("annotation {} on a BestEffortFIFO queue", annotation::backfill.str()),
           "anything that fits passes a blocked head there; set queueingStrategy to StrictFIFO");
    }
  } else if (kind == "AdmissionCheck") {
    const std::string_view controller = object["spec"]["controllerName"].text();
    if (controller == "kueue.x-k8s.io/multikueue") {
      note(fmt::format("spec.controllerName {}", controller),
           "Berth lacks this controller, so the check stays inactive unless another program answers it");
    }
  }
  return sentences;
}

}  // namespace berth::api
