// The shapes of the pods that ask this cluster for accelerators.
#pragma once

#include <boost/container/small_vector.hpp>
#include <cstdint>
#include <span>
#include <vector>

#include "cache/nodes/cluster.h"
#include "cache/nodes/plan.h"

namespace berth::cache {

// An extended resource, or the devices of a DeviceClass.
struct Accelerator {
  bool operator==(const Accelerator&) const = default;

  Name name;
  bool is_device_class = false;
};

// A pod's request for one accelerator.
struct AcceleratorRequest {
  // Of a claim's alternatives, the first counts. Extended resources count as such even where devices back them.
  static boost::container::small_vector<AcceleratorRequest, 2> all_of(const api::Pod& pod, const DeviceNeeds& needs);
  bool operator==(const AcceleratorRequest& other) const {
    return accelerator == other.accelerator && amount == other.amount && devices == other.devices;
  }

  Accelerator accelerator;
  // So much of the extended resource, or so many devices.
  api::Amount amount = 0;
  // `claim` keeps `devices` alive. Both are null for an extended resource.
  const RequestMatcher* devices = nullptr;
  ClaimMatcherPtr claim;
};

// Counts the pods of the gangs that have been placed, the recent ones for more.
class UsualShapes {
 public:
  struct Shape {
    api::PodPtr pod;
    AcceleratorRequest request;
    double pods = 0;
  };

  static constexpr std::size_t most_usual = 32;

  // Returns whether the pods ask for any accelerator.
  bool note(const PodSetShape& set, DeviceCache& devices);
  // The commonest first.
  std::vector<Shape> commonest() const;

 private:
  void count(Shape shape);

  std::vector<Shape> shapes_;
  std::int32_t since_decay_ = 0;
};

}  // namespace berth::cache
