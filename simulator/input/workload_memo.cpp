#include "simulator/input/workload_memo.h"

#include "api/keys.h"
#include "api/kinds/built_in.h"
#include "api/kueue/unsupported.h"

namespace berth::simulator {

std::optional<std::string> WorkloadMemo::key_of(const Object& object, Json manifest) {
  const std::string_view name = object.key.name.str();
  const bool is_new_job = !object.is_stored && !object.controller && object.manifest.is(api::batch_job().kind());
  if (!is_new_job || !api::is_dns_label(name)) return std::nullopt;
  // A name's length may be what is wrong with it.
  std::string key = std::to_string(name.size());
  const auto append_all_but = [&](Json map, std::string_view one, std::string_view other) {
    for (const Json member : map.members()) {
      if (member.key() != one && member.key() != other)
        key.append(member.key()).append(1, '\0').append(member.dump()).append(1, '\0');
    }
    key += '\n';
  };
  append_all_but(manifest, "metadata", "kind");
  append_all_but(manifest["metadata"], "name", "annotations");
  append_all_but(manifest["metadata"]["annotations"], api::annotation::submit_at, api::annotation::run_for);
  return key;
}

void WorkloadMemo::add(std::string key, std::shared_ptr<const api::Workload> workload) {
  constexpr std::size_t most_keys = 4096;
  if (workloads_.size() == most_keys) workloads_.clear();
  workloads_.emplace(std::move(key), std::move(workload));
}

std::optional<api::Workload> WorkloadMemo::copy_for(const std::string& key, const Object& job, Json manifest,
                                                    const Name& name) const {
  const auto found = workloads_.find(key);
  if (found == workloads_.end()) return std::nullopt;
  api::Workload copy = *found->second;
  copy.meta.key.name = name;
  copy.meta.labels[api::label::job_uid] = copy.meta.controller.value().uid = job.uid;
  copy.meta.controller.value().name = job.key.name;
  if (manifest["spec"]["template"]["metadata"]["labels"][api::label::job_name.str()]) return copy;

  // The API server labels the template with the Job's name.
  auto pods = std::make_shared<api::PodTemplate>(*copy.pod_sets.front().pod_template);
  pods->info.labels[api::label::job_name] = pods->pod.meta.labels[api::label::job_name] = job.key.name;
  copy.pod_sets.front().pod_template = std::move(pods);
  return copy;
}

}  // namespace berth::simulator
