#include "lifecycle/workload/provisioning.h"

#include <catch2/catch.hpp>

#include "test/support/scraps.h"
#include "test/unit/lifecycle/job_fixture.h"

namespace berth::test::provisioning_test {
namespace {

using State = api::CheckState::State;
using std::string;

// The Job has quota, and waits for the check `nodes`.
struct Ordering : JobFixture {
  explicit Ordering(const string& settings = "") {
    put_named<api::ProvisioningRequestConfig>("cloud", "'spec': {" + settings + "'provisioningClassName': 'atomic'}");
    put_named<api::AdmissionCheck>("nodes",
                                   "'spec': {'controllerName': 'kueue.x-k8s.io/provisioning-request', 'parameters': "
                                   "{'apiGroup': 'kueue.x-k8s.io', "
                                   "'kind': 'ProvisioningRequestConfig', 'name': 'cloud'}}, 'status': {'conditions': "
                                   "[{'type': 'Active', 'status': 'True'}]}");
    put_cluster_queue("'admissionChecksStrategy': {'admissionChecks': [{'name': 'nodes'}]},");
    run();
  }

  lifecycle::ProvisioningStep step() {
    publish();
    return lifecycle::next_provisioning_step({.entry = entry(workload.value().meta.key.name),
                                              .catalog = queues.catalog(),
                                              .requests = requests,
                                              .patience = std::chrono::minutes{10},
                                              .now = now});
  }

  // Makes the request that is missing, with these conditions true.
  void order(const std::vector<Name>& reached) {
    const lifecycle::RequestDraft draft = step().missing.value();
    api::ProvisioningRequest request{
        .meta = {.key = {"ml", draft.name}, .created = now}, .made_for = draft.made_for, .class_name = "atomic"};
    for (const Name& type : reached) request.conditions.set(type, true, type, "so it is", {now});
    requests = {shared(std::move(request))};
  }

  api::CheckState& check() { return workload.value().status.checks.at(0); }

  std::vector<cache::Ptr<api::ProvisioningRequest>> requests;
};

TEST_CASE("a provisioning check follows its request") {
  struct Row {
    std::vector<Name> reached;
    std::int32_t retries;
    int minutes;
    State state;
    std::optional<std::int32_t> delay;
    string message;
  };
  const Row row = GENERATE(values<Row>({
      {{}, 0, 9, State::Pending, {}, "No autoscaler has accepted"},
      {{}, 0, 10, State::Retry, 60, "Retrying after 10m"},
      {{"Accepted"}, 0, 600, State::Pending, {}, "has accepted the request"},
      {{"Accepted", "Provisioned"}, 0, 0, State::Ready, {}, "so it is"},
      {{"Provisioned", "Failed"}, 0, 0, State::Retry, 60, "Retrying after failure: so it is"},
      {{"Failed"}, 2, 0, State::Retry, 200, "so it is"},
      {{"Failed"}, 3, 0, State::Rejected, {}, "so it is"},
      {{"Provisioned", "BookingExpired"}, 1, 0, State::Retry, 120, "Retrying after booking expired"},
      {{"Provisioned", "BookingExpired", "CapacityRevoked"}, 0, 0, State::Rejected, {}, "so it is"},
  }));
  CAPTURE(row.message);
  Ordering world("'retryStrategy': {'backoffMaxSeconds': 200},");
  world.check().retry_count = row.retries;
  world.order(row.reached);
  CHECK(world.requests.front()->meta.key.name.str().ends_with("-nodes-" + std::to_string(row.retries + 1)));
  world.now += std::chrono::minutes{row.minutes};

  world.check() = world.step().states.at(0);
  CHECK(world.check().state == row.state);
  CHECK(world.check().requeue_after_seconds == row.delay);
  CHECK_THAT(world.check().message.string(), Catch::Contains(row.message));
  CHECK(world.check().pod_set_updates.size() == (row.state == State::Ready ? 1 : 0));
  const lifecycle::ProvisioningStep next = world.step();
  CHECK((next.states.empty() && !next.missing && next.needless == nullptr));
}

TEST_CASE("no nodes are ordered for pods that ask for no managed resource") {
  Ordering world("'managedResources': ['example.com/gpu'],");
  CHECK(world.step().states.at(0).state == State::Ready);
}

TEST_CASE("a request serves only the quota reservation that it was made for") {
  Ordering world;
  world.order({"Provisioned"});
  world.workload.value().status.evictions.push_back({.reason = api::reason::preempted, .count = 1});
  CHECK(world.step().needless == world.requests.front().get());
  world.requests.clear();
  CHECK(world.step().missing);
  world.evict();
  CHECK_FALSE(world.step().missing);
}

}  // namespace
}  // namespace berth::test::provisioning_test
