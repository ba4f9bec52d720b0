#include "inspect/board.h"

#include <algorithm>
#include <ranges>
#include <tuple>

#include "cache/nodes/node_share.h"
#include "inspect/survey.h"

namespace berth::inspect {
namespace {

bool is_gpu(const Name& resource) { return api::is_extended_resource(resource) && resource.str().contains("gpu"); }

// The labels that may name a node's rack: each Topology's narrowest level above the node.
std::vector<Name> rack_levels(const cache::QueueCatalog& catalog) {
  std::vector<Name> levels;
  for (const auto& [key, topology] : catalog.topologies) {
    const auto narrowest_first = topology->spec.levels | std::views::reverse;
    const auto level =
        std::ranges::find_if(narrowest_first, [](const Name& each) { return each != api::label::hostname; });
    if (level != narrowest_first.end()) levels.push_back(*level);
  }
  std::ranges::sort(levels);
  return levels;
}

Name rack_of(const api::Labels& labels, std::span<const Name> levels) {
  for (const auto& [key, value] : labels) {
    if (key.str() == "rack" || key.str().ends_with("/rack") || key.str().ends_with("-rack")) return value;
  }
  const auto level = std::ranges::find_if(levels, [&](const Name& each) { return labels.contains(each); });
  return level != levels.end() ? labels.get(*level) : Name();
}

Board::Node node_of(const cache::NodeInfo& info, std::span<const Name> levels) {
  Board::Node node{.name = info.name,
                   .rack = rack_of(info.node->meta.labels, levels),
                   .schedulable = !info.node->unschedulable && !info.node->is_down()};
  for (const cache::NodeResource& resource : info.resources) {
    if (!is_gpu(resource.name)) continue;
    node.gpus = api::saturate(api::Total{node.gpus} + resource.allocatable);
    for (const api::PodPtr& pod : info.pods) {
      api::Amount& sum = pod->is_template() ? node.held : node.used;
      sum = api::saturate(api::Total{sum} + pod->requests.get(resource.name));
    }
  }
  return node;
}

class BoardMaker {
 public:
  BoardMaker(Survey& survey, const Name& ns, const Viewer& viewer)
      : survey_(survey),
        snapshot_(survey.settled()),
        nodes_(snapshot_.nodes.cluster()),
        board_{.overview = narrowed(survey.overview(), {.ns = ns}, viewer)},
        shown_{board_.overview.ns} {}

  Board run() && {
    if (survey_.cluster().access == ClusterSnapshot::ListAccess::Nodes) add_nodes();
    add_holders();
    using enum scheduler::HoldKind;
    for (const scheduler::HoldKind kind : {Preemptor, Starved, BackfillHead}) {
      for (const scheduler::Hold& hold : snapshot_.context_at(survey_.cluster().now).holds.all(kind)) add_booking(hold);
    }
    return std::move(board_);
  }

 private:
  void add_nodes() {
    const std::vector<Name> levels = rack_levels(snapshot_.queues.catalog());
    for (const cache::NodeInfo& info : nodes_.nodes()) {
      if (info.node) board_.nodes.push_back(node_of(info, levels));
    }
    std::ranges::sort(board_.nodes, {}, [](const Board::Node& node) { return std::tie(node.rack, node.name); });
    for (std::size_t row = 0; row < board_.nodes.size(); ++row) rows_[nodes_.find(board_.nodes[row].name)->id] = row;
  }

  void add_holders() {
    for (const Overview::Holder& holder : survey_.overview().holders) {
      const cache::WorkloadInfo& entry = *snapshot_.queues.find({holder.job.key.ns, holder.workload});
      hide_if_not_shown(
          board_.holders.emplace_back(holder, pods_of(snapshot_.nodes.gangs().placements_of(entry.gang()))));
    }
    // The Overview breaks ties by name, which would tell of the hidden names.
    std::ranges::sort(board_.holders, {}, [](const Board::Holder& each) {
      return std::tuple(each.since, each.pods.empty() ? 0 : each.pods.front().node, each.job.key.ns.str(),
                        each.workload.str());
    });
  }

  void add_booking(const scheduler::Hold& hold) {
    const cache::WorkloadInfo* owner = snapshot_.queues.find(hold.owner);
    if (owner == nullptr) return;
    Board::Booking booking{{.job = object_name_of(*owner->workload),
                            .workload = hold.owner.name,
                            .local_queue = owner->workload->queue,
                            .cluster_queue = owner->accounting.cluster_queue}};
    booking.hold = hold.kind;
    booking.start = hold.kind == scheduler::HoldKind::Preemptor ? survey_.cluster().now : hold.start;
    const api::ClusterQueue* queue = snapshot_.queues.catalog().cluster_queues.named(booking.cluster_queue);
    if (const auto limit = queue != nullptr ? cache::time_left_in(*queue, *owner->workload) : std::nullopt;
        limit && booking.start)
      booking.end = *booking.start + *limit;
    booking.pods = pods_of(hold.pods.empty() ? hold.nominees : hold.pods);
    hide_if_not_shown(board_.bookings.emplace_back(std::move(booking)));
  }

  std::vector<Board::Pod> pods_of(std::span<const cache::PodPlacement> placements) const {
    std::vector<Board::Pod> pods;
    for (const auto& [pod, node] : placements) {
      if (const auto row = rows_.find(node); row != rows_.end())
        pods.push_back({row->second, cache::share_of_node(*pod, nodes_[node], nodes_.devices())});
    }
    return pods;
  }

  void hide_if_not_shown(Overview::Work& work) const {
    if (shown_.may_see(work.job.key.ns)) return;
    work = {.cluster_queue = work.cluster_queue, .priority = work.priority, .since = work.since};
  }

  Survey& survey_;
  scheduler::Snapshot& snapshot_;
  const cache::Cluster& nodes_;
  Board board_;
  Viewer shown_;
  std::unordered_map<cache::NodeId, std::size_t> rows_;
};

}  // namespace

Board board_of(Survey& survey, const Name& ns, const Viewer& viewer) { return BoardMaker(survey, ns, viewer).run(); }

}  // namespace berth::inspect
