#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "test/support/job_objects.h"

namespace berth::test::stages_test {
namespace {

using std::string;

api::Job job_of(const Name& kind, const string& spec, const string& status) {
  api::Job job = decoded(kind_named(kind), object(kind_named(kind), spec, status));
  REQUIRE(job.problem.string().empty());
  return job;
}

TEST_CASE("a Job is not unready for pods that will not be made again") {
  const string indexed = "'parallelism': 3, 'completionMode': 'Indexed', 'template': POD, 'completions': ";
  const string work_queue = "'parallelism': 3, 'template': POD";
  const auto [spec, status, ready] = GENERATE_COPY(table<string, string, bool>({
      {indexed + "3", "'active': 2, 'ready': 2", false},
      {indexed + "3", "'active': 2, 'ready': 2, 'failedIndexes': '1'", true},
      {indexed + "3", "'active': 2, 'ready': 1, 'failedIndexes': '1'", false},
      {indexed + "9", "'active': 3, 'ready': 2, 'failedIndexes': '1'", false},
      {indexed + "3", "'succeeded': 1, 'conditions': [{'type': 'SuccessCriteriaMet', 'status': 'True'}]", true},
      {work_queue, "'active': 1, 'ready': 1, 'succeeded': 1, 'failed': 1", true},
      {work_queue, "'active': 2, 'ready': 2, 'failed': 1", false},
  }));
  CAPTURE(spec, status);
  CHECK(job_of("Job", spec, status).pods_ready == ready);
}

string stage(const string& name, const string& after = "", const string& status = "Complete") {
  return fmt::format(
      "{{'name': '{}', 'replicas': 1, 'template': {{'spec': {{'template': POD}}}}{}}}", name,
      after.empty() ? "" : fmt::format(", 'dependsOn': [{{'name': '{}', 'status': '{}'}}]", after, status));
}

TEST_CASE("a JobSet is waited for stage by stage") {
  const string chain =
      fmt::format("'replicatedJobs': [{}, {}, {}]", stage("a"), stage("b", "a"), stage("c", "b", "Ready"));
  const string plain = fmt::format("'replicatedJobs': [{}, {}]", stage("a"), stage("b"));
  const string in_order = plain + ", 'startupPolicy': {'startupPolicyOrder': 'InOrder'}";
  const string a_done = "{'name': 'a', 'succeeded': 1}";
  const auto [spec, counts, want] = GENERATE_COPY(table<string, string, string>({
      {chain, "", "more 1"},
      {chain, "{'name': 'a', 'ready': 1}", "ready more 1"},
      {chain, a_done, "more later 1"},
      {chain, a_done + ", {'name': 'b', 'ready': 1}", "later 2"},
      {chain, a_done + ", {'name': 'b', 'ready': 1}, {'name': 'c', 'ready': 1}", "ready 1"},
      {plain, "{'name': 'a', 'ready': 1}", "1"},
      {in_order, "{'name': 'a', 'ready': 1}", "2"},
  }));
  CAPTURE(spec, counts);
  const api::Job job = job_of("JobSet", spec, "'replicatedJobsStatus': [" + counts + "]");
  CHECK(fmt::format("{}{}{}{}", job.pods_ready ? "ready " : "", job.startup.has_stages_to_come ? "more " : "",
                    job.startup.awaits_later_stage ? "later " : "", job.startup.turns) == want);
}

TEST_CASE("a JobSet's failure policy says whether it may restart") {
  const auto [policy, may_restart] = GENERATE(table<string, bool>({
      {"null", false},
      {"{'maxRestarts': 0, 'rules': [{'action': 'RestartJobSet'}]}", false},
      {"{'maxRestarts': 1}", true},
      {"{'rules': [{'action': 'RestartJobSetAndIgnoreMaxRestarts'}]}", true},
  }));
  const string spec = fmt::format("'replicatedJobs': [{}], 'failurePolicy': {}", stage("a"), policy);
  CHECK(job_of("JobSet", spec, "'restarts': 1, 'restartsCountTowardsMax': 1").may_restart == may_restart);
}

}  // namespace
}  // namespace berth::test::stages_test
