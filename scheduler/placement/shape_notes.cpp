#include "scheduler/placement/shape_notes.h"

#include <algorithm>
#include <any>

namespace berth::scheduler::placement {
namespace {

// The most recently used first.
using Notebook = std::vector<std::shared_ptr<ShapeNotes>>;

constexpr std::size_t most_shapes = 64;

// Whether the local filters and the estimates treat the two the same.
bool ranks_alike(const api::Pod& left, const api::Pod& right) {
  const api::PodRules& ours = left.rules();
  const api::PodRules& theirs = right.rules();
  return left.scored_cpu == right.scored_cpu && left.scored_memory == right.scored_memory &&
         left.requests == right.requests && left.node_name == right.node_name &&
         left.node_selector == right.node_selector && left.tolerations == right.tolerations &&
         ours.node_affinity == theirs.node_affinity && ours.preferred_nodes == theirs.preferred_nodes &&
         ours.ports == theirs.ports;
}

}  // namespace

std::shared_ptr<ShapeNotes> notes_on(const api::PodPtr& pod, cache::NodeState& state) {
  if (!state.notes().has_value()) state.notes() = Notebook();
  auto& notebook = std::any_cast<Notebook&>(state.notes());
  auto found = std::ranges::find_if(notebook, [&](const auto& notes) { return ranks_alike(*notes->like, *pod); });
  if (found == notebook.end()) {
    if (notebook.size() == most_shapes) notebook.pop_back();
    found = notebook.insert(notebook.end(), std::make_shared<ShapeNotes>(pod));
  }
  std::rotate(notebook.begin(), found, std::next(found));
  return notebook.front();
}

}  // namespace berth::scheduler::placement
