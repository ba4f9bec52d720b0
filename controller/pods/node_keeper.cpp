#include "controller/pods/node_keeper.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/core/autoscalers.h"
#include "scheduler/holds/held_nodes.h"

namespace berth::controller::pods {
namespace {

constexpr int keeping_workers = 2;
// Twice this is well within the 15 s for which Karpenter, the faster of the two, ponders removing an empty node.
constexpr Duration look_interval = std::chrono::seconds{2};
// Lets one look serve a run of admissions.
constexpr Duration early_look_delay = std::chrono::milliseconds{50};

scheduler::HeldNodes held_now(scheduler::Scheduler& scheduler) EXCLUDES(cache::CacheRank::lock) {
  const cache::SchedulerCache::View nodes(scheduler.cache());
  return scheduler::held_nodes(*nodes, scheduler.holds());
}

// A patch to the node's annotations. An administrator's own value is neither replaced nor removed.
nlohmann::json changes_to(const api::Node& node, bool is_kept) {
  nlohmann::json changes;
  std::string own = node.held_room.string();
  for (const Name& key : api::annotation::keep_node) {
    const bool is_own = node.held_room.str().contains(key.str());
    if (!is_kept && is_own) changes[key.str()] = nullptr;
    if (!is_kept || std::ranges::count(node.keep_keys, key) > 0) continue;
    changes[key.str()] = "true";
    if (!is_own) own.append(own.empty() ? "" : ",").append(key.str());
  }
  if (!is_kept && !own.empty()) changes[api::annotation::held_room.str()] = nullptr;
  if (is_kept && !changes.empty()) changes[api::annotation::held_room.str()] = own;
  return changes;
}

}  // namespace

NodeKeeper::NodeKeeper(ControllerContext& ctx, informers::Informer<api::Node>& nodes, scheduler::Scheduler& scheduler)
    : ctx_(ctx),
      nodes_(nodes),
      scheduler_(scheduler),
      reconciler_(ctx, "kept node", keeping_workers, [this](const auto& key) { return reconcile(key); }) {
  nodes.on_change([this](const auto& before, const auto& after) {
    if (!after) return;
    const Name& name = after->meta.key.name;
    // Another leader's annotations count as one look that found the node held.
    const bool is_news = !after->held_room.empty() && (!before || before->held_room.empty());
    if (is_news && kept_.insert(name).second) held_.insert(name);
    if (kept_.contains(name) || !after->held_room.empty()) reconciler_.add(after->meta.key);
  });
}

void NodeKeeper::start() {
  reconciler_.start();
  next_look_ = ctx_.loop.after(look_interval, [this] { look(); });
}

void NodeKeeper::note_admission() {
  if (early_look_) return;
  early_look_ = ctx_.loop.after(early_look_delay, [this] {
    keep(held_now(scheduler_).idle);
    early_look_.reset();
  });
}

void NodeKeeper::keep(const std::set<Name>& nodes) {
  for (const Name& node : nodes) {
    if (kept_.insert(node).second) reconciler_.add({.name = node});
  }
}

// A standby holds nothing, so it leaves the leader's annotations be, and only forgets those that have gone.
void NodeKeeper::look() {
  next_look_ = ctx_.loop.after(look_interval, [this] { look(); });
  if (!ctx_.may_act()) {
    std::erase_if(kept_, [&](const Name& name) {
      const auto node = nodes_.get({.name = name});
      return !node || node->held_room.empty();
    });
    held_ = kept_;
    return;
  }
  scheduler::HeldNodes now = held_now(scheduler_);
  std::erase_if(kept_, [&](const Name& node) {
    const bool is_free = !held_.contains(node) && !now.all.contains(node);
    if (is_free) reconciler_.add({.name = node});
    return is_free;
  });
  std::erase_if(held_, [&](const Name& node) { return !now.all.contains(node); });
  keep(held_);
  held_ = std::move(now.all);
}

ReconcileResult NodeKeeper::reconcile(const api::ObjectKey& key) {
  const auto node = nodes_.get(key);
  if (!node) return {};
  nlohmann::json changes = changes_to(*node, kept_.contains(key.name));
  if (changes.empty()) return {};
  return {.call = merge_call(api::Node::kind, node->meta, {{"metadata", {{"annotations", std::move(changes)}}}})};
}

}  // namespace berth::controller::pods
