#include "inspect/kinds.h"

#include <catch2/catch.hpp>

#include "client/reader.h"

namespace berth::inspect::kinds_test {
namespace {

TEST_CASE("a kind is found by any of kubectl's spellings") {
  const auto [spelling, want] = GENERATE(table<std::string, std::string>({{"job", "Job"},
                                                                          {"Jobs", "Job"},
                                                                          {"jobs.batch", "Job"},
                                                                          {"job.v1.batch", "Job"},
                                                                          {"po", "Pod"},
                                                                          {"kwl", "Workload"},
                                                                          {"PyTorchJob.kubeflow.org", "PyTorchJob"},
                                                                          {"sts", "StatefulSet"},
                                                                          {"jobs.batch.volcano.sh", "Job of Volcano"},
                                                                          {"vj", "Job of Volcano"},
                                                                          {"jobs.apps", ""},
                                                                          {"queues", ""},
                                                                          {"jobs/status", ""}}));
  const client::Reader discovery([](std::span<const std::string> paths) {
    std::vector<client::Response> responses;
    for (const std::string& path : paths) {
      const char* groups = R"({"groups": [{"versions": [{"groupVersion": "batch.volcano.sh/v1"}]}]})";
      const char* kinds = R"({"groupVersion": "batch.volcano.sh/v1", "resources": [{"name": "queues", "kind": "Queue"},
          {"name": "jobs", "kind": "Job of Volcano", "namespaced": true, "shortNames": ["vj"]},
          {"name": "jobs/status", "kind": "Job", "namespaced": true}]})";
      responses.push_back(
          {path == "/api/v1" ? client::status::unavailable : client::status::ok, path == "/apis" ? groups : kinds});
    }
    return responses;
  });
  CAPTURE(spelling);
  CHECK(find_resource(spelling, {}, discovery).value_or(api::ApiResource()).name == want);
}

TEST_CASE("a target is a kind and one name") {
  using Words = std::vector<std::string>;
  const auto [words, want] = GENERATE(table<Words, std::string>({{Words{"job/a"}, "a"},
                                                                 {Words{"job", "a"}, "a"},
                                                                 {Words{"job"}, ""},
                                                                 {Words{"job/"}, ""},
                                                                 {Words{"/a"}, ""},
                                                                 {Words{"job/a/b"}, ""},
                                                                 {Words{"job/a", "b"}, ""},
                                                                 {Words{"job", ".."}, ""},
                                                                 {Words{"job", "a", "b"}, ""}}));
  CAPTURE(words);
  CHECK(parse_target(words).value_or(Target()).name == want);
}

}  // namespace
}  // namespace berth::inspect::kinds_test
