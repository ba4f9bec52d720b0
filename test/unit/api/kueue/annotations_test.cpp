#include "api/kueue/unsupported.h"

#include <fmt/core.h>

#include <catch2/catch.hpp>

namespace berth::api::annotations_test {
namespace {

using Sentences = std::vector<std::string>;

Sentences remarks(std::string_view kind, const std::string& object) {
  return ineffective_annotations(kind, JsonParser().parse(object));
}

std::string metadata(std::string_view annotations, std::string_view more = "") {
  return fmt::format(R"("metadata": {{"annotations": {{{}}}{}}})", annotations, more);
}

std::string pod(std::string_view annotations) {
  return fmt::format(R"({{{}, "spec": {{"containers": []}}}})", metadata(annotations));
}

constexpr std::string_view queued = R"(, "labels": {"kueue.x-k8s.io/queue-name": "team"})";

TEST_CASE("an annotation without effect says why") {
  struct Row {
    const char* kind;
    const char* key;
    const char* value;
    std::string advice;
  };
  const Row row = GENERATE(values<Row>({
      {"ClusterQueue", "berth.dev/backfil", "true", "did you mean berth.dev/backfill?"},
      {"ClusterQueue", "berth.dev/minRuntime", "1m", "did you mean berth.dev/min-runtime?"},
      {"ResourceFlavor", "berth.io/autoscaled", "true", "did you mean berth.dev/autoscaled?"},
      {"Pod", "breth.dev/prefix", "a", "did you mean berth.dev/prefix?"},
      {"Job", "berth.dev.claim", "false", "did you mean berth.dev/claim?"},
      {"Cohort", "berth.dev/backfil", "true", "did you mean berth.dev/backfill, which goes on a ClusterQueue?"},
      {"ClusterQueue", "berth.dev/enable-backfilling", "true",
       "Berth has no such annotation, and the nearest is berth.dev/backfill"},
      {"LocalQueue", "berth.dev/backfill", "true", "it goes on a ClusterQueue"},
      {"ClusterQueue", "berth.dev/autoscaled", "true", "it goes on a ResourceFlavor"},
      {"Job", "berth.dev/prefix", "a/b", "it goes on a pod or a pod template"},
      {"Workload", "berth.dev/claim", "false", "it goes on a job or a pod itself"},
      {"ResourceFlavor", "berth.dev/autoscaled", "yes", "its value must be true or false"},
      {"Job", "berth.dev/run-for", "-1h", "its value must be a duration of zero or more, such as 90s or 10m"},
      {"Pod", "berth.dev/prefix", "//", "its value must be a short path, such as a/b"},
      {"ClusterQueue", "berth.dev/min-runtime", "0s", ""},
      {"Deployment", "berth.dev/claim", "false", ""},
      {"Pod", "berth.dev/prefix", "a/b", ""},
      {"Workload", "berth.dev/submit-at", "1h", ""},
      {"Pod", "berth.dev/steered-to", "n1", ""},
      {"Pod", "tekton.dev/prefix", "a", ""},
      {"Pod", "berthing.example.com/owner", "a", ""},
  }));
  CAPTURE(row.kind, row.key);
  const std::string sentence = fmt::format("metadata.annotations[{}]: has no effect; {}", row.key, row.advice);
  CHECK(remarks(row.kind, "{" + metadata(fmt::format(R"("{}": "{}")", row.key, row.value)) + "}") ==
        (row.advice.empty() ? Sentences{} : Sentences{sentence}));
}

TEST_CASE("the annotations of templates are judged too") {
  struct Row {
    const char* kind;
    std::string metadata;
    std::string spec;
    // Of the only remark, or empty for none.
    std::string path;
  };
  const std::string slip = pod(R"("berth.dev/prefx": "a")");
  const std::string unclaimed = R"({"template": )" + pod(R"("berth.dev/claim": "false")") + "}";
  const std::string pod_sets = R"({"podSets": [{"template": )" + slip + "}]}";
  const Row row = GENERATE_COPY(values<Row>({
      {"Job", metadata(""), R"({"template": )" + slip + "}", "spec.template"},
      {"JobSet", metadata(""), R"({"jobs": [{}, {"template": {"spec": {"template": )" + slip + "}}}]}",
       "spec.jobs[1].template.spec.template"},
      {"JobSet", metadata(""), R"({"jobs": [{"template": {)" + metadata(R"("berth.dev/prefix": "a")") + "}}]}",
       "spec.jobs[0].template"},
      {"CronJob", metadata(""), R"({"jobTemplate": {)" + metadata(R"("berth.dev/claim": "false")") + "}}", ""},
      {"Job", metadata("", queued), unclaimed, "spec.template"},
      {"Job", metadata(R"("berth.dev/claim": "false")", queued), unclaimed, ""},
      {"Deployment", metadata(""), unclaimed, ""},
      {"Workload", metadata(""), pod_sets, "spec.podSets[0].template"},
      {"Workload", metadata("", R"(, "ownerReferences": [{}])"), pod_sets, ""},
      {"InHouse", metadata(""), R"({"a": {"metadata": 1, "spec": []}, "b": [{"metadata": {"annotations": []}}]})", ""},
  }));
  CAPTURE(row.kind, row.metadata, row.spec);
  const Sentences found = remarks(row.kind, fmt::format(R"({{{}, "spec": {}}})", row.metadata, row.spec));
  REQUIRE(found.size() == (row.path.empty() ? 0 : 1));
  if (!found.empty()) CHECK_THAT(found.front(), Catch::StartsWith(row.path + ".metadata.annotations["));
}

TEST_CASE("an annotation that is written as a label is named") {
  CHECK(remarks("ClusterQueue", R"({"metadata": {"labels": {"berth.dev/backfill": "true", "team": "a"}}})") ==
        Sentences{"metadata.labels[berth.dev/backfill]: has no effect; it must be an annotation, not a label"});
}

}  // namespace
}  // namespace berth::api::annotations_test
