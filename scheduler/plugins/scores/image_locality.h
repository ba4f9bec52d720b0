#pragma once

#include <algorithm>

#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// Prefers nodes that have the pod's images. A rare image counts for less, or all its pods would pile onto one node.
class ImageScore {
 public:
  static constexpr std::int64_t weight = 1;

  explicit ImageScore(const CycleState& cycle) : images_(cycle.pod.images), cluster_(cycle.nodes.cluster()) {}

  bool applies() const {
    return std::ranges::any_of(images_, [&](const Name& image) { return cluster_.nodes_with_image(image) > 0; });
  }

  bool is_ideal(const NodeInfo& node) const {
    return std::ranges::all_of(
        images_, [&](const Name& image) { return size_on(node, image) > 0 || cluster_.nodes_with_image(image) == 0; });
  }

  void score(FeasibleNodes nodes, Scores scores) const {
    const double most = most_per_image * static_cast<double>(images_.size());
    std::ranges::transform(nodes, scores.begin(), [&](const NodeInfo* node) {
      return static_cast<std::int64_t>(full_score * (std::clamp(bytes_on(*node), least, most) - least) /
                                       (most - least));
    });
  }

 private:
  static constexpr double mebibyte = 1024.0 * 1024.0;
  static constexpr double least = 23 * mebibyte;
  static constexpr double most_per_image = 1000 * mebibyte;

  static double size_on(const NodeInfo& node, const Name& wanted) {
    const auto held = std::ranges::find_if(node.node->images, [&](const auto& image) { return image.first == wanted; });
    return held == node.node->images.end() ? 0 : static_cast<double>(held->second);
  }

  double bytes_on(const NodeInfo& node) const {
    double sum = 0;
    for (const Name& wanted : images_) {
      const double size = size_on(node, wanted);
      if (size > 0) sum += size * cluster_.nodes_with_image(wanted) / static_cast<double>(cluster_.node_count());
    }
    return sum;
  }

  std::span<const Name> images_;
  const cache::Cluster& cluster_;
};

}  // namespace berth::scheduler
