// Input: the lines of a watch. They go through an informer, and each object through the decoders of its `kind`.

#include <spdlog/spdlog.h>

#include <sstream>

#include "api/core/node.h"
#include "api/core/pod.h"
#include "api/core/pod_selectors.h"
#include "api/core/resource_claim.h"
#include "api/core/resource_quota.h"
#include "api/core/storage.h"
#include "api/kinds/built_in.h"
#include "api/kinds/job.h"
#include "api/kueue/gated_pod.h"
#include "api/kueue/pod_parent.h"
#include "api/kueue/queues.h"
#include "api/kueue/reservation.h"
#include "api/kueue/workload.h"
#include "api/pod_defaults.h"
#include "informers/informer.h"
#include "test/fuzz/target.h"
#include "test/support/fake_api.h"
#include "test/support/fake_loop.h"

namespace berth::fuzz {
namespace {

using namespace api;

template <typename... Types>
void decode_as_any_of(std::string_view kind, Json json) {
  ((kind == Types::kind.name ? void(Types::decode(json)) : void()), ...);
}

void check_job(const JobKind& kind, Json json) {
  const auto job = unless_refused<DecodeError>([&] { return Job::decode(kind, json); });
  if (!job || !job->problem.empty()) return;
  for (const JobPodSet& pods : job->pod_sets) {
    require(pods.count >= 0 && pods.min_count.value_or(0) <= pods.count, "a job without a problem has sound counts");
  }
}

struct AnyObject {
  static constexpr Kind kind{"v1", "Any", "any"};

  static AnyObject decode(Json json) {
    const std::string_view name = json["kind"].text();
    decode_as_any_of<Node, Pod, GatedPod, Service, PodDisruptionBudget, ResourceQuota, LimitRange, RuntimeClass,
                     PriorityClass, PersistentVolumeClaim, PersistentVolume, StorageClass, CsiNode, CsiDriver,
                     CsiStorageCapacity, VolumeAttachment, Workload, ResourceFlavor, ClusterQueue, LocalQueue, Cohort,
                     AdmissionCheck, Topology, WorkloadPriorityClass, Reservation>(name, json);
    decode_as_any_of<DeviceClass, DeviceTaintRule, ResourceClaim, ResourceClaimTemplate, ResourceSlice>(name, json);
    if (const ParentType* type = parent_type::of_kind(name)) PodParent::decode(*type, json);
    for (const JobKind& job_kind : built_in_kinds()) {
      if (job_kind.name.str() == name) check_job(job_kind, json);
    }
    return {decode_meta(json)};
  }

  ObjectMeta meta;
};

struct Watcher {
  Watcher() {
    objects.on_change(
        [this](const auto& before, const auto& after) { announced += (after ? 1 : 0) - (before ? 1 : 0); });
    set.start([] {});
    relist();
  }

  void relist() {
    loop.advance(std::chrono::seconds{10});
    if (server.pending() > 0) server.answer(200, R"({"metadata": {"resourceVersion": "1"}})");
    require(server.watches() == 1 && server.pending() == 0, "the informer watches again, whatever it was sent");
  }

  void take(std::string_view line) {
    server.emit(line);
    if (server.watches() == 0) relist();
    require(announced == std::ssize(objects), "handlers hear of each object that comes or goes");
    objects.for_each([&](const auto& object) { require(objects.get(object->meta.key) == object, "keys agree"); });
  }

  test::FakeLoop loop;
  test::FakeApi server;
  informers::InformerSet set{loop, server, [](const ObjectRef& /*object*/, std::string_view problem) {
                               require(!problem.empty(), "an undecodable object is told why");
                             }};
  informers::Informer<AnyObject> objects{set};
  std::ptrdiff_t announced = 0;
};

}  // namespace

void check(std::string_view input) {
  spdlog::set_level(spdlog::level::off);
  Watcher watcher;
  std::istringstream lines{std::string(input)};
  for (std::string line; std::getline(lines, line);) watcher.take(line);
}

}  // namespace berth::fuzz
