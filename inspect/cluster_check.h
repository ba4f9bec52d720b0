// The report of `berth check-cluster`: how a cluster that runs Kueue would behave differently under Berth.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "inspect/cluster_snapshot.h"

namespace berth::inspect {

struct Finding {
  enum class Severity : std::uint8_t {
    // Work would stop, stall or escape its quota.
    Breaks,
    Changes,
  };

  Severity severity = Severity::Changes;
  std::string difference;
  std::string remedy;
  // Each as `Kind namespace/name`, sorted.
  std::vector<std::string> objects{};
};

struct ClusterCheck {
  Time now;
  // Findings of severity Breaks come first.
  std::vector<Finding> findings;
  Caveats caveats;
};

// `config_file` is Kueue's Configuration, or empty to read that from the cluster. Throws std::runtime_error if the file
// cannot be loaded, or the cluster has no Kueue.
ClusterCheck check_cluster(const api::ClusterReader& reader, const std::string& config_file, Time now);

}  // namespace berth::inspect
