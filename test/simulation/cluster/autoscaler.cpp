#include "base/json.h"
#include "test/simulation/cluster/stand_in.h"
#include "test/simulation/fill.h"

namespace berth::simulation {
namespace {

using namespace std::chrono_literals;

constexpr Actor autoscaler_actor = "autoscaler";
constexpr std::string_view requests = "provisioningrequests";
// Every booking ends, as Cluster Autoscaler's does, so a job whose nodes went to others orders again before a run
// rests.
constexpr Duration booking = 100s;

class Autoscaler final : public StandIn {
 public:
  explicit Autoscaler(World& world) : StandIn(world) {}

 private:
  bool notice(const Change& change) override {
    if (change.before || change.after->key.resource != requests) return false;
    world_.clock.later(world_.dice.skewed(world_.stormy ? 90s : 5s),
                       [this, request = change.after] { answer(*request); });
    return false;
  }

  void answer(const Object& request) {
    if (!world_.store.latest(request)) return;
    if (world_.mishap(15)) return report(request, "Failed");
    JsonParser parser;
    for (const Json pod_set : parser.parse(request.text)["spec"]["podSets"].items()) {
      const Ptr<Object> pods =
          world_.store.find({"podtemplates", request.key.ns, pod_set["podTemplateRef"]["name"].string()});
      if (!pods) return report(request, "Failed");
      for (int left = pod_set["count"].int32(); left > 0; --left)
        world_.clock.later(world_.dice.skewed(15s),
                           [this, pods, asked = world_.store.latest(request)] { add_node(*pods, *asked); });
    }
    report(request, "Provisioned");
    world_.clock.later(booking, [this, asked = world_.store.latest(request)] { report(*asked, "BookingExpired"); });
    if (!world_.mishap(20)) return;
    world_.clock.later(world_.dice.skewed(60s), [this, asked = world_.store.latest(request)] {
      report(*asked, world_.dice.one_of({"BookingExpired", "BookingExpired", "CapacityRevoked"}));
    });
  }

  // The node holds just one such pod.
  void add_node(const Object& pod_template, const Object& request) {
    if (!world_.store.latest(request)) return;
    JsonParser parser;
    const Json spec = parser.parse(pod_template.text)["template"]["spec"];
    const Json asked = (*spec["containers"].items())["resources"]["requests"];
    const std::string name = fill("new$", ++nodes_made_);
    world_.store.create(autoscaler_actor, fill(R"({"kind": "Node",
        "metadata": {"name": "$", "labels": {"pool": "$", "rack": "new", "kubernetes.io/hostname": "$"}},
        "status": {"allocatable": {"cpu": "$", "example.com/gpu": "$", "pods": "110"}}})",
                                               name, spec["nodeSelector"]["pool"].text(), name, asked["cpu"].text(),
                                               asked["example.com/gpu"].text("0")));
  }

  void report(const Object& request, std::string_view condition) {
    if (!world_.store.latest(request)) return;
    world_.store.patch(autoscaler_actor, request.key,
                       {.body = fill(R"({"status": {"conditions": [{"type": "$", "status": "True"}]}})", condition),
                        .type = client::content_type::strategic_merge_patch,
                        .of_status = true});
  }

  int nodes_made_ = 0;
};

}  // namespace

std::unique_ptr<StandIn> make_autoscaler(World& world) { return std::make_unique<Autoscaler>(world); }

}  // namespace berth::simulation
