#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "api/keys.h"
#include "config/load.h"
#include "simulator/input/reader.h"
#include "simulator/input/submission.h"

namespace berth::simulator::workload_memo_test {
namespace {

std::string job_yaml(std::string_view name, int seconds, std::string_view annotation = "") {
  return fmt::format(
      "---\n{{apiVersion: batch/v1, kind: Job, metadata: {{name: {}, labels: {{kueue.x-k8s.io/queue-name: q}}, "
      "annotations: {{berth.dev/run-for: {}s, {}}}}}, spec: {{template: {{spec: {{containers: [{{name: "
      "main}}]}}}}}}}}\n",
      name, seconds, annotation);
}

std::vector<Submission> submit(const std::string& text, Notes& notes) {
  const config::Configuration config = with_every_kind(config::defaults().configuration);
  const cache::QueueCatalog catalog;
  return submissions_of(read_text(text, "in"), {.catalog = catalog, .config = config, .now = {}}, notes);
}

std::string describe(const Submission& each) {
  const api::Workload& workload = *each.workload;
  const api::PodSet& pods = workload.pod_sets.front();
  return fmt::format("{} {} {} {} {} {} {} {} {}", each.key.string(), each.queue.str(), each.run_for.value().count(),
                     workload.meta.key.string(), workload.meta.uid.str(), workload.meta.controller.value().uid.str(),
                     pods.name.str(), pods.pod_template->info.labels.get(api::label::job_name).str(),
                     pods.pod_template->resources.containers.front().name.str());
}

// One of them has the name of its container and of its pod set.
TEST_CASE("Jobs that differ only in name and times get what each would get alone") {
  const auto names = GENERATE(std::vector{"aaaa", "bbbb", "cccc", "main", "zzzz"},
                              std::vector{"main", "nnnn", "oooo", "pppp", "qqqq"});
  std::string text;
  int seconds = 0;
  for (const char* name : names) text += job_yaml(name, ++seconds);
  Notes notes;
  const std::vector<Submission> together = submit(text, notes);
  REQUIRE(together.size() == names.size());
  for (int i = 0; i < seconds; ++i)
    CHECK(describe(together[i]) == describe(submit(job_yaml(names[i], i + 1), notes).front()));
}

TEST_CASE("each of several Jobs that are alike gets its own remark") {
  std::string text;
  for (const char* name : {"a", "b", "c", "d"}) text += job_yaml(name, 1, "berth.dev/submit_at: 1s");
  Notes notes;
  submit(text, notes);
  CHECK(notes.size() == 4);
}

TEST_CASE("a Job keeps what it has of its own, though it follows a Job that is otherwise like it") {
  const auto manifest = [](std::string_view name, int pods, std::string_view label) {
    return fmt::format(R"(---
{{apiVersion: batch/v1, kind: Job, metadata: {{name: {}, labels: {{kueue.x-k8s.io/queue-name: q}}}},
 spec: {{parallelism: {}, template: {{metadata: {{labels: {{{}}}}}, spec: {{containers: [{{name: main}}]}}}}}}}}
)",
                       name, pods, label);
  };
  constexpr std::string_view fixed = "batch.kubernetes.io/job-name: c";
  Notes notes;
  std::vector<std::string> seen;
  for (const Submission& each : submit(manifest("a", 1, "") + manifest("b", 2, "") + manifest("c", 1, fixed) +
                                           manifest("d", 1, fixed) + manifest("e", 2, ""),
                                       notes)) {
    const api::ObjectMeta& meta = each.workload->meta;
    const api::PodSet& pods = each.workload->pod_sets.front();
    CHECK(meta.labels.get(api::label::job_uid) == meta.controller.value().uid);
    CHECK(pods.pod_template->pod.meta.labels == pods.pod_template->info.labels);
    seen.push_back(fmt::format("{} {} {}", meta.controller.value().name.str(), pods.count,
                               pods.pod_template->info.labels.get(api::label::job_name).str()));
  }
  CHECK(seen == std::vector<std::string>{"a 1 a", "b 2 b", "c 1 c", "d 1 c", "e 2 e"});
}

}  // namespace
}  // namespace berth::simulator::workload_memo_test
