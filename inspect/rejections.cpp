#include "inspect/rejections.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "scheduler/framework/filters.h"

namespace berth::inspect {
namespace {

// By reason, and whether fewer pods could help.
using Rows = std::map<std::pair<std::string, bool>, Rejections::Reason>;

Rejections::Reason& count(Rows& rows, const scheduler::FilterReason& reason, const Name& detail,
                          const cache::NodeInfo& node) {
  const std::string text = fmt::format("{}{}{}", reason.text, detail.empty() ? "" : " ", detail.str());
  Rejections::Reason& row = rows[{text, preemption_may_help(&reason)}];
  row.reason = text;
  row.nodes.push_back(node.name);
  return row;
}

bool is_shortage(scheduler::FilterStatus rejection) {
  return rejection == &scheduler::ResourceFilter::insufficient || rejection == &scheduler::ResourceFilter::too_small;
}

// The filter is asked about one resource at a time.
void count_shortages(Rows& rows, const api::Pod& pod, const cache::NodeInfo& node) {
  for (const auto& [resource, amount] : pod.requests) {
    const api::Pod probe{.requests = {{resource, amount}}};
    const scheduler::FilterStatus rejection = scheduler::ResourceFilter(probe).check(node);
    if (!is_shortage(rejection)) continue;
    const bool in_use = preemption_may_help(rejection);
    auto& shortage = count(rows, *rejection, resource, node).shortage;
    const api::Total free = in_use ? node.resource(resource).free() : node.resource(resource).allocatable;
    shortage = {resource, amount, std::max(free, shortage ? shortage->most_free : 0), in_use};
  }
}

}  // namespace

Rejections rejections_of(cache::NodeState& state, const api::Pod& pod) {
  const scheduler::Filters filters(state, pod);
  if (const auto& refusal = filters.pre_filter_error()) return {.refusal = refusal->message};
  Rejections all;
  Rows rows;
  for (const cache::NodeInfo& node : state.cluster().nodes()) {
    if (!node.node) continue;
    const scheduler::FilterStatus rejection = filters.check(node);
    if (rejection == scheduler::passes) {
      all.passing.push_back(node.name);
    } else if (is_shortage(rejection)) {
      cache::Trial trial(state.cluster());
      filters.add_nominees(node, trial);
      count_shortages(rows, pod, node);
    } else {
      const bool tainted = rejection == &scheduler::TaintFilter::tainted;
      count(rows, *rejection, tainted ? api::first_repelling(node.node->taints, pod.tolerations)->key : Name(), node);
    }
  }
  std::ranges::sort(all.passing);
  for (auto& [key, row] : rows) {
    std::ranges::sort(row.nodes);
    const auto size = [](const Rejections::Reason& each) { return each.nodes.size(); };
    const auto place = std::ranges::upper_bound(all.rows, size(row), std::greater{}, size);
    all.rows.insert(place, std::move(row));
  }
  return all;
}

}  // namespace berth::inspect
