// The search for specific devices on one node.
#pragma once

#include <boost/container/small_vector.hpp>
#include <span>

#include "cache/devices/matcher.h"

namespace berth::cache {

// A device that is chosen for a request. Void once its pool changes.
struct DeviceUse {
  const api::Device& device() const { return (*pool)[slot]; }
  // A `sign` of 1 adds it to the pool's usage, and -1 takes it out again.
  void count(int sign) const { pool->usage().add(slot, *matcher->request, sign); }

  Pool* pool = nullptr;
  Slot slot = 0;
  // The position of the device's claim in the search.
  std::uint32_t claim = 0;
  const RequestMatcher* matcher = nullptr;
};

using DeviceUses = boost::container::small_vector<DeviceUse, 8>;
using ClaimList = boost::container::small_vector<const ClaimMatcher*, 4>;

struct SearchResult {
  static constexpr std::int64_t few_steps = 100;

  enum class Outcome : std::uint8_t { Found, Impossible, GaveUp };

  explicit operator bool() const { return outcome == Outcome::Found; }

  Outcome outcome = Outcome::Impossible;
  // The search took back more than `few_steps` tries.
  bool is_costly = false;
  // In the order of the claims and their requests.
  DeviceUses devices;
};

// Finds devices for all the claims at once, as kube-scheduler does: depth first over claims, requests and devices, and
// the first solution wins. Takes no device that one of the `unserved` claims could use, and gives up after `steps`
// tries that it had to take back. Leaves the pools' usage as it was.
SearchResult search_devices(const NodeDevices& node, std::span<const ClaimMatcher* const> claims, std::int64_t steps,
                            std::span<const ClaimMatcher* const> unserved = {});

// Whether using the device could keep the claim from being served on the node.
bool is_wanted_by(const ClaimMatcher& claim, const NodeDevices& node, const Pool& pool, Slot slot);

}  // namespace berth::cache
