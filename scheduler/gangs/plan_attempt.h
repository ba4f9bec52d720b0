#pragma once

#include <optional>
#include <span>
#include <vector>

#include "config/configuration.h"
#include "scheduler/framework/equivalence_cache.h"
#include "scheduler/framework/filters.h"
#include "scheduler/gangs/spread_limit.h"
#include "scheduler/gangs/topology_plan.h"

namespace berth::scheduler {

// One attempt at a plan for `pod_sets`. The planned pods stay on the cluster, in a Trial, until this is destroyed.
class PlanAttempt {
 public:
  PlanAttempt(const Handle& handle, std::span<const cache::PodSetShape> pod_sets, config::NodeScoring scoring,
              const cache::Plan& favoured, Wording wording);

  // `group` must point into `pod_sets`. `add_whole` returns nothing if the whole group fits.
  std::optional<PodSetFitError> add_whole(const PodSetGroup& group);
  void add_what_fits(const PodSetGroup& group);
  // Adds all the groups, each once those that it follows are there, or none. Tries the `domain`'s nodes first.
  bool add_together(std::vector<PodSetGroup> groups, const cache::Plan& domain);

  cache::Plan take_plan() { return std::move(plan_); }

 private:
  std::optional<PodSetFitError> add_by_score(const cache::PodSetShape& set);
  std::vector<NodeId> fill(const cache::PodSetShape& set, const Filters& filters, config::NodeScoring scoring,
                           std::span<const NodeId> excluded);
  bool start_elsewhere(const cache::PodSetShape& set, const Filters& filters, std::size_t start,
                       std::vector<NodeId>& nodes);
  std::int64_t most_that_fit(const cache::PodSetShape& set, const Filters& filters) const;
  std::optional<PodSetFitError> rule_out(const cache::PodSetShape& set, const Filters& filters,
                                         std::int64_t most) const;
  PodSetFitError too_many(const cache::PodSetShape& set, const Filters& filters, std::int64_t most,
                          const SpreadLimit* limit = nullptr) const;
  PodSetFitError fall_short(const cache::PodSetShape& set, const Filters& filters, std::int64_t fitted) const;
  std::int64_t most_if_empty(const cache::PodSetShape& set, const Filters& filters) const;
  PodSetFitError with_empty_nodes_checked(PodSetFitError error, const Filters& filters) const;
  void record(const cache::PodSetShape& set, std::span<const NodeId> nodes);

  const Handle& handle_;
  cache::Cluster& cluster_;
  std::span<const cache::PodSetShape> pod_sets_;
  config::NodeScoring scoring_;
  const cache::Plan* favoured_;
  Wording wording_;
  cache::Plan plan_;
  cache::Trial trial_;
};

}  // namespace berth::scheduler
