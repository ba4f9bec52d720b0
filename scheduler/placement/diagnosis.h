#pragma once

#include <string>
#include <vector>

#include "scheduler/placement/plugin.h"

namespace berth::scheduler::placement {

// Counts what rejects a pod on how many nodes, and puts that into words.
class Diagnosis {
 public:
  // `detail`, such as a taint's key, follows the reason's text.
  void add(const Reason& reason, const api::Name& detail = {}) { count(reason, detail); }
  void add_shortage(const Reason& reason, const api::Name& resource, api::Amount needed, api::Total free);

  // As kube-scheduler words it, and then the amounts needed and free. The order does not depend on any number, so
  // api::same_cause holds between two messages with the same reasons.
  std::string message(std::size_t nodes) const;
  Changes wake_on() const;

 private:
  struct Item {
    std::string text() const;

    const Reason* reason = nullptr;
    api::Name detail;
    std::size_t nodes = 0;
    // Zero unless a resource is short.
    api::Amount needed = 0;
    api::Total most_free = 0;
  };

  Item& count(const Reason& reason, const api::Name& detail);

  std::vector<Item> items_;
};

}  // namespace berth::scheduler::placement
