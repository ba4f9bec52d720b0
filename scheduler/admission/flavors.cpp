#include "scheduler/admission/flavors.h"

#include <fmt/core.h>

#include <algorithm>

namespace berth::scheduler {
namespace {

using api::Name;
using api::Total;

// Revising choices is exponential in the worst case. Within these bounds a first choice is always followed to its end.
constexpr int most_revisions = 128;
constexpr std::size_t most_reasons = 16;

// A flavor answers only for the label keys that it sets: on any other, its nodes may well match.
bool matches_where_defined(const api::NodeSelectorTerm& term, const api::Labels& labels) {
  return std::ranges::all_of(
      term.labels, [&](const api::Requirement& rule) { return !labels.contains(rule.key) || rule.matches(labels); });
}

bool contradicts(const api::Labels& selector, const api::Labels& labels) {
  return std::ranges::any_of(selector, [&](const api::Labels::Entry& wanted) {
    const Name* value = labels.find(wanted.first);
    return value != nullptr && *value != wanted.second;
  });
}

// Why the pod could not run on this flavor's nodes, whatever their quota.
std::optional<std::string> mismatch(const api::PodTemplate& pod, const api::ResourceFlavor& flavor) {
  const std::string_view name = flavor.meta.key.name.str();
  for (const api::Taint& taint : flavor.spec.node_taints) {
    if (taint.effect != api::TaintEffect::PreferNoSchedule && !api::is_tolerated(taint, pod.amendable.tolerations) &&
        !api::is_tolerated(taint, flavor.spec.tolerations)) {
      return fmt::format("untolerated taint {} in flavor {}", taint.string(), name);
    }
  }
  const api::Labels& labels = flavor.spec.node_labels;
  const api::NodeSelector* affinity = pod.pod.required_node_affinity();
  const auto matches = [&](const api::NodeSelectorTerm& term) { return matches_where_defined(term, labels); };
  if (contradicts(pod.amendable.node_selector, labels) ||
      (affinity != nullptr && !affinity->terms.empty() && std::ranges::none_of(affinity->terms, matches))) {
    return fmt::format("flavor {} doesn't match node affinity", name);
  }
  return std::nullopt;
}

// One search, for given pod counts: depth first over the pod sets and, within each, the resource groups.
class FlavorSearch {
 public:
  FlavorSearch(const cache::WorkloadEntry& entry, const cache::QueueState& queues, const config::Features& features,
               const RoomTest& room, std::span<const std::int32_t> counts)
      : workload_(*entry.workload),
        demand_(entry.demand.value()),
        queues_(queues),
        queue_(*queues.catalog().cluster_queues.named(entry.filing.cluster_queue)),
        avoid_borrowing_(features.flavor_fungibility && queue_.spec.avoid_borrowing),
        room_(room),
        counts_(counts) {
    result_.admission.cluster_queue = entry.filing.cluster_queue;
  }

  std::expected<Assignment, cache::Blocker> run() && {
    if (start_pod_set()) return std::move(result_);
    std::string message = fmt::format("couldn't assign flavors to pod set {}: ", failed_pod_set_.str());
    for (const std::string& reason : reasons_) message += reason + (&reason == &reasons_.back() ? "" : "; ");
    blocker_.wait = {api::reason::pending, message};
    return std::unexpected(std::move(blocker_));
  }

 private:
  struct Option {
    const api::ResourceFlavor* flavor;
    int borrow_level;
  };

  std::vector<api::PodSetAssignment>& assigned() { return result_.admission.pod_sets; }
  const api::PodSet& pod_set() { return workload_.pod_sets[assigned().size() - 1]; }

  bool start_pod_set() {
    const std::size_t index = assigned().size();
    if (index == workload_.pod_sets.size()) return true;
    assigned().push_back({.name = workload_.pod_sets[index].name, .count = counts_[index]});
    if (total_up(demand_.per_pod[index]) && choose_for_group(0)) return true;
    assigned().pop_back();
    return false;
  }

  // Fills in the current pod set's usage. Fails on a resource that the queue does not cover.
  bool total_up(const api::Resources& per_pod) {
    api::PodSetAssignment& assignment = assigned().back();
    std::vector<std::string> uncovered;
    for (const auto& [resource, amount] : per_pod) {
      const api::Amount total = api::saturate(Total{amount} * assignment.count);
      if (queue_.spec.covers(resource)) {
        assignment.usage[resource] = total;
      } else if (total != 0 && !queues_.rules().resources.ignore_undeclared) {
        uncovered.push_back(
            fmt::format("resource {} unavailable in ClusterQueue ({} needed, and {} has no quota for it)",
                        resource.str(), api::format_amount(resource, total), queue_.meta.key.name.str()));
      }
    }
    if (queue_.spec.covers(api::resource::pods)) assignment.usage[api::resource::pods] = assignment.count;
    if (!uncovered.empty()) report(uncovered);
    return uncovered.empty();
  }

  bool choose_for_group(std::size_t index) {
    if (index == queue_.spec.groups.size()) return has_room() && start_pod_set();
    const api::ResourceGroup& group = queue_.spec.groups[index];
    std::vector<Name> resources;
    for (const auto& [resource, amount] : assigned().back().usage) {
      if (group.covers(resource)) resources.push_back(resource);
    }
    if (resources.empty()) return choose_for_group(index + 1);

    std::vector<std::string> rejections;
    const int level_so_far = result_.borrow_level;
    const std::vector<Option> options = options_in(group, resources, rejections);
    for (const Option& option : options) {
      if (&option != options.data() && ++revisions_ > most_revisions) break;
      for (const Name& resource : resources) assigned().back().flavors[resource] = option.flavor->meta.key.name;
      result_.borrow_level = std::max(level_so_far, option.borrow_level);
      if (choose_for_group(index + 1)) return true;
    }
    for (const Name& resource : resources) assigned().back().flavors.erase(resource);
    if (options.empty() || lacked_room_) report(rejections);
    return false;
  }

  // The group's flavors that suit the current pod set and have its quota, best first.
  std::vector<Option> options_in(const api::ResourceGroup& group, std::span<const Name> resources,
                                 std::vector<std::string>& rejections) {
    std::vector<Option> options;
    for (const api::FlavorQuota& quota : group.flavors) {
      const api::ResourceFlavor& flavor = *queues_.catalog().flavors.named(quota.flavor);
      auto unsuited = mismatch(*pod_set().pod_template, flavor);
      if (!unsuited) unsuited = clash_with_chosen(flavor);
      if (unsuited) {
        rejections.push_back(std::move(*unsuited));
      } else if (const auto level = borrow_level(quota.flavor, resources, rejections)) {
        const auto place =
            avoid_borrowing_ ? std::ranges::upper_bound(options, *level, {}, &Option::borrow_level) : options.end();
        options.insert(place, {&flavor, *level});
      }
    }
    return options;
  }

  // A pod has one node, so the flavors of its resource groups must agree.
  std::optional<std::string> clash_with_chosen(const api::ResourceFlavor& flavor) {
    for (const auto& [resource, name] : assigned().back().flavors) {
      if (contradicts(queues_.catalog().flavors.named(name)->spec.node_labels, flavor.spec.node_labels)) {
        return fmt::format("flavors {} and {} select different nodes", name.str(), flavor.meta.key.name.str());
      }
    }
    return std::nullopt;
  }

  // Empty when the flavor lacks quota for one of the resources.
  std::optional<int> borrow_level(const Name& flavor, std::span<const Name> resources,
                                  std::vector<std::string>& rejections) {
    static const cache::Account no_quota;
    int level = 0;
    std::optional<cache::Shortfall> shortfall;
    for (const Name& resource : resources) {
      const api::FlavorResource key{flavor, resource};
      const cache::Account* found = queues_.quota().account(queue_.meta.key.name, key);
      const cache::Account& account = found != nullptr ? *found : no_quota;
      const api::Amount asked = assigned().back().usage.get(resource);
      if (asked == 0) continue;
      const Total needed = asked + taken_earlier(key);
      if (asked != api::uncountable && needed <= account.available()) {
        level = std::max(level, account.borrow_level(needed));
        continue;
      }
      rejections.push_back(describe_shortage(key, needed, account));
      // The flavor needs them all, so the first one that is short is enough to wait for.
      if (!shortfall) shortfall = {key, needed};
    }
    if (!shortfall) return level;
    if (std::ranges::find(blocker_.shortfalls, *shortfall) == blocker_.shortfalls.end()) {
      blocker_.shortfalls.push_back(*shortfall);
    }
    return std::nullopt;
  }

  Total taken_earlier(const api::FlavorResource& key) {
    Total taken = 0;
    for (const api::PodSetAssignment& earlier : std::span(assigned()).first(assigned().size() - 1)) {
      if (earlier.flavors.get(key.resource) == key.flavor) taken += earlier.usage.get(key.resource);
    }
    return taken;
  }

  static std::string describe_shortage(const api::FlavorResource& key, Total needed, const cache::Account& account) {
    const auto show = [&](Total amount) { return api::format_amount(key.resource, amount); };
    const std::string what = fmt::format("{} in flavor {}", key.resource.str(), key.flavor.str());
    const Total free = std::max<Total>(0, account.available());
    if (needed >= api::uncountable)
      return fmt::format("insufficient quota for {}, the request is too large to count", what);
    if (needed > account.ceiling()) {
      return fmt::format("insufficient quota for {}, request > maximum capacity ({} needed, {} at most, {} free)", what,
                         show(needed), show(account.ceiling()), show(free));
    }
    return fmt::format("insufficient unused quota for {}, {} more needed ({} needed, {} free)", what,
                       show(needed - free), show(needed), show(free));
  }

  bool has_room() {
    if (!room_) return true;
    auto planned = room_(result_.admission);
    if (planned) {
      result_.plan = std::move(*planned);
      return true;
    }
    lacked_room_ = true;
    blocker_.node_changes |= planned.error().wake_on;
    report({fmt::format("no room on the nodes{}: {}", chosen_flavors(), planned.error().message)});
    return false;
  }

  std::string chosen_flavors() {
    std::vector<Name> seen;
    std::string text;
    for (const auto& [resource, flavor] : assigned().back().flavors) {
      if (std::ranges::find(seen, flavor) != seen.end()) continue;
      text += fmt::format("{}{}", seen.empty() ? " of flavor " : " and ", flavor.str());
      seen.push_back(flavor);
    }
    return text;
  }

  // The user hears about the pod set at which the search first got stuck.
  void report(const std::vector<std::string>& reasons) {
    if (failed_pod_set_.empty()) failed_pod_set_ = pod_set().name;
    if (failed_pod_set_ != pod_set().name) return;
    for (const std::string& reason : reasons) {
      if (reasons_.size() < most_reasons && std::ranges::count(reasons_, reason) == 0) reasons_.push_back(reason);
    }
  }

  const api::Workload& workload_;
  const cache::Demand& demand_;
  const cache::QueueState& queues_;
  const api::ClusterQueue& queue_;
  bool avoid_borrowing_;
  const RoomTest& room_;
  std::span<const std::int32_t> counts_;

  Assignment result_;
  int revisions_ = 0;
  bool lacked_room_ = false;
  cache::Blocker blocker_;
  Name failed_pod_set_;
  std::vector<std::string> reasons_;
};

// The pod counts of a Workload, from its full size down to its least.
class Sizes {
 public:
  Sizes(const api::Workload& workload, bool may_shrink) {
    for (const api::PodSet& pod_set : workload.pod_sets) {
      const std::int32_t full = workload.needed(pod_set);
      full_.push_back(full);
      spare_.push_back(may_shrink ? full - std::clamp(pod_set.min_count.value_or(full), 0, full) : 0);
      total_spare_ += spare_.back();
    }
  }

  std::int64_t total_spare() const { return total_spare_; }

  // With about `dropped` pods fewer, each pod set giving up its share.
  std::vector<std::int32_t> without(std::int64_t dropped) const {
    std::vector<std::int32_t> counts = full_;
    for (std::size_t i = 0; dropped > 0 && i < counts.size(); ++i) {
      counts[i] -= static_cast<std::int32_t>(Total{spare_[i]} * dropped / total_spare_);
    }
    return counts;
  }

 private:
  std::vector<std::int32_t> full_;
  std::vector<std::int32_t> spare_;
  std::int64_t total_spare_ = 0;
};

}  // namespace

std::expected<Assignment, cache::Blocker> assign_flavors(const cache::WorkloadEntry& entry,
                                                         const cache::QueueState& queues,
                                                         const config::Features& features, const RoomTest& room) {
  const Sizes sizes(*entry.workload, features.partial_admission);
  const auto attempt = [&](std::int64_t dropped) {
    return FlavorSearch(entry, queues, features, room, sizes.without(dropped)).run();
  };
  auto best = attempt(0);
  if (best || sizes.total_spare() == 0) return best;

  best = attempt(sizes.total_spare());
  if (!best) {
    Name& message = best.error().wait.message;
    message = fmt::format("{}, even with the fewest pods that it allows", message.str());
    return best;
  }
  std::int64_t too_few = 0;
  for (std::int64_t enough = sizes.total_spare(); enough - too_few > 1;) {
    const std::int64_t middle = too_few + (enough - too_few) / 2;
    if (auto fitted = attempt(middle)) {
      best = std::move(fitted);
      enough = middle;
    } else {
      too_few = middle;
    }
  }
  return best;
}

}  // namespace berth::scheduler
