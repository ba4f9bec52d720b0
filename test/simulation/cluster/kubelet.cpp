#include "test/simulation/checks/accounts.h"
#include "test/simulation/cluster/stand_in.h"
#include "test/simulation/fill.h"

namespace berth::simulation {
namespace {

constexpr Actor kubelet_actor = "kubelet";
constexpr int failure_percent = 6;

class Kubelet final : public StandIn {
 public:
  explicit Kubelet(World& world) : StandIn(world) {}

 private:
  using Step = void (Kubelet::*)(const Pod&);

  bool notice(const Change& change) override {
    const Pod* pod = change.now<Pod>();
    const Pod* was = change.was<Pod>();
    if (pod == nullptr || was == nullptr || pod->node.empty()) return false;
    if (was->node.empty()) after(world_.dice.skewed(5s), *pod, &Kubelet::start);
    if (pod->deleted && !was->deleted) after(world_.dice.skewed(25s), *pod, &Kubelet::stop);
    return false;
  }

  void after(Duration delay, const Pod& pod, Step step) {
    world_.clock.later(delay, [this, step, was = world_.store.latest(pod)] {
      if (const auto now = std::static_pointer_cast<const Pod>(world_.store.latest(*was))) (this->*step)(*now);
    });
  }

  // Two schedulers may have chosen the same room.
  void start(const Pod& pod) {
    if (!pod.is_live()) return;
    const Ptr<Node> node = world_.store.find<Node>("", pod.node);
    if (!node) return after(10s, pod, &Kubelet::start);
    const Amounts running = requests_on(world_.store, *node, [](const Pod& other) { return other.phase == "Running"; });
    if (!pod.requests.fits_in(node->allocatable - running)) return set_phase(pod, "Failed");
    after(std::chrono::seconds{pod.run_seconds}, pod, &Kubelet::finish);
    set_phase(pod, "Running");
  }

  void finish(const Pod& pod) {
    if (!pod.is_live() || pod.endless) return;
    if (pod.run_seconds == 0 && !world_.closing) return after(10s, pod, &Kubelet::finish);
    set_phase(pod, world_.mishap(failure_percent) ? "Failed" : "Succeeded");
  }

  void stop(const Pod& pod) {
    if (!pod.has_ended()) set_phase(pod, "Failed");
    world_.store.remove(kubelet_actor, pod.key, pod.uid, true);
  }

  void set_phase(const Pod& pod, std::string_view phase) {
    world_.store.patch(kubelet_actor, pod.key,
                       {.body = fill(R"({"status": {"phase": "$", "conditions": [{"type": "Ready", "status": "$"}]}})",
                                     phase, phase == "Running" ? "True" : "False"),
                        .type = client::content_type::strategic_merge_patch,
                        .of_status = true});
  }
};

}  // namespace

std::unique_ptr<StandIn> make_kubelet(World& world) { return std::make_unique<Kubelet>(world); }

}  // namespace berth::simulation
