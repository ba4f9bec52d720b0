#include "lifecycle/job/counting.h"

#include <fmt/core.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <random>

#include "api/kinds/built_in.h"
#include "lifecycle/webhooks/pod_edits.h"
#include "test/unit/lifecycle/pod_group_fixture.h"

namespace berth::test::counting_test {
namespace {

using lifecycle::Footprint;
using std::string;

const string just_a_cpu = "'cpu':'1'";

string spec_asking(const string& amounts, const string& more = "") {
  return "{" + more + "'containers':[{'name':'main','resources':{'requests':{" + amounts + "}}}]}";
}

// One `lead` pod of 1 CPU, and three `work` pods that each have a GPU too.
api::Workload lead_and_work(int reclaimable = 0) {
  JsonParser parser;
  api::Workload workload = api::Workload::decode(
      parser.parse(json("{'metadata':{'name':'train'},'spec':{'podSets':[{'name':'lead','count':1,'template':{'spec':" +
                        spec_asking(just_a_cpu) + "}},{'name':'work','count':3,'template':{'spec':" +
                        spec_asking("'cpu':'1','example.com/gpu':'1'") + "}}]}}")));
  if (reclaimable > 0) workload.status.reclaimable["work"] = reclaimable;
  return workload;
}

struct CountedPod {
  string pod_set;
  string amounts = just_a_cpu;
  bool bound = false;
};

// Each is named by its position.
std::vector<api::PodPtr> pods_of(const std::vector<CountedPod>& sketches) {
  std::vector<api::PodPtr> pods;
  JsonParser parser;
  for (const CountedPod& each : sketches) {
    const string text =
        fmt::format("{{'metadata':{{'name':'{}','labels':{{'kueue.x-k8s.io/podset':'{}'}}}},'spec':{}}}", pods.size(),
                    each.pod_set, spec_asking(each.amounts, each.bound ? "'nodeName':'a'," : ""));
    pods.push_back(std::make_shared<const api::Pod>(api::Pod::decode(parser.parse(json(text)))));
  }
  return pods;
}

bool only_gpus_have_quota(const Name& resource) { return resource.str() == "example.com/gpu"; }

TEST_CASE("a Workload counts as many pods as it has places") {
  struct Row {
    const char* name;
    std::vector<CountedPod> pods;
    // A pod that only waits has a question mark.
    string uncounted;
    int reclaimable = 0;
  };
  const CountedPod lead{"lead"};
  const CountedPod work{"work", "'example.com/gpu':'1'"};
  const Row row = GENERATE_COPY(values<Row>({
      {"all its own", {lead, work, work, work}, ""},
      {"the later of two", {lead, lead}, "1"},
      {"a bound pod keeps its place", {lead, {.pod_set = "lead", .bound = true}}, "0"},
      {"a sidecar", {{"lead", "'cpu':'2','memory':'1Gi'"}}, ""},
      {"a device that no quota limits", {{"lead", "'example.com/nic':'1'"}}, ""},
      {"more GPUs than its pod set", {{"work", "'example.com/gpu':'8'"}, work}, "0"},
      {"no pod set, and a place to spare", {{""}, work, work, work}, ""},
      {"no pod set, and none to spare", {{.bound = true}, lead, work, work, work}, "0"},
      {"an unknown pod set, and only a smaller place", {{"other", work.amounts}, work, work, work}, "0"},
      {"places that were given back", {work, work, work, work}, "1?2?3", 2},
  }));
  CAPTURE(row.name);
  string uncounted;
  for (const auto& each :
       lifecycle::uncounted_pods(lead_and_work(row.reclaimable), pods_of(row.pods), only_gpus_have_quota))
    uncounted += each.pod->meta.key.name.string() + (each.must_stop ? "" : "?");
  CHECK(uncounted == row.uncounted);
}

TEST_CASE("a Workload that is admitted in part counts only that part") {
  api::Workload workload = lead_and_work();
  workload.status.admission = {.pod_sets = {{.name = "work", .count = 2}}};
  const auto uncounted =
      lifecycle::uncounted_pods(workload, pods_of({{"work"}, {"work"}, {"work"}}), only_gpus_have_quota);
  REQUIRE(uncounted.size() == 1);
  CHECK(uncounted.front().must_stop);
}

TEST_CASE("whatever pods name a Workload, those that it counts stay within its pods and GPUs") {
  const unsigned seed = GENERATE(range(1U, 101U));
  CAPTURE(seed);
  std::mt19937 dice(seed);
  std::vector<CountedPod> sketches(dice() % 12);
  for (CountedPod& each : sketches) {
    each = {std::array{"lead", "work", "work", ""}.at(dice() % 4), fmt::format("'example.com/gpu':'{}'", dice() % 3),
            dice() % 2 == 0};
  }
  std::vector<api::PodPtr> pods = pods_of(sketches);
  const int reclaimable = static_cast<int>(dice() % 3);
  for (const auto& each : lifecycle::uncounted_pods(lead_and_work(reclaimable), pods, only_gpus_have_quota))
    std::erase(pods, each.pod);
  api::Amount gpus = 0;
  for (const api::PodPtr& pod : pods) gpus += pod->requests.get("example.com/gpu");
  CHECK(std::ssize(pods) <= 4 - reclaimable);
  CHECK(gpus <= 3 - reclaimable);
  CHECK(lifecycle::uncounted_pods(lead_and_work(reclaimable), pods, only_gpus_have_quota).empty());
}

struct JobSketch {
  string name;
  int pods = 1;
  // 0 for one that is being created.
  int second = 1;
  bool suspended = false;
  string resources = "'requests':{'cpu':'1'}";

  api::Job job() const {
    JsonParser parser;
    api::Job made = api::Job::decode(
        api::batch_job(), parser.parse(json(fmt::format(
                              "{{'metadata':{{'name':'{}'}},'spec':{{'parallelism':{},'suspend':{},'template':{{"
                              "'spec':{{'containers':[{{'name':'main','resources':{{{}}}}}]}}}}}}}}",
                              name, pods, suspended, resources))));
    made.meta.created = Time(std::chrono::seconds(second));
    return made;
  }
};

TEST_CASE("a Workload counts child jobs while they fit it together") {
  struct Row {
    const char* name;
    JobSketch child;
    std::vector<JobSketch> siblings;
    bool counted;
  };
  const Row row = GENERATE(values<Row>({
      {"the last pod", {"b", 1, 0}, {{"a", 3}}, true},
      {"a pod too many", {"b", 2, 0}, {{"a", 3}}, false},
      {"pods that ask for nothing", {.name = "a", .pods = 5, .resources = ""}, {}, false},
      {"a limit is a request", {.name = "a", .resources = "'limits':{'example.com/gpu':'4'}"}, {}, false},
      {"it replaces its namesake", {"a", 4, 0}, {{"a", 4}}, true},
      {"the older goes first", {"b", 4, 1}, {{"a", 4, 2}}, true},
      {"the running goes first", {"b", 4, 0}, {{"a", 4, 1, true}}, true},
      {"a sibling that does not fit takes nothing", {"b", 4, 2}, {{"a", 9}}, true},
  }));
  CAPTURE(row.name);
  std::vector<api::Job> jobs;
  for (const JobSketch& each : row.siblings) jobs.push_back(each.job());
  std::vector<const api::Job*> siblings;
  for (const api::Job& job : jobs) siblings.push_back(&job);
  CHECK(lifecycle::counts_child(Footprint(lead_and_work()), row.child.job(), siblings) == row.counted);
}

TEST_CASE("a queued pod may be resized only within what it is charged") {
  struct Row {
    const char* name;
    string from;
    string to;
    bool has_workload;
    bool allowed;
  };
  const Row row = GENERATE(values<Row>({
      {"grows", "1", "8", true, false},
      {"shrinks", "1", "500m", true, true},
      {"grows back", "500m", "1", true, true},
      {"has a sidecar, and shrinks a little", "3", "2", true, true},
      {"is no longer queued", "1", "8", false, true},
  }));
  CAPTURE(row.name);
  const auto pod = [](const string& cpu) {
    return json("{'metadata':{'labels':{'kueue.x-k8s.io/podset':'lead'}},'spec':" + spec_asking("'cpu':'" + cpu + "'") +
                "}");
  };
  JsonParser now;
  JsonParser before;
  const api::Workload workload = lead_and_work();
  const lifecycle::AdmissionRequest review{
      .subresource = "resize", .object = now.parse(pod(row.to)), .old_object = before.parse(pod(row.from))};
  CHECK(lifecycle::validate_pod_edit(review, row.has_workload ? &workload : nullptr).problems.empty() == row.allowed);
}

}  // namespace
}  // namespace berth::test::counting_test
