// Which devices suit a request, whoever uses them.
#pragma once

#include <memory>
#include <vector>

#include "api/core/resource_claim.h"
#include "cache/devices/pool.h"
#include "cache/devices/selector.h"

namespace berth::cache {

using DeviceClassPtr = std::shared_ptr<const api::DeviceClass>;
using TaintRules = std::vector<std::shared_ptr<const api::DeviceTaintRule>>;

// A request, with its class and its compiled selectors.
struct RequestMatcher {
  enum class Match : std::uint8_t {
    No,
    // A selector gave an error.
    Failed,
    // The device is selected, but has a taint that the request does not tolerate.
    Tainted,
    Yes,
  };

  Match test(const Pool& pool, Slot slot) const;
  // For a device that `Failed`.
  Name error_on(const api::Device& device) const;

  const api::DeviceRequest* request = nullptr;
  // Null if it does not exist. Then no device suits.
  DeviceClassPtr device_class;
  // The class's, and then the request's own.
  std::vector<std::shared_ptr<DeviceSelector>> selectors;
  const TaintRules* taint_rules = nullptr;
};

// The matchers of a claim's requests. Equal specs share one, so its address identifies the spec.
struct ClaimMatcher {
  // Why no node could serve the claim, as words that follow its name. Empty if one might.
  std::string problem() const;
  bool has_a_failing_selector() const;

  api::DeviceClaimPtr spec;
  // As `spec->requests`.
  std::vector<std::vector<RequestMatcher>> requests;
};

using ClaimMatcherPtr = std::shared_ptr<const ClaimMatcher>;

// The devices that one node can use.
struct NodeDevices {
  // Calls `visit(pool, slot)` for each, in the order in which they are given out.
  void for_each(const auto& visit) const {
    for (Pool* pool : pools) {
      for (Slot slot = 0; slot < pool->size(); ++slot) {
        if (pool->reaches(node, slot)) visit(*pool, slot);
      }
    }
  }

  // Null unless a pool is incomplete or invalid.
  const Pool* first_unusable() const;

  const api::Node& node;
  std::span<Pool* const> pools;
};

}  // namespace berth::cache
