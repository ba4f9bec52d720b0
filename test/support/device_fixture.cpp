#include "test/support/device_fixture.h"

#include <fmt/format.h>

#include "api/core/pod_shape.h"

namespace berth::test {
namespace {

std::string also(std::string_view members) { return members.empty() ? "" : fmt::format(",{}", members); }

std::string from_template(std::string_view name) {
  return fmt::format("'resourceClaims':[{{'name':'gpus','resourceClaimTemplateName':'{}'}}]", name);
}

}  // namespace

std::string device(std::string_view name, std::string_view model, int root, std::string_view more) {
  return fmt::format("{{'name':'{}','attributes':{{'model':{{'string':'{}'}},'root':{{'int':{}}}}}{}}}", name, model,
                     root, also(more));
}

Scraps gpus(const Scraps& models) {
  Scraps devices;
  for (const std::string& model : models) devices.push_back(device(fmt::format("g{}", devices.size()), model));
  return devices;
}

std::string asking(std::int64_t count, std::string_view model, std::string_view more) {
  const std::string selector =
      fmt::format(R"('selectors':[{{'cel':{{'expression':'device.attributes[\'d.io\'].model == \'{}\''}}}}])", model);
  return fmt::format("'deviceClassName':'gpu','count':{}{}{}", count, also(model.empty() ? "" : selector), also(more));
}

std::string exactly(const Scraps& requests, std::string_view more) {
  Scraps named;
  for (const std::string& each : requests)
    named.push_back(fmt::format("{{'name':'r{}','exactly':{{{}}}}}", named.size(), each));
  return fmt::format("'requests':[{}]{}", fmt::join(named, ","), also(more));
}

void put_slice(FakeCluster& cluster, const SliceSketch& slice) {
  cluster.put_json<api::ResourceSlice>(
      fmt::format("'name':'{}-{}-{}'", slice.pool, slice.generation, slice.part),
      fmt::format("'spec':{{'driver':'d.io','pool':{{'name':'{}','generation':{},'resourceSliceCount':{}}},{},'devices'"
                  ":[{}]{}}}",
                  slice.pool, slice.generation, slice.parts,
                  slice.reach.empty() ? fmt::format("'nodeName':'{}'", slice.pool) : slice.reach,
                  fmt::join(slice.devices, ","), also(slice.more)));
}

void put_class(FakeCluster& cluster, const std::string& name, const std::string& spec) {
  cluster.put_json<api::DeviceClass>(fmt::format("'name':'{}'", name), fmt::format("'spec':{{{}}}", spec));
}

void put_claim_template(FakeCluster& cluster, const std::string& ns, const std::string& name,
                        const std::string& devices) {
  cluster.put_json<api::ResourceClaimTemplate>(fmt::format("'name':'{}','namespace':'{}'", name, ns),
                                               fmt::format("'spec':{{'spec':{{'devices':{{{}}}}}}}", devices));
}

DeviceFixture::DeviceFixture(const std::vector<SliceSketch>& slices) {
  put_class(*this);
  for (const SliceSketch& slice : slices) {
    if (slice.reach.empty()) add_node({slice.pool});
    put_slice(*this, slice);
  }
}

void DeviceFixture::put_claim(const std::string& name, const std::string& devices, const std::string& status,
                              const std::string& metadata) {
  put_json<api::ResourceClaim>(
      fmt::format("'name':'{0}','uid':'claim-{0}','namespace':'default'{1}", name, also(metadata)),
      fmt::format("'spec':{{'devices':{{{}}}}},'status':{{{}}}", devices, status));
}

void DeviceFixture::put_allocated(const std::string& name, const std::string& pool, const Scraps& names) {
  Scraps results;
  for (const std::string& each : names)
    results.push_back(fmt::format("{{'request':'r0','driver':'d.io','pool':'{}','device':'{}'}}", pool, each));
  put_claim(
      name, exactly({asking(std::ssize(names))}),
      fmt::format("'allocation':{{'devices':{{'results':[{0}]}},'nodeSelector':{{'nodeSelectorTerms':[{{'matchFields':"
                  "[{{'key':'metadata.name','operator':'In','values':['{1}']}}]}}]}}}},"
                  "'reservedFor':[{{'resource':'pods','name':'{2}','uid':'uid-{2}'}}]",
                  fmt::join(results, ","), pool, name),
      fmt::format("'finalizers':['{0}'],'ownerReferences':[{{'controller':true,'name':'{1}','uid':'uid-{1}'}}]",
                  api::claim_finalizer.str(), name));
}

PodSketch DeviceFixture::claimant(PodSketch pod, const std::string& devices) {
  put_claim(pod.name, devices, {},
            fmt::format(
                "'annotations':{{'{0}':'gpus'}},'ownerReferences':[{{'controller':true,'name':'{1}','uid':'uid-{1}'}}]",
                api::annotation::pod_claim_name, pod.name));
  pod.spec = from_template("t") + also(pod.spec);
  pod.status = fmt::format("'resourceClaimStatuses':[{{'name':'gpus','resourceClaimName':'{}'}}]", pod.name);
  return pod;
}

std::string DeviceFixture::give(const PodSketch& pod) {
  const api::PodPtr added = add_pod(pod);
  const scheduler::Decisions decisions = settle();
  for (const scheduler::Binding& binding : decisions.bindings) {
    if (binding.pod->meta.key == added->meta.key) return devices_in(binding);
  }
  std::string why;
  for (const scheduler::PendingPod& notice : decisions.pending_pods) {
    if (notice.pod->meta.key == added->meta.key) why = notice.why->message();
  }
  return why;
}

PodSetShape DeviceFixture::claiming(std::int32_t count, const std::string& devices, const std::string& name) {
  PodSetShape set = set_of(count, {.spec = from_template("t")}, name);
  std::vector<api::PodResourceClaim> claims = set.pod->rules().resource_claims;
  claims.front().spec =
      api::ResourceClaimTemplate::decode(parse("{'spec':{'spec':{'devices':{" + devices + "}}}}")).spec;
  set.pod = shared(api::with_resource_claims(*set.pod, std::move(claims)));
  return set;
}

std::string DeviceFixture::usage() {
  const auto all = nodes.cluster().devices().usage_by_class();
  const cache::DeviceClassUsage& counts = *std::ranges::find(all, Name("gpu"), &cache::DeviceClassUsage::device_class);
  return fmt::format("{}/{}/{}", counts.allocated, counts.held, counts.free);
}

std::string devices_in(const scheduler::Binding& binding) {
  Scraps names;
  for (const auto& choice : binding.choices) {
    const api::AllocationPtr& allocation = std::get<cache::DeviceChoice>(choice).allocation;
    if (!allocation) continue;
    for (const api::AllocatedDevice& each : allocation->devices)
      names.push_back(fmt::format("{}/{}", each.pool.str(), each.device.str()));
  }
  std::ranges::sort(names);
  return joined(names);
}

}  // namespace berth::test
