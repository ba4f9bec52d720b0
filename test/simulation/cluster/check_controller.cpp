#include "test/simulation/cluster/stand_in.h"
#include "test/simulation/fill.h"

namespace berth::simulation {
namespace {

constexpr int retry_percent = 15;

bool awaits_answer(const Workload& workload) {
  return workload.holds_quota() && !workload.is("Evicted") && !workload.pending_checks.empty();
}

class CheckController final : public StandIn {
 public:
  explicit CheckController(World& world) : StandIn(world) {}

 private:
  bool notice(const Change& change) override {
    return change.now<Workload>() != nullptr && awaits_answer(*change.now<Workload>());
  }

  void sync() override {
    for (const Ptr<Workload>& workload : world_.store.all<Workload>()) {
      if (!awaits_answer(*workload)) continue;
      const std::string answer =
          fill(R"({"status": {"admissionChecks": [{"name": "$", "state": "$"}]}})", workload->pending_checks.front(),
               world_.mishap(retry_percent) ? "Retry" : "Ready");
      world_.store.patch("check", workload->key,
                         {.body = answer, .type = client::content_type::strategic_merge_patch, .of_status = true});
    }
  }
};

}  // namespace

std::unique_ptr<StandIn> make_check_controller(World& world) { return std::make_unique<CheckController>(world); }

}  // namespace berth::simulation
