#pragma once

#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "api/kueue/queues.h"
#include "cache/queues/catalog.h"

namespace berth::cache {

// What one Workload is charged. A flavor and resource may appear more than once.
using Usage = std::vector<std::pair<api::FlavorResource, api::Amount>>;

// One resource of one flavor, at a ClusterQueue or a cohort.
struct Account {
  // The part of `subtree` that is never lent.
  api::Total unlent() const;
  // What could be used now, by borrowing too. Negative when a quota has shrunk below its use.
  api::Total available() const;
  // What could be used if nothing else were.
  api::Total ceiling() const;
  // How far up the tree `amount` more would borrow: 0 for not at all, else that cohort's height.
  int borrow_level(api::Total amount) const;

  api::Total nominal = 0;
  // The nominal quota, and what the children lend.
  api::Total subtree = 0;
  // At a cohort, what the children use beyond their unlent quota.
  api::Total usage = 0;
  std::optional<api::Amount> borrowing_limit;
  std::optional<api::Amount> lending_limit;
  Account* parent = nullptr;
  // 0 at a ClusterQueue, and 1 at a cohort that has only ClusterQueues below it.
  int height = 0;
};

// The quota of all ClusterQueues and cohorts, and its use. A cohort that is named but has no object has no quota.
class QuotaTree {
 public:
  // Follows a change to any ClusterQueue or Cohort. Usage is kept, also that of a ClusterQueue that is gone.
  void rebuild(const QueueCatalog& catalog);

  void charge(const api::Name& queue, const Usage& usage) { add(queue, usage, 1); }
  void release(const api::Name& queue, const Usage& usage) { add(queue, usage, -1); }

  // Null unless the ClusterQueue has quota for it or uses it.
  const Account* account(const api::Name& queue, const api::FlavorResource& key) const;
  const Account* cohort_account(const api::Name& cohort, const api::FlavorResource& key) const;
  // Equal for the ClusterQueues that can lend to each other. Lasts until the next rebuild.
  const void* tree_of(const api::Name& queue) const;
  // The cohorts above a ClusterQueue, nearest first. None when they lead into a cycle.
  std::vector<api::Name> cohorts_above(const api::Name& queue) const;
  // Whether the parents of this cohort never end.
  bool leads_into_cycle(const api::Name& cohort) const;

 private:
  struct Node {
    api::Name name;
    Node* parent = nullptr;
    int height = 0;
    bool cyclic = false;
    std::unordered_map<api::FlavorResource, Account> accounts;
  };
  using Nodes = std::unordered_map<api::Name, Node>;

  static Account& open(Node& node, const api::FlavorResource& key);
  static const Account* find(const Nodes& nodes, const api::Name& name, const api::FlavorResource& key);
  static void grant(Node& node, const std::vector<api::ResourceGroup>& groups);

  Node* cohort(const api::Name& name);
  void link(const QueueCatalog& catalog);
  void cut_cycles();
  void lend_upwards();
  void add(const api::Name& queue, const Usage& usage, int sign);

  Nodes queues_;
  Nodes cohorts_;
};

}  // namespace berth::cache
