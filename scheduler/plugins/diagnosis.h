#pragma once

#include <string>
#include <vector>

#include "cache/pending_reason.h"
#include "scheduler/plugins/plugin.h"

namespace berth::scheduler {

// A trial needs to know only what could help, and that is far cheaper to find than what the user is told.
enum class Wording : std::uint8_t { Full, None };

// Counts what rejects a pod on how many nodes, and puts that into words.
class Diagnosis {
 public:
  Diagnosis() = default;
  explicit Diagnosis(std::size_t nodes) : nodes_(nodes) {}

  // `detail`, such as a taint's key, follows the reason's text.
  void add(const FilterReason& reason, const Name& detail = {}) { ++item_for(reason, detail).nodes; }
  void add_shortage(const FilterReason& reason, const Name& resource, api::Amount needed, api::Total free);
  // Counts a node that has been added, and that fewer pods would open.
  void add_preemptible() { ++preemptible_; }
  // Adds all that was counted on some other nodes.
  void include(const Diagnosis& part);
  void clear();

  // kube-scheduler sorts the reasons with their counts. Sorted without, they keep their order as the counts change.
  enum class Order : std::uint8_t { WithCounts, WithoutCounts };
  // kube-scheduler's sentence, and then one for each resource that is short.
  std::vector<cache::Cause> causes(Order order) const;
  // What kube-scheduler adds to that for a pod that has found no victims.
  cache::Cause no_victims() const;
  ClusterEvents retry_on() const;
  bool has(const FilterReason& reason) const;

 private:
  struct Item {
    std::string text() const;

    const FilterReason* reason = nullptr;
    Name detail;
    std::size_t nodes = 0;
    // Zero unless a resource is short.
    api::Amount needed = 0;
    api::Total most_free = 0;
  };

  Item& item_for(const FilterReason& reason, const Name& detail);

  std::size_t nodes_ = 0;
  std::size_t preemptible_ = 0;
  std::vector<Item> items_;
};

}  // namespace berth::scheduler
