#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "config/configuration.h"
#include "scheduler/plugins/plugin.h"
#include "scheduler/plugins/scores/fragmentation.h"

namespace berth::scheduler {

// Scores how full the node would be with the pod, or how little of it the pod would waste. The score depends on that
// node alone.
class AllocationScore {
 public:
  // The most that `of` gives.
  static constexpr std::int64_t highest = 2 * full_score;

  // The bits of `precedence`.
  static constexpr int packing_bits = 7;
  static constexpr int precedence_bits = Waste::growth_bits + Waste::unasked_bits + packing_bits;

  // LeastFragmented needs the other constructor.
  AllocationScore(const api::Pod& pod, config::NodeScoring scoring) : pod_(pod), scoring_(scoring) {}
  AllocationScore(const CycleState& cycle, config::NodeScoring scoring)
      : pod_(cycle.pod), scoring_(scoring), devices_(cycle.pod.has_resource_claims() ? &cycle.devices : nullptr) {
    if (scoring == config::NodeScoring::LeastFragmented) waste_.emplace(cycle);
  }

  std::int64_t of(const NodeInfo& node) const {
    if (scoring_ == config::NodeScoring::LeastAllocated) return least_allocated(node) + balance(node);
    return waste_ && waste_->applies() ? least_fragmented(node) : most_allocated(node);
  }

  // LeastFragmented tells nodes apart more finely than a score can: by the least waste, and then the fullest. Higher is
  // better. Empty for the other ways of scoring.
  std::optional<std::uint64_t> precedence(const NodeInfo& node) const {
    if (!waste_) return std::nullopt;
    const auto [growth, unasked] = waste_->on(node);
    const auto thrift = static_cast<std::uint64_t>(((Waste::most_growth - growth) << Waste::unasked_bits) |
                                                   (Waste::most_unasked - unasked));
    return (thrift << packing_bits) | static_cast<std::uint64_t>(most_allocated(node));
  }

  // The same order in points: the lowest fifth where more would be stranded, and the highest where less would.
  std::int64_t least_fragmented(const NodeInfo& node) const {
    constexpr std::int64_t fifth = full_score / 5;
    const auto [growth, unasked] = waste_.value().on(node);
    const auto points = static_cast<std::int64_t>(fifth * std::sqrt(std::abs(growth) / double{Waste::most_growth}));
    if (growth != 0) return growth > 0 ? fifth - points : full_score - fifth + points;
    const std::int64_t merit = ((Waste::most_unasked - unasked) * full_score) + most_allocated(node);
    return fifth + (3 * fifth * merit / ((Waste::most_unasked + 1) * full_score));
  }

  // The mean free percentage of CPU and memory.
  std::int64_t least_allocated(const NodeInfo& node) const {
    Mean mean;
    for (const Load& load : {cpu(node), memory(node)}) mean.add(load.allocatable - load.used, load.allocatable);
    return mean.value();
  }

  // The mean used percentage of the resources and devices that the pod requests, or of CPU and memory if it requests
  // none.
  std::int64_t most_allocated(const NodeInfo& node) const {
    Mean mean;
    for (const auto& [name, amount] : pod_.requests) {
      const cache::NodeResource& amounts = node.resource(name);
      if (amount > 0) mean.add(amounts.requested + amount, amounts.allocatable);
    }
    if (const auto count = devices_ != nullptr ? devices_->tightest(node) : std::nullopt)
      mean.add(count->suitable - count->free + count->needed, count->suitable);
    if (mean.terms > 0) return mean.value();
    for (const Load& load : {cpu(node), memory(node)}) mean.add(load.used, load.allocatable);
    return mean.value();
  }

  // Highest where CPU and memory would be equally full.
  std::int64_t balance(const NodeInfo& node) const {
    const api::Amount cpus = pod_.requests.get(api::resource::cpu);
    const api::Amount bytes = pod_.requests.get(api::resource::memory);
    if (cpus == 0 && bytes == 0) return 0;
    const cache::NodeResource& node_cpu = node.resource(api::resource::cpu);
    const cache::NodeResource& node_memory = node.resource(api::resource::memory);
    if (node_cpu.allocatable == 0 || node_memory.allocatable == 0) return full_score;
    const double gap = std::abs(fraction(node_cpu, cpus) - fraction(node_memory, bytes));
    return static_cast<std::int64_t>((1 - (gap / 2)) * full_score);
  }

 private:
  struct Load {
    api::Total used;
    api::Amount allocatable;
  };

  // A mean of percentages. A resource that the node lacks is left out.
  struct Mean {
    void add(api::Total part, api::Amount whole) {
      if (whole == 0) return;
      sum += static_cast<std::int64_t>(std::clamp<api::Total>(part, 0, whole) * full_score / whole);
      ++terms;
    }
    std::int64_t value() const { return terms == 0 ? 0 : sum / terms; }

    std::int64_t sum = 0;
    std::int64_t terms = 0;
  };

  Load cpu(const NodeInfo& node) const {
    return {node.scored_cpu + pod_.scored_cpu, node.resource(api::resource::cpu).allocatable};
  }
  Load memory(const NodeInfo& node) const {
    return {node.scored_memory + pod_.scored_memory, node.resource(api::resource::memory).allocatable};
  }
  static double fraction(const cache::NodeResource& amounts, api::Amount more) {
    const auto used = static_cast<double>(api::saturate(amounts.requested + more));
    return std::min(1.0, used / static_cast<double>(amounts.allocatable));
  }

  const api::Pod& pod_;
  config::NodeScoring scoring_;
  // Null unless the pod has claims. Extended resources are among its requests.
  const cache::DeviceFit* devices_ = nullptr;
  std::optional<WasteMeter> waste_;
};

}  // namespace berth::scheduler
