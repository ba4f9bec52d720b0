#include "inspect/pending_workloads.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "api/kueue/encode.h"
#include "inspect/standing.h"

namespace berth::inspect {
namespace {

constexpr std::int64_t most_pending_workloads = 100'000;

nlohmann::json encode_pending(const PendingWorkload& item) {
  const api::Workload& workload = *item.workload;
  nlohmann::json metadata{{"name", workload.meta.key.name.str()},
                          {"namespace", workload.meta.key.ns.str()},
                          {"creationTimestamp", format_time(workload.meta.created)}};
  if (const auto& owner = workload.meta.controller) {
    metadata["ownerReferences"].push_back({{"apiVersion", owner->api_version.str()},
                                           {"kind", owner->kind.str()},
                                           {"name", owner->name.str()},
                                           {"uid", owner->uid.str()}});
  }
  return {{"metadata", std::move(metadata)},
          {"priority", workload.priority},
          {"localQueueName", workload.queue.str()},
          {"positionInClusterQueue", item.position_in_cluster_queue},
          {"positionInLocalQueue", item.position_in_local_queue}};
}

}  // namespace

PendingWorkloadOptions PendingWorkloadOptions::decode(const api::Query& query) {
  PendingWorkloadOptions options;
  for (const auto& [name, text] : query) {
    if (name != "offset" && name != "limit") continue;
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc() || end != text.data() + text.size())
      throw BadQuestion(fmt::format("{} must be a whole number", name));
    if (name == "offset") options.offset = number;
    if (name == "limit" && number != 0) options.limit = std::min(number, most_pending_workloads);
  }
  return options;
}

std::optional<std::vector<PendingWorkload>> pending_workloads(const cache::QueueState& queues,
                                                              const api::ObjectKey& queue,
                                                              const PendingWorkloadOptions& options) {
  const bool is_local = !queue.ns.empty();
  const api::LocalQueue* local = is_local ? queues.catalog().local_queues.find(queue) : nullptr;
  if (is_local ? local == nullptr : queues.catalog().cluster_queues.named(queue.name) == nullptr) return std::nullopt;
  const Name& cluster_queue = is_local ? local->spec.cluster_queue : queue.name;
  PendingByQueue pending = pending_by_queue(queues, cluster_queue);

  std::vector<PendingWorkload> items;
  std::unordered_map<api::ObjectKey, std::int32_t> ahead_in_local_queue;
  std::int32_t ahead = 0;
  for (const auto& workload : pending[cluster_queue]) {
    if (std::ssize(items) >= options.limit) break;
    const api::ObjectKey own = cache::local_queue_of(*workload);
    const PendingWorkload item{workload, ahead++, ahead_in_local_queue[own]++};
    const std::int32_t position = is_local ? item.position_in_local_queue : item.position_in_cluster_queue;
    if ((!is_local || own == queue) && position >= options.offset) items.push_back(item);
  }
  return items;
}

std::string as_json(std::span<const PendingWorkload> items, std::string_view api_version) {
  nlohmann::json summary{{"kind", "PendingWorkloadsSummary"},
                         {"apiVersion", api_version},
                         {"metadata", nlohmann::json::object()},
                         {"items", nlohmann::json::array()}};
  for (const PendingWorkload& item : items) summary["items"].push_back(encode_pending(item));
  return api::to_body(summary);
}

}  // namespace berth::inspect
