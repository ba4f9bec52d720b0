#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "inspect/overview.h"

namespace berth::inspect {
namespace {

using Branches = std::vector<Overview::Branch>;

void visit_all(auto& branches, const auto& visit) {
  for (auto& branch : branches) {
    visit(branch);
    visit_all(branch.children, visit);
  }
}

Branches chosen_trees(const Overview& whole, std::span<const std::string> names) {
  if (names.empty()) return whole.trees;
  const bool knows_queues = std::ranges::count(whole.caveats.missing, api::ClusterQueue::kind.plural) == 0;
  Branches chosen;
  for (const std::string& name : names) {
    const std::size_t before = chosen.size();
    visit_all(whole.trees, [&](const Overview::Branch& branch) {
      if (branch.name.str() == name) chosen.push_back(branch);
    });
    if (chosen.size() == before && knows_queues)
      throw BadQuestion(fmt::format("there is no ClusterQueue or cohort named \"{}\"", name));
  }
  return chosen;
}

void check_resources(const Branches& trees, std::span<const std::string> words) {
  for (const std::string& word : trees.empty() ? std::span<const std::string>() : words) {
    const auto has_it = [&](const Overview::Branch& tree) {
      return std::ranges::any_of(tree.quotas,
                                 [&](const auto& quota) { return is_chosen_resource(quota.key.resource, {&word, 1}); });
    };
    if (std::ranges::none_of(trees, has_it))
      throw BadQuestion(fmt::format("no ClusterQueue has quota for a resource named \"{}\"", word));
  }
}

class Narrower {
 public:
  Narrower(const Overview& whole, const OverviewFilter& filter, const Viewer& viewer)
      : whole_(whole),
        filter_(filter),
        viewer_(viewer),
        out_{.now = whole.now,
             .ns = !viewer.only.empty() ? viewer.only : (whole.ns.empty() ? filter.ns : whole.ns),
             .trees = chosen_trees(whole, filter.queues),
             .reservations = whole.reservations,
             .knows_waiters = whole.knows_waiters,
             .may_list_elsewhere = viewer.only.empty(),
             .caveats = whole.caveats},
        queues_(filter.queues.begin(), filter.queues.end()) {}

  Overview run() && {
    check_resources(whole_.trees, filter_.resources);
    visit_all(out_.trees, [&](Overview::Branch& branch) {
      if (!branch.is_cohort) queues_.insert(branch.name);
      std::erase_if(branch.quotas, [&](const Overview::Quota& quota) { return !is_chosen(quota.key.resource); });
    });
    if (filter_.queues.empty()) out_.devices = whole_.devices;
    for (const auto& queue : whole_.local_queues) {
      if (is_here(queue->meta.key) && is_chosen_queue(queue->spec.cluster_queue)) out_.local_queues.push_back(queue);
    }
    for (const Overview::Work& work : whole_.out_of_time) {
      if (is_here(work.job.key) && is_chosen_queue(work.cluster_queue)) out_.out_of_time.push_back(work);
    }
    for (const Overview::Waiter& waiter : whole_.waiters) add(waiter);
    for (const Overview::Holder& holder : whole_.holders) add(holder);
    return std::move(out_);
  }

 private:
  bool is_here(const api::ObjectKey& key) const { return out_.ns.empty() || key.ns == out_.ns; }
  bool is_chosen_queue(const Name& queue) const { return filter_.queues.empty() || queues_.contains(queue); }
  bool is_chosen(const Name& resource) const { return is_chosen_resource(resource, filter_.resources); }

  // Nobody knows what a job without a Workload will ask for, so no resource leaves it out.
  void add(const Overview::Waiter& waiter) {
    const auto is_wanted = [&](const auto& ask) { return ask.second > 0 && is_chosen(ask.first); };
    const bool has_workload = !waiter.workload.empty();
    if (!is_chosen_queue(waiter.cluster_queue)) return;
    if (!filter_.resources.empty() && has_workload && std::ranges::none_of(waiter.asks, is_wanted)) return;
    if (is_here(waiter.job.key)) {
      out_.waiters.emplace_back(waiter).standing.why = viewer_.read(waiter.standing.why);
    } else if (has_workload) {
      ++out_.waiters_elsewhere;
    }
  }

  void add(Overview::Holder holder) {
    std::erase_if(holder.holds, [&](const auto& use) { return use.second == 0 || !is_chosen(use.first.resource); });
    if (!is_chosen_queue(holder.cluster_queue) || (!filter_.resources.empty() && holder.holds.empty())) return;
    is_here(holder.job.key) ? out_.holders.push_back(std::move(holder)) : void(++out_.holders_elsewhere);
  }

  const Overview& whole_;
  const OverviewFilter& filter_;
  const Viewer& viewer_;
  Overview out_;
  std::set<Name> queues_;
};

}  // namespace

Overview narrowed(const Overview& whole, const OverviewFilter& filter, const Viewer& viewer) {
  return Narrower(whole, filter, viewer).run();
}

}  // namespace berth::inspect
