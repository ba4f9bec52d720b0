#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "api/kueue/workload.h"
#include "simulator/input/object.h"

namespace berth::simulator {

// A long trace repeats a few Jobs under many names, and taking each through the webhooks and the controller is half the
// work of a run. Jobs that differ only in name and times get a copy of the first one's Workload instead.
class WorkloadMemo {
 public:
  // Equal for Jobs that differ in nothing else. Empty unless the object is a new batch Job with an ordinary name.
  static std::optional<std::string> key_of(const Object& object, Json manifest);

  void add(std::string key, std::shared_ptr<const api::Workload> workload);
  // The Workload, to be called `name`, of a Job with that key. Empty unless the key has been added.
  std::optional<api::Workload> copy_for(const std::string& key, const Object& job, Json manifest,
                                        const Name& name) const;

 private:
  std::unordered_map<std::string, std::shared_ptr<const api::Workload>> workloads_;
};

}  // namespace berth::simulator
