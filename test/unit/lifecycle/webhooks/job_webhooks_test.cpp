#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <optional>
#include <string>

#include "api/keys.h"
#include "lifecycle/webhooks/job_webhooks.h"
#include "test/support/scraps.h"

namespace berth::test::job_webhooks_test {
namespace {

using Catch::Contains;
using std::string;

struct Manifest {
  string labels = "'kueue.x-k8s.io/queue-name': 'team'";
  string annotations;
  string spec = "'parallelism': 4, 'completions': 4";
  bool suspended = false;
  string pod;
  string pod_annotations;

  string text() const {
    return json("{'apiVersion': 'batch/v1', 'metadata': {'labels': {" + labels + "}, 'annotations': {" + annotations +
                "}}, 'spec': {" + spec + ", 'suspend': " + (suspended ? "true" : "false") +
                ", 'template': {'metadata': {'annotations': {" + pod_annotations + "}}, 'spec': {" + pod + "}}}}");
  }
};

using Setting = lifecycle::WebhookContext;
const Setting managed{.ns = {.managed = true}};
const Setting with_default_queue{.ns = {.managed = true, .has_default_queue = true}};

template <typename Webhook>
lifecycle::AdmissionResponse ask(Webhook webhook, const Setting& setting, const Manifest& job,
                                 const std::optional<Manifest>& old = {}) {
  using Operation = lifecycle::AdmissionRequest::Operation;
  JsonParser parser;
  JsonParser old_parser;
  return webhook({.operation = old ? Operation::Update : Operation::Create,
                  .kind = "Job",
                  .object = parser.parse(job.text()),
                  .old_object = old ? old_parser.parse(old->text()) : Json{}},
                 setting, {});
}

string kueue(const string& key, const string& value) { return "'kueue.x-k8s.io/" + key + "': '" + value + "'"; }
string queued(const string& key, const string& value) { return Manifest{}.labels + ", " + kueue(key, value); }

TEST_CASE("the webhook labels and suspends a new Job, and sets its scheduler name") {
  struct Row {
    const char* name;
    Setting setting;
    Manifest job;
    string changes;
  };
  const Row row = GENERATE_COPY(values<Row>({
      {"queued", managed, {}, "suspend schedulerName "},
      {"unmanaged namespace", {}, {}, ""},
      {"unlabelled", managed, {.labels = ""}, ""},
      {"default queue", with_default_queue, {.labels = ""}, "queue-name suspend schedulerName "},
      {"made by a job", {.ns = with_default_queue.ns, .belongs_to_job = true}, {.labels = ""}, ""},
      {"labelled, and made by an unqueued job",
       {.ns = managed.ns, .belongs_to_job = true},
       {},
       "suspend schedulerName "},
      {"labelled, and made by a queued job", {managed.ns, true, true}, {}, ""},
      {"another scheduler", managed, {.pod = "'schedulerName': 'volcano'"}, "suspend "},
      {"device claims", managed, {.pod = "'resourceClaims': [{'name': 'gpu'}]"}, "suspend schedulerName "},
      {"opted out", managed, {.annotations = "'berth.dev/claim': 'false'"}, "suspend "},
  }));
  CAPTURE(row.name);
  const string patch = ask(lifecycle::mutate_job, row.setting, row.job).patch;
  string changes;
  for (const string field : {"queue-name", "suspend", "schedulerName"})
    changes += patch.contains(field) ? field + " " : "";
  CHECK(changes == row.changes);
}

TEST_CASE("the webhook refuses a Job by naming the field") {
  struct Row {
    const char* name;
    Manifest job;
    // Empty if the Job is let through.
    string field;
    std::optional<Manifest> old{};
  };
  const Manifest running;
  const Manifest waiting{.suspended = true};
  const string least = kueue("job-min-parallelism", "2");
  const string equal = "job-completions-equal-parallelism";
  const string indexed = "'parallelism': 4, 'completions': 4, 'completionMode': 'Indexed'";
  const string fewer = "'parallelism': 3, 'completions': 4";
  const string moved = kueue("queue-name", "other");
  const string rack = kueue("podset-required-topology", "example.com/rack");
  const string bad_flag = kueue("podset-unconstrained-topology", "maybe");
  const string slices = kueue("podset-slice-required-topology", "rack") + ", ";
  const auto layers = [](int outer, const string& level, int inner) {
    return kueue("podset-slice-required-topology-constraints",
                 fmt::format(R"([{{\"topology\": \"a\", \"size\": {}}}, {{\"topology\": \"{}\", \"size\": {}}}])",
                             outer, level, inner));
  };
  const Row row = GENERATE_COPY(values<Row>({
      {"plain", {}, ""},
      {"queue name", {.labels = kueue("queue-name", "Team_A")}, "queue-name"},
      {"time limit of zero", {.labels = queued("max-exec-time-seconds", "0")}, "max-exec-time-seconds"},
      {"time limit with a unit", {.labels = queued("max-exec-time-seconds", "5m")}, "max-exec-time-seconds"},
      {"least parallelism", {.annotations = least}, ""},
      {"least is all", {.annotations = kueue("job-min-parallelism", "4")}, "job-min-parallelism"},
      {"equal completions, in Go's spelling", {.annotations = kueue(equal, "True"), .spec = indexed}, ""},
      {"equal completions, not indexed", {.annotations = kueue(equal, "1")}, equal},
      {"equal completions, no boolean", {.annotations = kueue(equal, "yes"), .spec = indexed}, equal},
      {"claim", {.annotations = "'berth.dev/claim': 'no'"}, "berth.dev/claim"},
      {"moved while waiting", {.labels = moved, .suspended = true}, "", waiting},
      {"moved and suspended", {.labels = moved, .suspended = true}, "", running},
      {"moved and resumed", {.labels = moved}, "queue-name", waiting},
      {"moved while running", {.labels = moved}, "queue-name", running},
      {"leaves a default queue", {.labels = "", .suspended = true}, "queue-name", waiting},
      {"class added while running", {.labels = queued("priority-class", "a")}, "priority-class", running},
      {"class changed",
       {.labels = queued("priority-class", "a")},
       "",
       Manifest{.labels = queued("priority-class", "b")}},
      {"class removed", waiting, "priority-class", Manifest{.labels = queued("priority-class", "b")}},
      {"limited and suspended",
       {.labels = queued("max-exec-time-seconds", "9"), .suspended = true},
       "max-exec",
       running},
      {"resized while running", {.spec = fewer}, "", running},
      {"resized, perhaps admitted in part",
       {.annotations = least, .spec = fewer},
       "spec.parallelism",
       Manifest{.annotations = least}},
      {"resumed in part", {.annotations = least, .spec = fewer}, "", Manifest{.annotations = least, .suspended = true}},
      {"a level", {.pod_annotations = rack}, ""},
      {"two levels",
       {.pod_annotations = rack + ", " + kueue("podset-preferred-topology", "zone")},
       "spec.template.metadata.annotations[kueue.x-k8s.io/podset-preferred-topology]"},
      {"a level that is no label", {.pod_annotations = kueue("podset-required-topology", "a b")}, "required-topology"},
      {"a bad level that it had",
       {.spec = fewer, .pod_annotations = bad_flag},
       "",
       Manifest{.pod_annotations = bad_flag}},
      {"unconstrained, no boolean", {.pod_annotations = bad_flag}, "unconstrained-topology"},
      {"slices", {.pod_annotations = slices + kueue("podset-slice-size", "2")}, ""},
      {"slices larger than the Job", {.pod_annotations = slices + kueue("podset-slice-size", "5")}, "slice-size"},
      {"slices of no size", {.pod_annotations = slices + rack}, "slice-size"},
      {"layers", {.pod_annotations = layers(4, "b", 2)}, ""},
      {"layers that do not divide", {.pod_annotations = layers(4, "b", 3)}, "must divide"},
      {"one layer twice", {.pod_annotations = layers(4, "a", 2)}, "twice"},
      {"a group of one pod set", {.pod_annotations = rack + ", " + kueue("podset-group-name", "g")}, "exactly 2"},
      {"gate added", {.annotations = kueue("admission-gated-by", "a.io/b"), .suspended = true}, "gated-by", waiting},
  }));
  CAPTURE(row.name);
  const std::vector<string> problems = ask(lifecycle::validate_job, with_default_queue, row.job, row.old).problems;
  CAPTURE(problems);
  REQUIRE(problems.size() == (row.field.empty() ? 0U : 1U));
  if (!problems.empty()) CHECK_THAT(problems[0], Contains(row.field));
}

TEST_CASE("a queue label in an unmanaged namespace gets a warning") {
  const lifecycle::AdmissionResponse verdict = ask(lifecycle::validate_job, {}, {});
  CHECK(verdict.problems.empty());
  CHECK_THAT(verdict.warnings.at(0), Contains("managedJobsNamespaceSelector"));
}

}  // namespace
}  // namespace berth::test::job_webhooks_test
