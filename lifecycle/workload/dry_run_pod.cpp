#include "lifecycle/workload/dry_run_pod.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "api/keys.h"
#include "api/kueue/encode.h"
#include "cache/quota/workload_info.h"
#include "scheduler/gangs/planned_pods.h"

namespace berth::lifecycle {
namespace {

constexpr std::size_t most_flavors_tried = 8;

Name cluster_queue_behind(const api::Workload& workload, const cache::QueueCatalog& catalog) {
  const api::LocalQueue* local = catalog.local_queues.find(cache::local_queue_of(workload));
  return local != nullptr ? local->spec.cluster_queue : Name();
}

// Berth's own webhooks and those of JobSet and LeaderWorkerSet act on these keys, and would miss the pod's fellows.
void drop_keys_of_a_real_pod(api::PodSetInfo& info) {
  for (const Name& key : {api::label::managed, api::label::lws_name}) info.labels.erase(key);
  for (const Name& key : {api::annotation::suspending_parent, api::annotation::job_set_exclusive})
    info.annotations.erase(key);
}

bool has_rule_with(const Name& value, Json pod) {
  const std::string rules = pod["spec"]["affinity"].dump() + pod["spec"]["topologySpreadConstraints"].dump();
  return rules.contains(nlohmann::json(value).dump());
}

}  // namespace

void fill_in_images(nlohmann::json& spec) {
  for (nlohmann::json& container : spec["containers"]) {
    if (!container.contains("image")) container["image"] = spec["containers"].front().value("image", "");
  }
}

std::string dry_run_pod(const api::Workload& workload, Json stored, std::size_t pod_set, const Name& flavor,
                        const cache::QueueCatalog& catalog) {
  const api::PodSet& set = workload.pod_sets[pod_set];
  const std::vector<Json> templates = stored["spec"]["podSets"].list([](Json each) { return each["template"]; });
  const std::vector<Json> owners = stored["metadata"]["ownerReferences"].list([](Json each) { return each; });
  if (owners.empty() || templates.size() <= pod_set || !set.pod_template->problem.empty() ||
      !templates[pod_set]["spec"])
    stored.reject("has no pod template to try");

  api::PodSetAssignment assignment{.name = set.name};
  if (!flavor.empty()) assignment.flavors[api::resource::pods] = flavor;
  const api::PodSetInfo& plain = set.pod_template->info;
  api::PodSetInfo info =
      scheduler::merge_admission(plain, workload, cluster_queue_behind(workload, catalog), assignment, catalog)
          .value_or(plain);
  drop_keys_of_a_real_pod(info);

  nlohmann::json spec = nlohmann::json::parse(templates[pod_set]["spec"].dump());
  fill_in_images(spec);
  spec["nodeSelector"] = info.node_selector;
  spec["tolerations"] = info.tolerations;
  // Policies often tell a controller's pods from bare ones.
  nlohmann::json owner{{"controller", true}};
  for (const char* field : {"apiVersion", "kind", "name", "uid"}) owner[field] = owners.front()[field].text();
  const nlohmann::json metadata{{"name", workload.meta.key.name},
                                {"namespace", workload.meta.key.ns},
                                {"labels", info.labels},
                                {"annotations", info.annotations},
                                {"ownerReferences", nlohmann::json::array({owner})}};
  return api::to_body({{"apiVersion", "v1"}, {"kind", "Pod"}, {"metadata", metadata}, {"spec", std::move(spec)}});
}

std::vector<Name> flavors_that_add(const api::Workload& workload, const cache::QueueCatalog& catalog) {
  const api::ClusterQueue* queue = catalog.cluster_queues.named(cluster_queue_behind(workload, catalog));
  std::vector<Name> flavors = queue != nullptr ? queue->spec.flavors() : std::vector<Name>();
  std::erase_if(flavors, [&](const Name& name) {
    const api::ResourceFlavor* flavor = catalog.flavors.named(name);
    return flavor == nullptr || (flavor->spec.node_labels.empty() && flavor->spec.tolerations.empty());
  });
  flavors.resize(std::min(flavors.size(), most_flavors_tried));
  return flavors;
}

api::PodChanges changes_to(Json sent, Json made, const cache::QueueCatalog& catalog) {
  const api::PodTemplate before = api::PodTemplate::decode(sent);
  const api::PodTemplate after = api::PodTemplate::decode(made);
  if (!after.problem.empty()) throw DecodeError(after.problem.string());
  api::PodChanges changes = api::PodChanges::between(
      scheduler::pod_from(before, sent["metadata"]["namespace"].name(), before.info, catalog), after);
  // No real pod has the dry run's name, so what a webhook has made of that name tells nothing.
  const Name name = sent["metadata"]["name"].name();
  for (const auto& [key, value] : api::Labels(changes.labels)) {
    if (value == name) changes.labels.erase(key);
  }
  if (has_rule_with(name, made) && !has_rule_with(name, sent)) changes.rules = nullptr;
  return changes;
}

bool refuses_real_pods(int http_status, std::string_view message, const Name& pod) {
  constexpr std::array refusals{400, 403, 422};
  constexpr std::array<std::string_view, 7> excuses{"dry run",
                                                    "dry-run",
                                                    "dryrun",
                                                    "cannot create resource",
                                                    "exceeded quota",
                                                    "failed quota",
                                                    "status unknown for quota"};
  std::string text = api::lower_case(message);
  // The pod's name is the user's, and may hold any word.
  for (std::size_t at = text.find(pod.str()); at != std::string::npos; at = text.find(pod.str(), at))
    text.erase(at, pod.str().size());
  return std::ranges::count(refusals, http_status) > 0 &&
         std::ranges::none_of(excuses, [&](std::string_view excuse) { return text.contains(excuse); });
}

}  // namespace berth::lifecycle
