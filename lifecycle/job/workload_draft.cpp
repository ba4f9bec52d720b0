#include "lifecycle/job/workload_draft.h"

#include <nlohmann/json.hpp>
#include <set>

#include "api/keys.h"
#include "api/kinds/pod_set_site.h"
#include "api/kinds/refinements.h"
#include "api/kueue/encode.h"
#include "api/kueue/provisioning.h"
#include "api/kueue/topology.h"
#include "api/kueue/unsupported.h"
#include "lifecycle/job/job_patch.h"

namespace berth::lifecycle {
namespace {

using api::Workload;
using nlohmann::json;

const json::json_pointer labels_at("/metadata/labels");
const json::json_pointer annotations_at("/metadata/annotations");

// Kueue's Workload schema refuses two environment variables of one name. As in a pod, the last one wins.
void drop_repeated_variables(json& container) {
  const auto env = container.find("env");
  if (env == container.end() || !env->is_array()) return;
  std::set<json> seen;
  for (std::size_t i = env->size(); i-- > 0;) {
    if (env->at(i).contains("name") && !seen.insert(env->at(i)["name"]).second) env->erase(i);
  }
}

json template_of(const PodSetDraft& draft) {
  json pod = json::parse(draft.pod_template);
  if (pod.contains(labels_at) && pod[labels_at].is_object()) {
    for (const std::string_view key : draft.dropped_labels) pod[labels_at].erase(key);
  }
  for (const auto& [key, value] : draft.marks.labels) pod["metadata"]["labels"][key.string()] = value;
  for (const auto& [key, value] : draft.marks.annotations) pod["metadata"]["annotations"][key.string()] = value;
  for (const char* list : {"initContainers", "containers"}) {
    if (!pod["spec"].contains(list)) continue;
    for (json& container : pod["spec"][list]) drop_repeated_variables(container);
  }
  return pod;
}

void annotate_with(api::Labels& annotations, const api::JobTerms& terms) {
  for (const auto& [key, value] : terms.annotations()) {
    if (!value.empty()) annotations[key] = value;
  }
}

void mark_as_slice(WorkloadDraft& draft, const Name& first) {
  draft.annotations[api::annotation::elastic_job] = "true";
  draft.annotations[api::annotation::slice_name] = first;
}

json as_text(const std::string& text) { return text; }
// A malformed value goes in as text, and the API server's refusal names the field.
json as_boolean(const std::string& text) {
  const std::optional<bool> value = api::parse_boolean(text);
  return value ? json(*value) : json(text);
}
json as_number(const std::string& text) {
  const std::optional<std::int32_t> value = api::parse_positive(text);
  return value ? json(*value) : json(text);
}
json as_json(const std::string& text) { return json::accept(text) ? json::parse(text) : json(text); }

json topology_request_of(const json& pod, const api::Ranks& ranks) {
  struct Key {
    std::string_view annotation;
    const char* field;
    json (*convert)(const std::string&);
  };
  static constexpr std::array keys{
      Key{api::topology_key::required, "required", as_text},
      Key{api::topology_key::preferred, "preferred", as_text},
      Key{api::topology_key::unconstrained, "unconstrained", as_boolean},
      Key{api::topology_key::group, "podSetGroupName", as_text},
      Key{api::topology_key::slice_level, "podSetSliceRequiredTopology", as_text},
      Key{api::topology_key::slice_size, "podSetSliceSize", as_number},
      Key{api::topology_key::slice_layers, "podsetSliceRequiredTopologyConstraints", as_json},
  };
  json request;
  if (!ranks.pod_index_label.empty()) request["podIndexLabel"] = ranks.pod_index_label;
  if (!ranks.sub_group_index_label.empty()) request["subGroupIndexLabel"] = ranks.sub_group_index_label;
  if (ranks.sub_group_count) request["subGroupCount"] = *ranks.sub_group_count;
  if (!pod.contains(annotations_at)) return request;
  const json& annotations = pod[annotations_at];
  for (const Key& key : keys) {
    const auto value = annotations.find(key.annotation);
    if (value != annotations.end() && value->is_string()) request[key.field] = key.convert(value->get<std::string>());
  }
  return request;
}

}  // namespace

json encode_pod_sets(std::span<const PodSetDraft> pod_sets) {
  json encoded = json::array();
  for (const PodSetDraft& draft : pod_sets) {
    json pod_set{{"name", draft.name}, {"count", draft.count}, {"template", template_of(draft)}};
    if (draft.min_count) pod_set["minCount"] = *draft.min_count;
    json request = topology_request_of(pod_set["template"], draft.ranks);
    if (!request.is_null()) pod_set["topologyRequest"] = std::move(request);
    encoded.push_back(std::move(pod_set));
  }
  return encoded;
}

json encode_workload(const WorkloadDraft& draft, const config::Configuration& config) {
  const api::Labels& labels = draft.job.labels;
  json metadata = owned_by({draft.job_kind, draft.job.key, draft.job.uid});
  metadata["name"] = draft.name;
  metadata["namespace"] = draft.job.key.ns;
  metadata["annotations"] = draft.annotations;
  for (const Name& key : config.label_keys_to_copy) {
    if (const Name* value = labels.find(key)) metadata["labels"].emplace(key.str(), *value);
  }

  json spec{{"podSets", encode_pod_sets(draft.pod_sets)}, {"priority", draft.priority.value}};
  if (const Name queue = labels.get(api::label::queue_name); !queue.empty()) spec["queueName"] = queue;
  if (draft.priority.source) spec["priorityClassRef"] = *draft.priority.source;
  if (const auto limit = api::parse_positive(labels.get(api::label::max_exec_time).str())) {
    spec["maximumExecutionTimeSeconds"] = *limit;
  }
  return {{"apiVersion", Workload::kind.api_version},
          {"kind", Workload::kind.name},
          {"metadata", std::move(metadata)},
          {"spec", std::move(spec)}};
}

json owned_by(const api::ObjectRef& job) {
  return {{"ownerReferences", json::array({api::owner_reference(job, true)})},
          {"finalizers", json::array({api::in_use_finalizer})},
          {"labels", {{api::label::job_uid.str(), job.uid}}}};
}

api::Labels annotations_passed_on(Json job) {
  api::Labels found;
  for (const Json note : job["metadata"]["annotations"].members()) {
    if (note.key().starts_with(api::provisioning_parameter_prefix)) found[note.key()] = note.name();
  }
  annotate_with(found, api::JobTerms::of_job(job["metadata"]["annotations"]));
  return found;
}

JobSource JobSource::of(const api::Job& job, Json json, const config::Features& features) {
  JobSource source{.resource_version = job.meta.resource_version, .annotations = annotations_passed_on(json)};
  annotate_with(source.annotations, job.terms);
  if (!job.gated_by.empty()) source.annotations[api::annotation::admission_gated_by] = job.gated_by;
  if (job.pod_sets.empty() || !job.problem.empty()) return source;
  source.unsupported = unsupported_requests(*job.kind, json);
  for (const api::PodSetSite& site : api::find_pod_sets(*job.kind, json, job.runtime())) {
    const api::JobPodSet& pods = job.pod_sets[source.pod_sets.size()];
    PodSetDraft draft{.name = pods.name,
                      .count = pods.count,
                      .min_count = min_count_of(pods, features),
                      .pod_template = site.completed_template(),
                      .marks = pods.marks,
                      .ranks = site.ranks()};
    if (draft.pod_template.empty()) draft.pod_template = site.written.dump();
    if (job.stops_in_steps) draft.dropped_labels = api::job_identity_labels;
    source.pod_sets.push_back(std::move(draft));
  }
  return source;
}

std::vector<std::string> unsupported_requests(const api::JobKind& kind, Json job) {
  std::vector<std::string> sentences = api::remarks_on(kind.warnings, job);
  for (std::string& sentence : api::ineffective_annotations(kind.name.str(), job))
    sentences.push_back(std::move(sentence));
  return sentences;
}

json build_workload(const api::Job& job, const JobSource& source, const Priority& priority,
                    const config::Configuration& config) {
  WorkloadDraft draft{workload_name_of(job), job.kind->kind(), job.meta, source.pod_sets, priority, source.annotations};
  if (job.is_elastic) mark_as_slice(draft, draft.name);
  return encode_workload(draft, config);
}

json build_slice(const api::Job& job, const JobSource& source, const Workload& predecessor,
                 std::span<const std::int32_t> counts, const config::Configuration& config) {
  WorkloadDraft draft{slice_name_after(predecessor, job),
                      job.kind->kind(),
                      job.meta,
                      source.pod_sets,
                      {predecessor.priority_class, predecessor.priority},
                      source.annotations};
  mark_as_slice(draft, predecessor.gang().name);
  draft.annotations[api::annotation::slice_replacement_for] = predecessor.meta.key.string();
  if (predecessor.extra_time > Duration{})
    draft.annotations[api::annotation::extra_time] = format_duration(predecessor.extra_time);
  for (std::size_t i = 0; i < draft.pod_sets.size(); ++i) {
    json pod = json::parse(draft.pod_sets[i].pod_template);
    pod.merge_patch(pod_set_info_patch(job.pod_sets[i].pod_template.info, predecessor.pod_sets[i].pod_template->info));
    draft.pod_sets[i].pod_template = pod.dump();
    draft.pod_sets[i].count = counts[i];
  }
  return encode_workload(draft, config);
}

}  // namespace berth::lifecycle
