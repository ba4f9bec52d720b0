#include "controller/workloads/previewer.h"

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>

#include "lifecycle/workload/dry_run_pod.h"
#include "test/support/fake_api.h"
#include "test/support/fake_loop.h"
#include "test/support/scraps.h"

namespace berth::controller::previewer_test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
using Pod = nlohmann::json;

client::Response accept(const Pod& pod) { return {201, pod.dump()}; }
client::Response deny(const Pod& /*pod*/) { return {403, R"({"message": "denied by the house rule"})"}; }
client::Response add_toleration(Pod pod) {
  pod["spec"]["tolerations"].push_back({{"key", "gpu"}, {"operator", "Exists"}});
  return accept(pod);
}

// A Previewer, and an API server that has Workloads and answers dry runs by `policy`.
struct Previews : EventSink {
  Previews() {
    informers.start([this] { previewer.start(); });
    serve();
  }

  void record(Event /*event*/) override {}

  void put(const std::string& name, const std::string& container = "'image':'work'", bool admitted = false) {
    stored[name] = test::json(fmt::format(
        "{{'metadata':{{'namespace':'team','name':'{0}','uid':'{0}','generation':1,'resourceVersion':'{1}',"
        "'ownerReferences':[{{'apiVersion':'batch/v1','kind':'Job','name':'{0}','uid':'job','controller':true}}]}},"
        "'spec':{{'podSets':[{{'name':'main','template':{{"
        "'metadata':{{'labels':{{'batch.kubernetes.io/job-name':'{0}'}}}},"
        "'spec':{{'schedulerName':'berth','containers':[{{{2}}}]}}}}}}]}},'status':{{{3}}}}}",
        name, ++version, container,
        admitted ? "'admission':{'podSetAssignments':[{'name':'main'}]},"
                   "'conditions':[{'type':'QuotaReserved','status':'True'},{'type':'Admitted','status':'True'}]"
                 : ""));
    for (std::size_t i = 0; i < server.watches(); ++i) {
      if (server.open_watch(i).path.contains("/workloads?"))
        server.emit(R"({"type": "MODIFIED", "object": )" + stored[name] + "}", i);
    }
  }
  void admit(const std::string& name) { put(name, "'image':'work'", true); }

  void serve() {
    for (loop.run(); server.pending() > 0; loop.run()) {
      const client::Request& request = server.next();
      client::Response response{200, R"({"metadata": {"resourceVersion": "1"}})"};
      if (request.method == client::Method::Post) {
        REQUIRE_THAT(request.path, Contains("/namespaces/team/pods?dryRun=All"));
        ++dry_runs;
        response = policy(Pod::parse(request.body));
      } else if (!request.path.contains('?')) {
        response.body = stored.at(request.path.substr(request.path.rfind('/') + 1));
      }
      server.answer(response.status, response.body);
    }
  }
  void wait(Duration duration) {
    for (; duration > Duration{}; duration -= 1s) {
      serve();
      loop.advance(1s);
    }
    serve();
  }
  cache::PreviewPtr preview(const Name& name) { return scheduler.context().unguarded().find({"team", name})->preview; }

  test::FakeLoop loop;
  test::FakeApi server;
  informers::InformerSet informers{loop, server, {}};
  config::Configuration config;
  ControllerContext ctx{loop, server, informers, *this, config, [] {}};
  scheduler::Scheduler scheduler{config, scheduler::Clock::Real};
  QueueEventHandlers handlers{ctx, scheduler};
  Previewer previewer{ctx, handlers};

  std::function<client::Response(Pod)> policy = accept;
  std::map<std::string, std::string> stored;
  int version = 1;
  int dry_runs = 0;
};

TEST_CASE_METHOD(Previews, "one dry run serves all the Workloads of a shape") {
  policy = add_toleration;
  put("first", "'image':'work','args':['1']");
  put("second", "'image':'work','args':['2'],'env':[{'name':'SEED'}]");
  wait(1min);
  put("third");
  CHECK(dry_runs == 1);
  for (const char* name : {"first", "second", "third"})
    CHECK(preview(name)->changes.get("main").tolerations.size() == 1);

  put("other", "'image':'other'");
  wait(10min);
  CHECK(dry_runs == 2);
  put("later");
  serve();
  CHECK(dry_runs == 3);
}

TEST_CASE_METHOD(Previews, "a refusal holds only for the Workload that was tried, and only while it lasts") {
  policy = [](const Pod& pod) { return pod["spec"]["containers"][0].contains("env") ? deny(pod) : accept(pod); };
  put("barred", "'image':'work','env':[]");
  put("lawful");
  serve();
  CHECK_THAT(preview("barred")->refusal.string(), Contains("denied by the house rule"));
  CHECK_FALSE(preview("lawful")->is_refused());

  wait(1min);
  policy = [](const Pod& /*pod*/) { return client::Response{503, "unavailable"}; };
  wait(1min);
  CHECK(preview("barred")->is_refused());
  policy = accept;
  wait(31s);
  CHECK_FALSE(preview("barred")->is_refused());
}

TEST_CASE_METHOD(Previews, "a slow answer holds up admission for one second, once for its whole namespace") {
  put("first");
  put("second", "'image':'other'");
  previewer.hurry({"team", "first"});
  loop.advance(999ms);
  CHECK_FALSE(preview("first"));
  loop.advance(1ms);
  for (const char* name : {"first", "second"}) CHECK(preview(name)->hash() == 0);

  policy = add_toleration;
  serve();
  CHECK(preview("first")->hash() != 0);
}

TEST_CASE_METHOD(Previews, "an admitted Workload is refused only once it has gone without pods for a while") {
  put("job");
  serve();
  policy = deny;
  admit("job");
  const bool has_a_pod = GENERATE(false, true);
  const api::Pod pod{.meta = {.key = {"team", "pod"}}, .workload = "job", .pod_set = "main"};
  if (has_a_pod) scheduler.cache().unguarded().count_pod(nullptr, &pod);
  wait(9s);
  CHECK_FALSE(preview("job")->is_refused());
  wait(1s);
  CHECK(preview("job")->is_refused() == !has_a_pod);
}

TEST_CASE_METHOD(Previews, "a refused Workload gets a trial, in which the real pods decide") {
  policy = deny;
  put("job");
  wait(9min);
  CHECK(preview("job")->is_refused());
  wait(4min);
  REQUIRE(preview("job")->on_trial);
  admit("job");

  SECTION("without pods it is refused again, and waits twice as long") {
    wait(59s);
    CHECK_FALSE(preview("job")->is_refused());
    wait(16s);
    CHECK(preview("job")->is_refused());
    put("job");
    wait(19min);
    CHECK(preview("job")->is_refused());
    wait(6min);
    CHECK(preview("job")->on_trial);
  }
  SECTION("with pods it runs on, and its namespace's next job does not wait") {
    const api::Pod pod{.meta = {.key = {"team", "pod"}}, .workload = "job", .pod_set = "main"};
    scheduler.cache().unguarded().count_pod(nullptr, &pod);
    wait(5min);
    put("next");
    serve();
    for (const char* name : {"job", "next"}) CHECK_FALSE(preview(name)->is_refused());
  }
}

TEST_CASE("labels and rules that a webhook makes of the dry run's own name are not planned with") {
  const bool by_name = GENERATE(false, true);
  Previews world;
  world.policy = [&](Pod pod) {
    const Pod group = by_name ? pod["metadata"]["name"] : Pod("fixed");
    pod["metadata"]["labels"]["group"] = group;
    Pod& term = pod["spec"]["affinity"]["podAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"][0];
    term["topologyKey"] = "rack";
    term["labelSelector"]["matchLabels"]["group"] = group;
    return add_toleration(std::move(pod));
  };
  world.put("a");
  world.wait(1s);
  const api::PodChanges& changes = *world.preview("a")->changes.find("main");
  CHECK(changes.tolerations.size() == 1);
  CHECK(changes.labels.contains("group") != by_name);
  CHECK((changes.rules != nullptr) != by_name);
}

TEST_CASE("only some failures of a dry run would meet the real pods too") {
  const auto [status, message, is_real] = GENERATE(table<int, std::string, bool>({
      {403, "pods \"job-dry-run\" is forbidden: violates PodSecurity \"restricted:latest\"", true},
      {422, "ValidatingAdmissionPolicy 'house' with binding 'house' denied request", true},
      {400, "admission webhook \"policy.example.com\" denied the request: no", true},
      {400, "admission webhook \"old.example.com\" does not support dry run", false},
      {403, "admission webhook \"shy.example.com\" denied the request: dryRun is not allowed", false},
      {403, "User \"berth\" cannot create resource \"pods\" in API group \"\"", false},
      {403, "exceeded quota: ceiling, requested: pods=1", false},
      {500, "failed calling webhook \"down.example.com\"", false},
      {409, "pods \"job-dry-run\" already exists", false},
      {429, "Too many requests", false},
      {0, "connection refused", false},
  }));
  CAPTURE(message);
  CHECK(lifecycle::refuses_real_pods(status, message, "job-dry-run") == is_real);
}

}  // namespace
}  // namespace berth::controller::previewer_test
