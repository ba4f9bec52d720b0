#include "lifecycle/webhooks/gated_webhooks.h"

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>

#include "test/unit/lifecycle/pod_group_fixture.h"

namespace berth::test::gated_webhooks_test {
namespace {

using Catch::Contains;
using lifecycle::WebhookContext;
using Object = nlohmann::json;

const std::string small_spec = "{'containers':[{'name':'main','resources':{'requests':{'cpu':'1'}}}]}";
const std::string no_queue = "{'metadata':{'labels':{'kueue.x-k8s.io/queue-name':null}}}";

std::string labels(const std::string& members) { return "{'metadata':{'labels':{" + members + "}}}"; }
std::string notes(const std::string& members) { return "{'metadata':{'annotations':{" + members + "}}}"; }

Object edited(Object object, const std::string& patch) {
  object.merge_patch(Object::parse(json(patch)));
  return object;
}

Object sample(const std::string& kind) {
  std::string spec = kind == "Pod" ? small_spec : "{'replicas':2,'template':{'spec':" + small_spec + "}}";
  if (kind == "LeaderWorkerSet")
    spec = "{'leaderWorkerTemplate':{'size':2,'workerTemplate':{'spec':" + small_spec + "}}}";
  return edited({{"kind", kind}}, "{'metadata':{'labels':{'kueue.x-k8s.io/queue-name':'team'}},'spec':" + spec + "}");
}

// Both webhooks, in the API server's order.
struct Door {
  Door() { config.frameworks = {"pod", "deployment", "statefulset", "leaderworkerset.x-k8s.io/leaderworkerset"}; }

  Object pass(Object object, const Object& old = nullptr) {
    const std::string kind = object["kind"];
    JsonParser now;
    JsonParser before;
    lifecycle::AdmissionRequest review{.kind = kind, .key = {.ns = "ml"}, .object = now.parse(object.dump())};
    if (!old.is_null()) review.operation = lifecycle::AdmissionRequest::Operation::Update;
    if (!old.is_null()) review.old_object = before.parse(old.dump());
    if (mutates && (kind != "Pod" || old.is_null())) {
      const std::string patch = lifecycle::mutate_gated(review, around, config).patch;
      if (!patch.empty()) object = object.patch(Object::parse(patch));
    }
    review.object = now.parse(object.dump());
    const lifecycle::AdmissionResponse verdict = lifecycle::validate_gated(review, around, config);
    problems = verdict.problems.empty() ? "" : verdict.problems.front();
    warnings = verdict.warnings.empty() ? "" : verdict.warnings.front();
    return object;
  }

  config::Configuration config;
  WebhookContext around{.ns = {.managed = true}};
  // Off: the mutating webhook is not reached, or has run before the object became what it is.
  bool mutates = true;
  std::string problems;
  std::string warnings;
};

// Such as `berth admission finalizer`.
std::string marks_of(Object pod) {
  std::string words = pod["spec"].value("schedulerName", "default");
  for (const std::string name : pod["spec"]["schedulingGates"].flatten())
    words += " " + name.substr(name.find('/') + 1);
  return words + (pod["metadata"].contains("finalizers") ? " finalizer" : "");
}

TEST_CASE("a pod is gated if it is queued on its own or for its parent") {
  struct Row {
    std::string patch;
    WebhookContext around;
    const char* marks;
  };
  const WebhookContext plain{.ns = {.managed = true}};
  const WebhookContext with_default{.ns = {.managed = true, .has_default_queue = true}};
  const std::string owned = "'ownerReferences':[{'kind':'DaemonSet','controller':true}]";
  const std::string tie = "'annotations':{'kueue.x-k8s.io/workload':'job-a'}";
  const Row row = GENERATE_COPY(values<Row>({
      {"{}", plain, "berth admission finalizer"},
      {notes("'berth.dev/claim':'false'"), plain, "default admission topology finalizer"},
      {"{'spec':{'resourceClaims':[{'name':'gpu'}]}}", plain, "berth admission finalizer"},
      {notes("'kueue.x-k8s.io/pod-suspending-parent':'deployment'"), plain, "default admission topology"},
      {no_queue, plain, ""},
      {no_queue, with_default, "berth admission finalizer"},
      {"{'metadata':{'labels':null,'ownerReferences':[{'kind':'Node','controller':true}]},'spec':{'nodeName':'a'}}",
       with_default, ""},
      {no_queue, {.ns = with_default.ns, .belongs_to_job = true}, ""},
      {"{'metadata':{'labels':null," + owned + "}}", with_default, ""},
      {"{'metadata':{" + tie + "}}", plain, "berth admission finalizer"},
      {"{'metadata':{" + tie + "," + owned + "}}", plain, ""},
      {"{}", {.ns = plain.ns, .has_queued_ancestor = true}, ""},
      {labels("'kueue.x-k8s.io/managed':'true'"), {}, ""},
  }));
  CAPTURE(row.patch);
  Door door;
  door.around = row.around;
  Object pod = door.pass(edited(sample("Pod"), row.patch));
  const bool gated = pod["spec"].contains("schedulingGates");
  CHECK((gated ? marks_of(pod) : "") == row.marks);
  CHECK(pod["metadata"]["labels"].contains("kueue.x-k8s.io/managed") == gated);
  CHECK(door.problems.empty());
}

TEST_CASE("a labelled object that is not queued is left alone, with a warning") {
  const std::string kind = GENERATE("Pod", "Deployment", "StatefulSet", "LeaderWorkerSet");
  Door door;
  const bool disabled = GENERATE(false, true);
  if (disabled) door.config.frameworks = {"batch/job"};
  door.around.ns.managed = disabled;
  CHECK(door.pass(sample(kind)) == sample(kind));
  CHECK_THAT(door.warnings, Contains(disabled ? "integrations.frameworks lacks" : "leaves out namespace ml") &&
                                Contains("this " + kind + " runs outside any quota"));
}

TEST_CASE("an object that is queued but would not be held is refused") {
  const std::string kind = GENERATE("Pod", "Deployment", "StatefulSet", "LeaderWorkerSet");
  const bool labelled = GENERATE(false, true);
  const bool has_default_queue = GENERATE(false, true);
  CAPTURE(kind, labelled, has_default_queue);
  Door door;
  door.mutates = false;
  door.around.ns.has_default_queue = has_default_queue;
  door.pass(edited(sample(kind), labelled ? "{}" : no_queue));
  CHECK(door.problems.contains("this " + kind + " is queued") == (labelled || has_default_queue));
}

TEST_CASE("an unlabelled pod cannot name its node where it would be queued") {
  const Object pod = edited(edited(sample("Pod"), no_queue), "{'spec':{'nodeName':'a'}}");
  Door door;
  CHECK(door.pass(pod) == pod);
  door.config.manage_jobs_without_queue_name = true;
  CHECK_THROWS_WITH(door.pass(pod), Contains("spec.nodeName: this namespace queues every pod"));
}

TEST_CASE("a parent is left to the Workload that its template names only if that holds quota") {
  const Object child = edited(
      sample("Deployment"), "{'metadata':{'ownerReferences':[{'kind':'Study','controller':true}]},'spec':{'template':" +
                                notes("'kueue.x-k8s.io/workload':'study'") + "}}");
  Door door;
  door.around.names_a_reserving_workload = GENERATE(false, true);
  CHECK((door.pass(child) == child) == door.around.names_a_reserving_workload);
}

TEST_CASE("a new pod with bad marks is refused by field") {
  const std::string group = "'kueue.x-k8s.io/pod-group-name':'ring',";
  const auto [patch, field] = GENERATE_COPY(table<std::string, std::string>({
      {labels("'kueue.x-k8s.io/pod-group-name':'ring'"), "annotations[kueue.x-k8s.io/pod-group-total-count]"},
      {notes("'kueue.x-k8s.io/pod-group-total-count':'2'"), "labels[kueue.x-k8s.io/pod-group-name]"},
      {notes(group + "'kueue.x-k8s.io/pod-group-total-count':'0'"), "pod-group-total-count"},
      {notes(group + "'kueue.x-k8s.io/pod-group-total-count':'2','kueue.x-k8s.io/prebuilt-workload-name':'x'"),
       "prebuilt-workload-name"},
      {notes("'kueue.x-k8s.io/role-hash':'A B'"), "role-hash"},
      {labels("'kueue.x-k8s.io/managed':'no'"), "labels[kueue.x-k8s.io/managed]"},
  }));
  Door door;
  door.pass(edited(sample("Pod"), patch));
  CHECK_THAT(door.problems, Contains(field));
}

TEST_CASE("an edit is refused if the admission cannot follow it") {
  struct Row {
    std::string kind;
    std::string state;
    std::string edit;
    std::string problem;
  };
  const std::string started = "{'spec':{'schedulingGates':null}}";
  const std::string ready = "{'status':{'readyReplicas':1}}";
  const std::string zero = "{'spec':{'replicas':0}}";
  const std::string move = labels("'kueue.x-k8s.io/queue-name':'other'");
  const std::string steer = "{'spec':{'template':{'spec':{'nodeSelector':{'a':'b'}}}}}";
  const Row row = GENERATE_COPY(values<Row>({
      {"Pod", "{}", move, ""},
      {"Pod", started, move, "queue-name]: field is immutable"},
      {"Pod", "{}", labels("'kueue.x-k8s.io/managed':null"), "managed]: field is immutable"},
      {"Pod", "{}", notes("'kueue.x-k8s.io/role-hash':'other'"), "role-hash]: field is immutable"},
      {"Pod", "{'metadata':{'labels':null}}", move, "only when it is created"},
      {"Deployment", "{}", move, ""},
      {"Deployment", ready, move, "while any replica is ready"},
      {"Deployment", "{}", no_queue, "cannot be removed"},
      {"Deployment", ready, steer, ""},
      {"StatefulSet", "{}", steer, "spec.template.spec.nodeSelector"},
      {"StatefulSet", zero, steer, ""},
      {"StatefulSet", "{}", "{'spec':{'replicas':3}}", "spec.replicas"},
      {"StatefulSet", ready, zero, ""},
      {"StatefulSet", zero, "{'spec':{'replicas':3}}", ""},
      {"StatefulSet", "{'spec':{'replicas':0},'status':{'replicas':1}}", "{'spec':{'replicas':3}}",
       "still in progress"},
      {"LeaderWorkerSet", ready, "{'spec':{'replicas':3}}", ""},
      {"LeaderWorkerSet", "{}", "{'spec':{'leaderWorkerTemplate':{'size':3}}}", "spec.leaderWorkerTemplate.size"},
  }));
  CAPTURE(row.kind, row.state, row.edit);
  Door door;
  const Object stored = edited(door.pass(sample(row.kind)), row.state);
  door.pass(edited(stored, row.edit), stored);
  CHECK(door.problems.empty() == row.problem.empty());
  CHECK_THAT(door.problems, Contains(row.problem));
}

TEST_CASE("an edit changes a parent's scheduler, and so replaces its pods, only if it asks for that") {
  const Object::json_pointer scheduler("/spec/template/spec/schedulerName");
  Door door;
  const Object with_berth = door.pass(sample("Deployment"));
  CHECK(with_berth[scheduler] == "berth");
  CHECK(door.pass(sample("Deployment"), with_berth) == with_berth);
  CHECK(door.pass(edited(with_berth, notes("'berth.dev/claim':'false'")), with_berth)[scheduler] ==
        "default-scheduler");

  Object from_kueue = with_berth;
  from_kueue[scheduler] = "default-scheduler";
  CHECK(door.pass(from_kueue, from_kueue) == from_kueue);
}

TEST_CASE("a LeaderWorkerSet's StatefulSet is left to it") {
  Door door;
  Object set = sample("StatefulSet");
  set["spec"]["template"] = door.pass(sample("LeaderWorkerSet"))["spec"]["leaderWorkerTemplate"]["workerTemplate"];
  CHECK(door.pass(set) == set);
  door.pass(edited(set, "{'spec':{'replicas':5}}"), set);
  CHECK(door.problems.empty());
}

}  // namespace
}  // namespace berth::test::gated_webhooks_test
