#pragma once

#include <string>
#include <vector>

#include "cache/pending_reason.h"
#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// Wording::None finds only which events could help, which is far cheaper than the counts for a user's message.
enum class Wording : std::uint8_t { Full, None };

// Counts on how many nodes each reason rejects a pod, and turns the counts into Causes.
class Diagnosis {
 public:
  Diagnosis() = default;
  explicit Diagnosis(std::size_t nodes) : nodes_(nodes) {}

  // `detail`, such as a taint's key, follows the reason's text.
  void add(const FilterReason& reason, const Name& detail = {}) { ++item_for(reason, detail).nodes; }
  void add_shortage(const FilterReason& reason, const Name& resource, api::Amount needed, api::Total free);
  void add_device_shortage(const FilterReason& reason, const Name& request, const Name& device_class,
                           std::int64_t needed, std::int64_t free);
  // Counts a rejected node on which preemption may help.
  void add_preemptible() { ++preemptible_; }
  // Adds the counts of a diagnosis of other nodes.
  void include(const Diagnosis& part);
  void clear();

  // kube-scheduler sorts the reasons by count and text. Sorted by text alone, they keep their order as counts change.
  enum class Order : std::uint8_t { WithCounts, WithoutCounts };
  // kube-scheduler's "0/N nodes are available", followed by a cause for each resource or request that is short.
  std::vector<cache::Cause> causes(Order order) const;
  // kube-scheduler's remark for a pod that has found no victims.
  cache::Cause no_victims() const;
  ClusterEvents retry_on() const;
  bool has(const FilterReason& reason) const;
  // Equal for the same reasons, whatever their counts.
  std::size_t hash_of_reasons() const;

 private:
  struct Item {
    std::string text() const;

    const FilterReason* reason = nullptr;
    Name detail;
    std::size_t nodes = 0;
    // Set if `detail` is a request for devices.
    Name device_class;
    // Zero unless a resource or a request is short.
    api::Amount needed = 0;
    api::Total most_free = 0;
  };

  Item& item_for(const FilterReason& reason, const Name& detail);

  std::size_t nodes_ = 0;
  std::size_t preemptible_ = 0;
  std::vector<Item> items_;
};

}  // namespace berth::scheduler
