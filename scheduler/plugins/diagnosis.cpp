#include "scheduler/plugins/diagnosis.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace berth::scheduler {
namespace {

// Bounds the message, since every node may have a taint of its own.
constexpr std::size_t most_items = 24;

using cache::Cause;

Cause rejected(std::size_t nodes, const Name& text) {
  return {.kind = Cause::Kind::NodesRejected, .detail = text, .limit = static_cast<api::Amount>(nodes)};
}

Cause none_available(std::size_t nodes, std::vector<Cause> reasons, Diagnosis::Order order) {
  // kube-scheduler compares the counts as text, so 10 comes before 2.
  const auto as_text = [](const Cause& cause) { return std::pair(std::to_string(cause.limit), cause.detail.str()); };
  if (order == Diagnosis::Order::WithCounts) std::ranges::sort(reasons, {}, as_text);
  return {.kind = Cause::Kind::NoNodeAvailable, .limit = static_cast<api::Amount>(nodes), .parts = std::move(reasons)};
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

void Diagnosis::add_device_shortage(const FilterReason& reason, const Name& request, const Name& device_class,
                                    std::int64_t needed, std::int64_t free) {
  add_shortage(reason, request, needed, free);
  item_for(reason, request).device_class = device_class;
}

void Diagnosis::include(const Diagnosis& part) {
  preemptible_ += part.preemptible_;
  for (const Item& other : part.items_) {
    Item& item = item_for(*other.reason, other.detail);
    item.nodes += other.nodes;
    item.device_class = other.device_class;
    item.needed = other.needed;
    item.most_free = std::max(item.most_free, other.most_free);
  }
}

void Diagnosis::clear() {
  preemptible_ = 0;
  items_.clear();
}

std::vector<Cause> Diagnosis::causes(Order order) const {
  if (nodes_ == 0) return {{.kind = Cause::Kind::NoNodes}};
  std::map<std::string, const Item*> by_text;
  for (const Item& item : items_) by_text[item.text()] = &item;

  std::vector<Cause> reasons;
  std::vector<Cause> sentences(1);
  for (const auto& [text, item] : by_text) {
    reasons.push_back(rejected(item->nodes, text));
    if (item->needed == 0) continue;
    Cause& shortage = sentences.emplace_back(
        item->device_class.empty()
            ? Cause{.kind = Cause::Kind::NodeShortage, .resource = item->detail}
            : Cause{.kind = Cause::Kind::DeviceShortage, .subject = item->detail, .object = item->device_class});
    shortage.needed = item->needed;
    shortage.free = api::saturate(item->most_free);
  }
  sentences.front() = none_available(nodes_, std::move(reasons), order);
  return sentences;
}

Cause Diagnosis::no_victims() const {
  std::vector<Cause> reasons;
  if (preemptible_ > 0) reasons.push_back(rejected(preemptible_, "No preemption victims found for incoming pod"));
  if (preemptible_ < nodes_)
    reasons.push_back(rejected(nodes_ - preemptible_, "Preemption is not helpful for scheduling"));
  return {.kind = Cause::Kind::PodHasNoVictims,
          .parts = {none_available(nodes_, std::move(reasons), Order::WithCounts)}};
}

std::size_t Diagnosis::hash_of_reasons() const {
  std::size_t hash = 0;
  for (const Item& item : items_) hash += mix_hash(std::hash<const FilterReason*>{}(item.reason), item.detail.hash());
  return hash;
}

bool Diagnosis::has(const FilterReason& reason) const { return std::ranges::count(items_, &reason, &Item::reason) > 0; }

ClusterEvents Diagnosis::retry_on() const {
  ClusterEvents events = ClusterEvent::NodeChanged;
  for (const Item& item : items_) events |= item.reason->retry_on;
  return events;
}

}  // namespace berth::scheduler
