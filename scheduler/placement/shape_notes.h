#pragma once

#include <memory>

#include "scheduler/placement/ranking.h"
#include "scheduler/placement/survey.h"

namespace berth::scheduler::placement {

// What has been worked out about each node for pods like one, kept so that only the nodes that change are looked at
// again. Each part is filled in when it is first used.
struct ShapeNotes {
  api::PodPtr like;
  Ranking packing;
  Ranking spreading;
  // By how little must go before the node takes such a pod.
  Ranking nearness;
  Survey survey;
};

// Those of the shapes that were asked for longest ago are forgotten.
std::shared_ptr<ShapeNotes> notes_on(const api::PodPtr& pod, cache::NodeState& state);

}  // namespace berth::scheduler::placement
