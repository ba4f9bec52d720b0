#include "scheduler/placement/diagnosis.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace berth::scheduler::placement {
namespace {

// Every node may have a taint of its own.
constexpr std::size_t most_items = 24;

}  // namespace

std::string Diagnosis::Item::text() const {
  return fmt::format("{}{}{}", reason->text, detail.empty() ? "" : " ", detail.str());
}

Diagnosis::Item& Diagnosis::count(const Reason& reason, const api::Name& detail) {
  const auto find = [&](const api::Name& wanted) {
    return std::ranges::find_if(items_,
                                [&](const Item& item) { return item.reason == &reason && item.detail == wanted; });
  };
  auto item = find(detail);
  const bool crowded = items_.size() >= most_items && reason.preemption == Reason::Preemption::CannotHelp;
  if (item == items_.end() && crowded) item = find({});
  if (item == items_.end()) item = items_.insert(item, {.reason = &reason, .detail = crowded ? api::Name() : detail});
  ++item->nodes;
  return *item;
}

void Diagnosis::add_shortage(const Reason& reason, const api::Name& resource, api::Amount needed, api::Total free) {
  Item& item = count(reason, resource);
  item.needed = needed;
  item.most_free = std::max(item.most_free, free);
}

std::string Diagnosis::message(std::size_t nodes) const {
  if (nodes == 0) return "no nodes available to schedule pods.";
  std::map<std::string, const Item*> by_text;
  for (const Item& item : items_) by_text[item.text()] = &item;
  std::string reasons;
  std::string amounts;
  for (const auto& [text, item] : by_text) {
    reasons += fmt::format("{}{} {}", reasons.empty() ? "" : ", ", item->nodes, text);
    if (item->needed == 0) continue;
    amounts += fmt::format(" It needs {} {}, and the nodes that are short of it have at most {} free.",
                           api::format_amount(item->detail, item->needed), item->detail.str(),
                           api::format_amount(item->detail, item->most_free));
  }
  return fmt::format("0/{} nodes are available: {}.{}", nodes, reasons, amounts);
}

Changes Diagnosis::wake_on() const {
  Changes changes = Change::Node;
  for (const Item& item : items_) changes |= item.reason->wake_on;
  return changes;
}

}  // namespace berth::scheduler::placement
