#include "test/unit/inspect/inspect_fixture.h"

#include <fmt/format.h>

#include "api/kinds/built_in.h"
#include "inspect/stuck_jobs.h"
#include "inspect/subjects.h"
#include "inspect/survey.h"
#include "simulator/input/reader.h"

namespace berth::test {
namespace {

namespace status = client::status;

constexpr std::size_t page_size = 2;

std::string pod_spec(int gpus, const std::string& more) {
  return fmt::format(
      R"({{"containers": [{{"name": "main", "image": "work", "resources": {{"limits": {{"x.io/gpu": "{0}"}}, "requests": {{"x.io/gpu": "{0}"}}}}}}]{1}}})",
      gpus, more);
}

std::string admitted(const Work& work) {
  return fmt::format(R"("admission": {{"clusterQueue": "{0}", "podSetAssignments": [{{"name": "main", "count": {1},
      "flavors": {{"x.io/gpu": "default"}}, "resourceUsage": {{"x.io/gpu": "{2}"}}}}]}},
      "conditions": [{{"type": "QuotaReserved", "status": "True", "lastTransitionTime": "{3}"}},
                     {{"type": "Admitted", "status": "True", "lastTransitionTime": "{3}"}}{4}])",
                     work.queue, work.pods, work.pods * work.gpus, format_time(InspectFixture::today), work.conditions);
}

std::string list_of(const std::vector<std::string>& items, const std::string& query) {
  constexpr std::string_view token = "continue=";
  const std::size_t from = query.contains(token) ? std::stoul(query.substr(query.find(token) + token.size())) : 0;
  const std::size_t count = std::min(page_size, items.size() - from);
  return fmt::format(R"({{"metadata": {{"continue": "{}"}}, "items": [{}]}})",
                     from + count < items.size() ? std::to_string(from + count) : "",
                     fmt::join(std::span(items).subspan(from, count), ","));
}

}  // namespace

std::string job_manifest(const std::string& name, const std::string& queue, int gpus) {
  const std::string labels = queue.empty() ? "" : fmt::format(R"("kueue.x-k8s.io/queue-name": "{}")", queue);
  return fmt::format(R"({{"apiVersion": "batch/v1", "kind": "Job", "metadata": {{"name": "{}", "labels": {{{}}}}},
      "spec": {{"template": {{"spec": {}}}}}}})",
                     name, labels, pod_spec(gpus, R"(, "restartPolicy": "Never")"));
}

InspectFixture::InspectFixture() {
  now = today;
  add(api::ResourceFlavor::kind, {{}, "default"}, "");
  manifests[api::Workload::kind.collection_path()];
}

void InspectFixture::add(const api::Kind& kind, const api::ObjectKey& key, const std::string& members,
                         const std::string& meta) {
  put_manifest(kind, key,
               fmt::format(R"({{"metadata": {{"namespace": "{0}", "name": "{1}", "uid": "{2}-{1}"{3}}}{4}}})",
                           key.ns.str(), key.name.str(), kind.name, meta, members));
}

void InspectFixture::node(const std::string& name, int gpus, const std::string& spec) {
  add(api::Node::kind, {{}, name},
      fmt::format(R"(, "spec": {{{}}}, "status": {{"allocatable": {{"pods": "110", "x.io/gpu": "{}"}}}})", spec, gpus));
}

void InspectFixture::queue(const std::string& name, int gpus, const std::string& spec, const std::string& status,
                           const std::string& annotations) {
  add(api::ClusterQueue::kind, {{}, name},
      fmt::format(R"(, "spec": {{"namespaceSelector": {{}}, "resourceGroups": [{{"coveredResources": ["x.io/gpu"],
          "flavors": [{{"name": "default", "resources": [{{"name": "x.io/gpu", "nominalQuota": "{}"}}]}}]}}]{}}}, "status": {{{}}})",
                  gpus, spec, status),
      fmt::format(R"(, "annotations": {{{}}})", annotations));
  for (const char* ns : {"default", "other"})
    add(api::LocalQueue::kind, {ns, name}, fmt::format(R"(, "spec": {{"clusterQueue": "{}"}})", name));
}

void InspectFixture::submit(const Work& work) {
  const std::string limit = work.seconds ? fmt::format(R"(, "maximumExecutionTimeSeconds": {})", *work.seconds) : "";
  const std::string state =
      work.node.empty() ? fmt::format(R"("conditions": [{{"type": "Made", "status": "True"}}{}])", work.conditions)
                        : admitted(work);
  const Time created = now - std::chrono::hours{1} + std::chrono::seconds{submitted_++};
  add(api::batch_job().kind(), {work.ns, work.name}, "");
  add(api::Workload::kind, {work.ns, "job-" + work.name},
      fmt::format(
          R"(, "spec": {{"queueName": "{}", "priority": {}, "podSets": [{{"name": "main", "count": {}, "template": {{"spec": {}}}}}]{}{}}},
          "status": {{{}}})",
          work.queue, work.priority, work.pods,
          pod_spec(work.gpus, fmt::format(R"(, "schedulerName": "{}")", scheduler_name)), limit, work.spec, state),
      fmt::format(
          R"(, "creationTimestamp": "{0}", "ownerReferences": [{{"apiVersion": "batch/v1", "kind": "Job", "name": "{1}",
          "uid": "Job-{1}", "controller": true}}])",
          format_time(created), work.name));
  for (int i = 0; !work.node.empty() && i < work.pods; ++i) {
    add(api::Pod::kind, {work.ns, fmt::format("{}-{}", work.name, i)},
        R"(, "spec": )" +
            pod_spec(work.gpus, fmt::format(R"(, "schedulerName": "berth", "nodeName": "{}")", work.node)),
        fmt::format(
            R"(, "labels": {{"kueue.x-k8s.io/podset": "main"}}, "annotations": {{"kueue.x-k8s.io/workload": "job-{}"}})",
            work.name));
  }
}

void InspectFixture::pod(const std::string& name, int gpus, const std::string& spec) {
  add(api::Pod::kind, {"default", name}, R"(, "spec": )" + pod_spec(gpus, spec));
}

client::Response InspectFixture::answer(const std::string& path) const {
  const std::string bare = path.substr(0, path.find('?'));
  if (forbidden.contains(bare.substr(bare.rfind('/') + 1)) && !bare.contains("/namespaces/"))
    return {status::forbidden, ""};
  for (const auto& [collection, objects] : manifests) {
    const std::size_t slash = collection.rfind('/');
    const auto path_in = [&](const Name& ns) {
      return fmt::format("{}/namespaces/{}{}", collection.substr(0, slash), ns.str(), collection.substr(slash));
    };
    std::vector<std::string> items;
    for (const auto& [key, text] : objects) {
      if (bare == fmt::format("{}/{}", key.ns.empty() ? collection : path_in(key.ns), key.name.str()))
        return {status::ok, text};
      if (path.contains("labelSelector=") && !text.contains(path.contains("managed") ? "/managed" : "queue-name"))
        continue;
      if (path.contains("metadata.name%3D") && !path.contains("%3D" + key.name.string())) continue;
      if (bare == collection || bare == path_in(key.ns)) items.push_back(text);
    }
    if (bare == collection || bare == path_in("default")) return {status::ok, list_of(items, path)};
  }
  return {status::not_found, ""};
}

client::Reader InspectFixture::reader() {
  return client::Reader([this](std::span<const std::string> paths) {
    std::vector<client::Response> responses;
    for (const std::string& path : paths) responses.push_back(answer(requests.emplace_back(path)));
    return responses;
  });
}

inspect::ClusterSnapshot InspectFixture::snapshot() {
  inspect::ClusterSnapshot cluster = inspect::read_cluster(reader(), "", "default", now);
  read_stuck_jobs(reader(), {}, true, cluster);
  return cluster;
}

inspect::Overview InspectFixture::overview(const Name& ns, const std::vector<std::string>& names) {
  return narrowed(inspect::Survey(snapshot()).overview(), {.ns = ns, .queues = names}, viewer);
}

inspect::Question InspectFixture::question(const std::string& target, const Name& ns) {
  return inspect::Question::about(inspect::parse_target({&target, 1}).value(), ns, config::defaults().configuration,
                                  reader());
}

inspect::Explanation InspectFixture::explain(const std::string& target) {
  inspect::Survey survey(snapshot());
  return explain_objects(question(target), survey, viewer).items.at(0);
}

inspect::Explanations InspectFixture::explain_file(const std::string& text) {
  return explain_drafts(inspect::Question::about(simulator::read_text(text, "job.yaml"), "default", reader()),
                        snapshot(), viewer);
}

}  // namespace berth::test
