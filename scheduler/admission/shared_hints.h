#pragma once

#include <optional>
#include <vector>

#include "scheduler/framework/admission_context.h"
#include "scheduler/framework/relaxed_pod.h"

namespace berth::scheduler {

// The hints of an inadmissible group, loosened so that groups which are nearly alike can share a WaitingList.
// Whatever would let the group start satisfies these hints too.
class SharedHints {
 public:
  // Empty if the group waits for something that is its own.
  static std::optional<SharedHints> of(const AdmissionContext& context, const cache::RequeueHints& own);

  std::size_t key() const { return key_; }
  // A capacity hint counts the room on all nodes, and not only on those that change from now on.
  cache::RequeueHints take(config::NodeScoring scoring) &&;

 private:
  SharedHints(const AdmissionContext& context, const cache::RequeueHints& own);

  template <typename Value>
  void mix(const Value& value) {
    key_ = mix_hash(key_, std::hash<Value>{}(value));
  }
  void add_quota(const cache::RequeueHints& own);
  void add_room(const AdmissionContext& context, const cache::RequeueHints& own);

  cache::RequeueHints hints_;
  // A relaxed pod for each capacity hint.
  std::vector<RelaxedPod> pods_;
  std::size_t key_ = 0;
};

}  // namespace berth::scheduler
