#pragma once

#include <string>
#include <vector>

#include "api/resources.h"

namespace berth::api {

// Charges quota in other resources than a pod asks for: each output is the input times the output's factor.
struct Transformation {
  Name input;
  // Whether the input is still charged as well.
  bool retain = true;
  // A further factor: the pod's request for this resource, if it has one.
  Name multiply_by;
  Quantities outputs;

  bool operator==(const Transformation&) const = default;
};

// The Configuration's `resources` block.
struct ResourceRules {
  std::vector<std::string> excluded_prefixes;
  std::vector<Transformation> transformations;
  // Whether a request that a ClusterQueue does not cover goes uncharged, instead of blocking the Workload.
  bool ignore_undeclared = false;

  // What one pod with these requests is charged. An output is never transformed again.
  Resources charge_for(const Quantities& requests) const;
  bool operator==(const ResourceRules&) const = default;
};

// The Configuration's `admissionFairSharing` block: how a LocalQueue's past usage is counted.
struct UsageRules {
  // Zero: past usage counts for nothing.
  Duration half_life{};
  // Above zero.
  Duration sampling_interval = std::chrono::minutes{5};
  // Finite and not negative. A resource that is not listed weighs 1.
  NameMap<double> resource_weights;
};

}  // namespace berth::api
