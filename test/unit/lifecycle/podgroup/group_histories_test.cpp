#include <catch2/catch.hpp>
#include <random>

#include "test/unit/lifecycle/pod_group_fixture.h"

namespace berth::test::group_histories_test {
namespace {

using lifecycle::GroupKind;
using Phase = api::GatedPod::Phase;

// Berth's steps, the kubelet's and those of users, in a random order.
class History {
 public:
  History(GroupKind kind, unsigned seed) : random_(seed), kind_(kind), size_(1 + below(3)), world(kind, size_) {
    if (chance(4)) annotations_ += "'kueue.x-k8s.io/pod-group-serving':'true',";
    if (chance(4)) annotations_ += "'kueue.x-k8s.io/pod-group-fast-admission':'true',";
    if (chance(6)) annotations_ += "'kueue.x-k8s.io/retriable-in-group':'false',";
    if (kind == GroupKind::Set) world.put_stateful_set(size_);
  }

  void step() {
    const int dice = below(20);
    if (dice < 3) {
      world.step_group();
    } else if (dice < 8) {
      world.step_pod_action(static_cast<std::size_t>(below(8)));
    } else if (dice < 12) {
      world.step_workload();
    } else if (dice < 14) {
      world.admit();
    } else if (dice < 16) {
      world.step_kubelet();
    } else if (dice < 18) {
      add_pod();
    } else {
      interfere();
    }
  }

 private:
  int below(int bound) { return std::uniform_int_distribution(0, bound - 1)(random_); }
  bool chance(int one_in) { return below(one_in) == 0; }

  void add_pod() {
    if (kind_ == GroupKind::Lone ? !world.pods.empty() || world.workload : world.pods.size() > 5) return;
    const bool odd = kind_ == GroupKind::Plain && chance(6);
    world.add({.name = std::to_string(++pods_made_),
               .cpus = odd ? 1 + below(3) : 1,
               .annotations = annotations_,
               .queue = odd && chance(3) ? "other" : "team"});
  }

  void interfere() {
    const int dice = below(12);
    if (dice < 7 && !world.pods.empty()) {
      const api::GatedPod pod = std::next(world.pods.begin(), below(static_cast<int>(world.pods.size())))->second;
      if (dice < 3) return world.remove(pod.meta.key.name);
      if (pod.phase == Phase::Running) world.end(pod.meta.key.name, dice < 5 ? Phase::Failed : Phase::Succeeded);
    } else if (dice < 9 && world.workload && world.workload->status.reservation() != nullptr) {
      world.evict();
    } else if (dice == 9 && world.workload && chance(2)) {
      world.delete_workload();
    } else if (dice == 10 && kind_ == GroupKind::Set) {
      world.put_stateful_set(below(4), 1, chance(4) ? "other" : "team");
    } else {
      world.now += std::chrono::seconds{below(100)};
    }
  }

  std::mt19937 random_;
  GroupKind kind_;
  int size_;
  std::string annotations_;
  int pods_made_ = 0;

 public:
  PodGroupFixture world;
};

TEST_CASE("in any history pods run only within their quota, and deleting them leaves nothing") {
  const GroupKind kind = GENERATE(GroupKind::Lone, GroupKind::Plain, GroupKind::Set);
  int starts = 0;
  int releases = 0;
  for (unsigned seed = 0; seed < 100; ++seed) {
    CAPTURE(kind, seed);
    History history(kind, seed);
    PodGroupFixture& world = history.world;
    if (seed % 2 == 1) world.stops_as = Phase::Succeeded;
    for (int step = 0; step < 300; ++step) {
      const std::int64_t used = world.used();
      const std::int64_t charged = world.charged();
      history.step();
      starts += world.used() > used ? 1 : 0;
      releases += world.charged() < charged ? 1 : 0;
      if (world.used() > world.charged()) FAIL("step " << step << ": " << world.pod_states());
    }

    world.run();
    REQUIRE(world.used() <= world.charged());
    for (const auto& [name, pod] : std::map(world.pods)) {
      if (world.pods.contains(name)) world.remove(name);
    }
    world.parent.reset();
    world.now += lifecycle::replacement_patience;
    world.settle();
    REQUIRE(world.pod_states().empty());
    REQUIRE_FALSE(world.workload);
  }
  CHECK(starts > 200);
  CHECK(releases > 100);
}

}  // namespace
}  // namespace berth::test::group_histories_test
