#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "simulator/input/object.h"

namespace berth::simulator {

// A long trace repeats a few Jobs under many names, and taking each through the webhooks and the controller is half the
// work of a run. Once two that differ only in name and times have got Workloads that differ only in those names, the
// others' are made by renaming.
class Moulds {
 public:
  // What a Job has that the others of its mould have not.
  struct Names {
    std::string job;
    std::string uid;
    std::string workload;
  };
  struct Sample {
    // Its manifest, without its name and times.
    std::string rest;
    Names names;
  };

  // `json` is its manifest. Empty unless it is a new batch Job with an ordinary name.
  static std::optional<Sample> sample_of(const Object& object, Json json);

  // Its Workload in JSON. Empty until its mould is proven.
  std::optional<std::string> cast(const Sample& sample) const;
  // For one that got this Workload without a remark.
  void learn(Sample sample, std::string workload);

 private:
  struct Mould {
    Names names;
    std::string workload;
    bool is_proven = false;
  };

  std::unordered_map<std::string, Mould> by_rest_;
};

}  // namespace berth::simulator
