#include "scheduler/plugins/diagnosis.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace berth::scheduler {
namespace {

// Every node may have a taint of its own.
constexpr std::size_t most_items = 24;

std::string none_available(std::size_t nodes, const std::vector<std::string>& reasons) {
  return fmt::format("0/{} nodes are available: {}.", nodes, fmt::join(reasons, ", "));
}

}  // namespace

std::string Diagnosis::Item::text() const {
  return fmt::format("{}{}{}", reason->text, detail.empty() ? "" : " ", detail.str());
}

Diagnosis::Item& Diagnosis::item_for(const FilterReason& reason, const Name& detail) {
  const auto find = [&](const Name& wanted) {
    return std::ranges::find_if(items_,
                                [&](const Item& item) { return item.reason == &reason && item.detail == wanted; });
  };
  auto item = find(detail);
  const bool crowded = items_.size() >= most_items && reason.preemption == FilterReason::Preemption::CannotHelp;
  if (item == items_.end() && crowded) item = find({});
  if (item == items_.end()) item = items_.insert(item, {.reason = &reason, .detail = crowded ? Name() : detail});
  return *item;
}

void Diagnosis::add_shortage(const FilterReason& reason, const Name& resource, api::Amount needed, api::Total free) {
  Item& item = item_for(reason, resource);
  ++item.nodes;
  item.needed = needed;
  item.most_free = std::max(item.most_free, free);
}

void Diagnosis::include(const Diagnosis& part) {
  preemptible_ += part.preemptible_;
  for (const Item& other : part.items_) {
    Item& item = item_for(*other.reason, other.detail);
    item.nodes += other.nodes;
    item.needed = other.needed;
    item.most_free = std::max(item.most_free, other.most_free);
  }
}

void Diagnosis::clear() {
  preemptible_ = 0;
  items_.clear();
}

std::string Diagnosis::message(Order order) const {
  if (nodes_ == 0) return "no nodes available to schedule pods";
  std::map<std::string, const Item*> by_text;
  for (const Item& item : items_) by_text[item.text()] = &item;
  std::vector<std::string> reasons;
  std::string amounts;
  for (const auto& [text, item] : by_text) {
    reasons.push_back(fmt::format("{} {}", item->nodes, text));
    if (item->needed == 0) continue;
    amounts += fmt::format(" It needs {} {}, and the nodes that are short of it have at most {} free.",
                           api::format_amount(item->detail, item->needed), item->detail.str(),
                           api::format_amount(item->detail, item->most_free));
  }
  if (order == Order::WithCounts) std::ranges::sort(reasons);
  return none_available(nodes_, reasons) + amounts;
}

std::string Diagnosis::no_victims_message() const {
  std::vector<std::string> reasons;
  if (preemptible_ > 0) reasons.push_back(fmt::format("{} No preemption victims found for incoming pod", preemptible_));
  if (preemptible_ < nodes_)
    reasons.push_back(fmt::format("{} Preemption is not helpful for scheduling", nodes_ - preemptible_));
  std::ranges::sort(reasons);
  return none_available(nodes_, reasons);
}

bool Diagnosis::has(const FilterReason& reason) const { return std::ranges::count(items_, &reason, &Item::reason) > 0; }

ClusterEvents Diagnosis::retry_on() const {
  ClusterEvents events = ClusterEvent::NodeChanged;
  for (const Item& item : items_) events |= item.reason->retry_on;
  return events;
}

}  // namespace berth::scheduler
