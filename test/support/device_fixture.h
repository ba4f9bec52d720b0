// DRA objects as scraps of JSON, all of one driver, and a fixture that gives their devices to pods and gangs.
#pragma once

#include <string>
#include <vector>

#include "test/support/gang_fixture.h"

namespace berth::test {

using Scraps = std::vector<std::string>;

// A device with the attributes `model` and `root`. `more` are further members.
std::string device(std::string_view name, std::string_view model = "h100", int root = 0, std::string_view more = {});
// Devices `g0` and up, one for each model.
Scraps gpus(const Scraps& models);
// The members of a request for the class `gpu`. An empty `model` selects any.
std::string asking(std::int64_t count, std::string_view model = {}, std::string_view more = {});
// The members of a claim's `devices`. The requests are named `r0` and up.
std::string exactly(const Scraps& requests, std::string_view more = {});
inline const std::string same_root = "'constraints':[{'matchAttribute':'d.io/root'}]";

struct SliceSketch {
  std::string pool;
  Scraps devices;
  // Where it says nothing: the node that has the pool's name.
  std::string reach{};
  int generation = 1;
  int part = 0;
  int parts = 1;
  std::string more{};
};

void put_slice(FakeCluster& cluster, const SliceSketch& slice);
// A class without selectors, unless `spec` has some.
void put_class(FakeCluster& cluster, const std::string& name = "gpu", const std::string& spec = {});
void put_claim_template(FakeCluster& cluster, const std::string& ns, const std::string& name,
                        const std::string& devices);

// Starts with the class `gpu`, and a node for each slice that names none.
struct DeviceFixture : GangFixture {
  explicit DeviceFixture(const std::vector<SliceSketch>& slices = {});

  void put_claim(const std::string& name, const std::string& devices, const std::string& status = {},
                 const std::string& metadata = {});
  // Stores a claim that has these devices of the pool, and is reserved for the pod of the same name.
  void put_allocated(const std::string& name, const std::string& pool, const Scraps& names);
  // Makes a claim from a template for the pod, as the claim controller does, and returns the pod that uses it.
  PodSketch claimant(PodSketch pod, const std::string& devices);
  // Adds such a pod and settles. Returns its devices, as `pool/device`, or else why it waits.
  std::string give(const PodSketch& pod, const std::string& devices) { return give(claimant(pod, devices)); }
  std::string give(const PodSketch& pod);
  // A pod set whose template has a claim with these devices.
  static PodSetShape claiming(std::int32_t count, const std::string& devices, const std::string& name = "main");
  // The allocated, held and free devices of the class `gpu`, such as `1/2/5`.
  std::string usage();
};

// Sorted, as `pool/device`.
std::string devices_in(const scheduler::Binding& binding);

}  // namespace berth::test
