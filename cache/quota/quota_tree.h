#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "api/kueue/queues.h"
#include "cache/quota/catalog.h"

namespace berth::cache {

// The quota that one Workload is charged. A flavor and resource may appear more than once.
using Usage = std::vector<std::pair<api::FlavorResource, api::Amount>>;

// One resource of one flavor, at a ClusterQueue or a cohort.
struct Account {
  // The part of `subtree` that is never lent.
  api::Total unlent() const;
  // The quota that could be used now, by borrowing too. Negative when a quota has shrunk below its use.
  api::Total available() const;
  // The usage beyond `subtree`.
  api::Total borrowed() const;
  // The quota that could be used if the whole tree were idle.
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

struct QuotaNode {
  // Null unless this node has quota for the key or uses it.
  const Account* find(const api::FlavorResource& key) const;
  const QuotaNode& root() const { return parent == nullptr ? *this : parent->root(); }
  // From the root down to this node.
  std::vector<const QuotaNode*> path() const;

  Name name;
  bool is_cohort = false;
  QuotaNode* parent = nullptr;
  // Cohorts first, then by name.
  std::vector<const QuotaNode*> children;
  double weight = 1;
  int height = 0;
  // The cohort's parents lead into a cycle, so it is cut off from them.
  bool cyclic = false;
  std::unordered_map<api::FlavorResource, Account> accounts;
};

// The quota of all ClusterQueues and cohorts, and its use. A cohort that is named but has no object has no quota.
class QuotaTree {
 public:
  // Call after a change to any ClusterQueue or Cohort. Usage is kept, even that of a deleted ClusterQueue.
  void rebuild(const QueueCatalog& catalog);

  // A `sign` of 1 charges, and -1 releases.
  void add(const Name& queue, const Usage& usage, int sign);

  // Null for an unknown name. The pointers are valid until the next rebuild.
  const QuotaNode* queue(const Name& name) const;
  const QuotaNode* cohort(const Name& name) const;
  // Null unless the ClusterQueue has quota for the key or uses it.
  const Account* account(const Name& queue, const api::FlavorResource& key) const;
  // Equal for the ClusterQueues that can lend to each other.
  const QuotaNode* root_of(const Name& queue) const;
  bool leads_into_cycle(const Name& cohort) const;

 private:
  friend class QuotaTrial;

  using Node = QuotaNode;
  using Nodes = std::unordered_map<Name, Node>;

  static Account& open(Node& node, const api::FlavorResource& key);
  static void grant(Node& node, const std::vector<api::ResourceGroup>& groups, double weight);

  Node* open_cohort(const Name& name);
  Node& open_queue(const Name& name);
  void list_children();
  void link(const QueueCatalog& catalog);
  void cut_cycles();
  void lend_upwards();

  Nodes queues_;
  Nodes cohorts_;
};

// Charges and releases quota, and undoes both when destroyed.
class QuotaTrial {
 public:
  explicit QuotaTrial(QuotaTree& tree) : tree_(tree) {}
  QuotaTrial(const QuotaTrial&) = delete;
  QuotaTrial& operator=(const QuotaTrial&) = delete;
  ~QuotaTrial();

  void charge(const Name& queue, const Usage& usage) { add(queue, usage, 1); }
  void release(const Name& queue, const Usage& usage) { add(queue, usage, -1); }

 private:
  void add(const Name& queue, const Usage& usage, int sign);

  QuotaTree& tree_;
  std::vector<std::pair<Account*, api::Total>> steps_;
};

// The weighted dominant resource share of a ClusterQueue or cohort: how much it borrows. A lower share goes first.
struct Share {
  // Set for a borrower with a weight of zero, which exceeds any other share. `value` is then not weighted.
  bool boundless = false;
  // In thousandths of the lendable quota, for the resource of which the largest part is borrowed.
  double value = 0;

  // The value of `status.fairSharing.weightedShare`.
  std::int64_t rounded_up() const;
  auto operator<=>(const Share&) const = default;
};

Share share_of(const QuotaNode& node);

}  // namespace berth::cache
