#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "api/core/pod.h"

namespace berth::api {

// A core/v1 ResourceQuota, as far as it limits pods and the ResourceClaims that are made for them.
struct ResourceQuota {
  static constexpr Kind kind{"v1", "ResourceQuota", "resourcequotas"};
  static ResourceQuota decode(Json json);

  struct Ceiling {
    enum class Measure : std::uint8_t { Pods, Requests, Limits, Claims };

    // Whether the API server refuses the pod because a container does not state this.
    bool is_unstated_by(const Pod& pod) const;

    // As the object spells it, such as `requests.cpu`.
    Name key;
    Measure measure = Measure::Pods;
    Name resource;
    Amount hard = 0;
    Amount used = 0;
  };

  // Whether a pod is within all its scopes.
  bool covers(const PodScopes& pod) const;

  ObjectMeta meta;
  // The key of each is the scope's name.
  std::vector<Requirement> scopes;
  std::vector<Ceiling> ceilings;
};

// What some pods count for in a ResourceQuota.
class PodLoad {
 public:
  // A negative number of `pods` takes them out again.
  void add(const Pod& pod, Total pods);
  Total of(const ResourceQuota& quota, const ResourceQuota::Ceiling& ceiling) const;
  bool empty() const { return by_scopes_.empty(); }

 private:
  struct Sums {
    Total pods = 0;
    NameMap<Total> requests;
    NameMap<Total> limits;
    // By the ResourceQuota's key. Only pods that do not exist yet add to it: a real one's claims are in the status.
    NameMap<Total> claims;
  };

  std::map<PodScopes, Sums> by_scopes_;
};

}  // namespace berth::api
