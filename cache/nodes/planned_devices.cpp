#include "cache/nodes/planned_devices.h"

#include <algorithm>

namespace berth::cache {
namespace {

// Choosing a node's devices again is only a second chance, and full nodes are the common case.
constexpr std::int64_t most_steps_to_move = 2'000;

void count(const DeviceUses& devices, int sign) {
  for (const DeviceUse& use : devices) use.count(sign);
}

bool is_overdrawn(const DeviceUse& use) { return use.pool->usage().is_overdrawn(use.slot); }

std::span<const ClaimMatcher* const> span_of(const ClaimList& claims) { return {claims.data(), claims.size()}; }

}  // namespace

void PlannedDevices::add(const api::Pod& pod, const DeviceNeeds& needs, NodeId node) {
  for (const DeviceNeeds::Need& need : needs.unallocated) {
    if (need.is_extended && !nodes_[node].has_as_devices(need.name)) continue;
    Entries& entries = by_node_[node];
    if (need.is_shared) {
      const api::ObjectKey claim{pod.meta.key.ns, need.claim};
      Shared& shared = shared_[claim];
      ++shared.pods;
      entries.push_back({.pod = &pod, .need = need.name, .shared = claim, .is_served = true});
      if (shared.node) continue;
      shared.node = node;
      entries.push_back({.matcher = need.matcher, .shared = claim});
    } else {
      entries.push_back({.pod = &pod, .need = need.name, .matcher = need.matcher});
    }
    unsettle(node);
  }
}

// Of a template's entries for one need, the one goes that has lost its devices, if any has.
void PlannedDevices::remove(const api::Pod& pod, NodeId node) {
  const auto is_intact = [](const Entry& each) {
    return each.is_served && std::ranges::none_of(each.devices, is_overdrawn);
  };
  boost::container::small_vector<Name, 2> done;
  for (;;) {
    const Entry* chosen = nullptr;
    for (const Entry& each : on(node)) {
      if (each.pod != &pod || std::ranges::count(done, each.need) > 0) continue;
      if (chosen == nullptr || (each.need == chosen->need && is_intact(*chosen))) chosen = &each;
    }
    if (chosen == nullptr) return;
    done.push_back(chosen->need);
    const api::ObjectKey shared = chosen->shared;
    erase(node, *chosen);
    if (shared.name.empty() || --shared_.at(shared).pods > 0) continue;
    drop_shared(shared);
    shared_.erase(shared);
  }
}

void PlannedDevices::erase(NodeId node, const Entry& entry) {
  const bool frees_remote_devices =
      std::ranges::any_of(entry.devices, [](const DeviceUse& use) { return use.pool->only_node().empty(); });
  count(entry.devices, -1);
  Entries& entries = by_node_.at(node);
  entries.erase(entries.begin() + (&entry - entries.data()));
  if (entries.empty()) by_node_.erase(node);
  frees_remote_devices ? unsettle_all() : unsettle(node);
}

void PlannedDevices::drop_shared(const api::ObjectKey& claim) {
  const auto shared = shared_.empty() ? shared_.end() : shared_.find(claim);
  if (shared == shared_.end()) return;
  const std::optional<NodeId> node = std::exchange(shared->second.node, std::nullopt);
  if (!node) return;
  erase(*node,
        *std::ranges::find_if(on(*node), [&](const Entry& each) { return each.matcher && each.shared == claim; }));
}

void PlannedDevices::clear(NodeId node) {
  while (!on(node).empty()) {
    const Entry& last = on(node).back();
    last.pod != nullptr ? remove(*last.pod, node) : drop_shared(api::ObjectKey(last.shared));
  }
}

void PlannedDevices::unsettle(NodeId node) {
  if (by_node_.contains(node) && (unsettled_.empty() || unsettled_.back() != node)) unsettled_.push_back(node);
}

void PlannedDevices::unsettle_all() {
  unsettled_.clear();
  for (const auto& [node, entries] : by_node_) unsettled_.push_back(node);
}

// The latest claims give way first. All nodes give way before any is served, since some devices reach several.
void PlannedDevices::settle_nodes() {
  std::ranges::sort(unsettled_);
  unsettled_.erase(std::ranges::unique(unsettled_).begin(), unsettled_.end());
  std::erase_if(unsettled_, [this](NodeId node) { return !by_node_.contains(node) || !nodes_[node].node; });
  for (const NodeId node : unsettled_) {
    Entries& entries = by_node_.at(node);
    for (auto each = entries.rbegin(); each != entries.rend(); ++each) {
      if (std::ranges::none_of(each->devices, is_overdrawn)) continue;
      count(each->devices, -1);
      each->devices.clear();
      each->is_served = false;
    }
  }
  for (const NodeId node : unsettled_) serve(nodes_[node], by_node_.at(node));
  unsettled_.clear();
}

void PlannedDevices::serve(const NodeInfo& node, Entries& entries) {
  const ClaimMatcher* last_unserved = nullptr;
  for (Entry& entry : entries) {
    if (entry.is_served || entry.matcher.get() == last_unserved) continue;
    const ClaimList claim{entry.matcher.get()};
    std::vector<std::size_t> moved;
    SearchResult found = search_devices(node.devices(), span_of(claim), most_steps);
    if (!found) found = search_anew(node, entries, claim, 2 * most_steps_to_move, moved);
    if (!found) {
      last_unserved = claim.front();
      continue;
    }
    for (const std::size_t index : moved) count(std::exchange(entries[index].devices, {}), -1);
    for (const DeviceUse& use : found.devices)
      (use.claim < moved.size() ? entries[moved[use.claim]] : entry).devices.push_back(use);
    count(found.devices, 1);
    entry.is_served = true;
  }
}

SearchResult PlannedDevices::search_anew(const NodeInfo& node, std::span<const Entry> entries, const ClaimList& more,
                                         std::int64_t steps, std::vector<std::size_t>& moved) {
  // Equal claims go side by side, which spares the search their permutations. A shared claim stays as it is, since pods
  // on other nodes may count on its devices.
  ClaimList claims;
  for (std::size_t index = 0; index < entries.size(); ++index) {
    const Entry& entry = entries[index];
    if (entry.devices.empty() || !entry.shared.name.empty()) continue;
    const auto twin = std::ranges::find(claims, entry.matcher.get());
    moved.insert(moved.begin() + (twin - claims.begin()), index);
    claims.insert(twin, entry.matcher.get());
  }
  if (claims.empty()) return {};
  claims.insert(claims.end(), more.begin(), more.end());
  for (const std::size_t index : moved) count(entries[index].devices, -1);
  SearchResult found = search_devices(node.devices(), span_of(claims), steps);
  for (const std::size_t index : moved) count(entries[index].devices, 1);
  return found;
}

// Held devices do not move while a claim is unserved: they could move onto the devices that it waits for.
SearchResult PlannedDevices::search(const NodeInfo& node, const ClaimList& claims, std::int64_t steps) const {
  const ClaimList unserved = unserved_on(node.id);
  SearchResult beside = search_devices(node.devices(), span_of(claims), steps, span_of(unserved));
  if (beside.outcome != SearchResult::Outcome::Impossible || !unserved.empty()) return beside;

  std::vector<std::size_t> moved;
  const SearchResult together = search_anew(node, on(node.id), claims, std::min(steps, most_steps_to_move), moved);
  beside.is_costly |= together.is_costly;
  if (!together) return beside;
  beside.outcome = SearchResult::Outcome::Found;
  for (DeviceUse use : together.devices) {
    if (use.claim < moved.size()) continue;
    use.claim -= static_cast<std::uint32_t>(moved.size());
    beside.devices.push_back(use);
  }
  return beside;
}

ClaimList PlannedDevices::unserved_on(NodeId node) const {
  ClaimList claims;
  for (const Entry& entry : on(node)) {
    if (!entry.is_served && std::ranges::count(claims, entry.matcher.get()) == 0) claims.push_back(entry.matcher.get());
  }
  return claims;
}

std::optional<PlannedDevices::SharedClaim> PlannedDevices::find_shared(const api::ObjectKey& claim) const {
  const auto shared = shared_.find(claim);
  const std::optional<NodeId> node = shared == shared_.end() ? std::nullopt : shared->second.node;
  if (!node) return std::nullopt;
  const Entry& entry =
      *std::ranges::find_if(on(*node), [&](const Entry& each) { return each.matcher && each.shared == claim; });
  return SharedClaim{*node, entry.is_served ? &entry.devices : nullptr};
}

std::span<const PlannedDevices::Entry> PlannedDevices::on(NodeId node) const {
  const auto found = by_node_.find(node);
  return found == by_node_.end() ? std::span<const Entry>() : found->second;
}

}  // namespace berth::cache
