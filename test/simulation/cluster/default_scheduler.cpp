#include "base/json.h"
#include "test/simulation/checks/accounts.h"
#include "test/simulation/cluster/stand_in.h"

namespace berth::simulation {
namespace {

bool matches_selector(const Pod& pod, const Node& node) {
  JsonParser parser;
  for (const Json wanted : parser.parse(pod.text)["spec"]["nodeSelector"].members()) {
    if (node.label(wanted.key()) != wanted.text()) return false;
  }
  return true;
}

class DefaultScheduler final : public StandIn {
 public:
  explicit DefaultScheduler(World& world) : StandIn(world) {}

 private:
  bool notice(const Change& change) override { return change.is<Pod>() || change.is<Node>(); }

  void sync() override {
    for (const Ptr<Pod>& pod : world_.store.all<Pod>()) {
      if (!pod->placed && pod->node.empty() && pod->is_live() && !pod->gated) place(*pod);
    }
  }

  void place(const Pod& pod) {
    for (const Ptr<Node>& node : world_.store.all<Node>()) {
      if (!pod.requests.fits_in(free_room(world_.store, *node)) || !matches_selector(pod, *node)) continue;
      world_.store.bind("scheduler", pod.key, pod.uid, node->key.name);
      return;
    }
  }
};

}  // namespace

std::unique_ptr<StandIn> make_default_scheduler(World& world) { return std::make_unique<DefaultScheduler>(world); }

}  // namespace berth::simulation
