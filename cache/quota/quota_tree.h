#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <ranges>
#include <string_view>
#include <utility>
#include <vector>

#include <boost/container/small_vector.hpp>
#include <boost/unordered_map.hpp>

#include "api/kueue/queues.h"
#include "cache/quota/catalog.h"

namespace berth::cache {

// The quota that one Workload is charged. A flavor and resource may appear more than once.
using Usage = std::vector<std::pair<api::FlavorResource, api::Amount>>;

struct QuotaNode;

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
  const QuotaNode* node = nullptr;
  // How many ClusterQueues at or below the node borrow this. No QuotaTrial changes it.
  std::int32_t borrowers = 0;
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

struct QuotaNode {
  // Null unless this node has quota for the key or uses it.
  const Account* find(const api::FlavorResource& key) const;
  // Zero for a key that `find` does not know.
  api::Total available(const api::FlavorResource& key) const;
  const QuotaNode& root() const { return parent == nullptr ? *this : parent->root(); }
  // From the root down to this node.
  std::vector<const QuotaNode*> path() const;
  bool borrows() const;
  // Whether `test` holds for a ClusterQueue below this cohort that is among the `borrowers`. Higher shares come first.
  bool any_borrower(const auto& test) const {
    const auto holds_below = [&](const QuotaNode* cohort) { return cohort->any_borrower(test); };
    return std::ranges::any_of(borrowers,
                               [&](const auto& each) { return !each.second->is_cohort && test(*each.second); }) ||
           std::ranges::any_of(children | std::views::take_while(&QuotaNode::is_cohort), holds_below);
  }
  // Calls `visit` with each ClusterQueue at or below this node.
  void for_each_queue(const auto& visit) const {
    if (!is_cohort) visit(*this);
    for (const QuotaNode* child : children) child->for_each_queue(visit);
  }

  Name name;
  bool is_cohort = false;
  QuotaNode* parent = nullptr;
  // Cohorts first, then by name.
  std::vector<const QuotaNode*> children;
  double weight = 1;
  // 0 at a ClusterQueue, and 1 at a cohort that has only ClusterQueues below it.
  int height = 0;
  // The cohort's parents lead into a cycle, so it is cut off from them.
  bool cyclic = false;
  boost::unordered_map<api::FlavorResource, Account, std::hash<api::FlavorResource>> accounts;
  // The children that borrow, by share. No QuotaTrial changes these, nor the `listed_share` that this node has there.
  std::map<std::pair<Share, std::string_view>, QuotaNode*, std::greater<>> borrowers;
  std::optional<Share> listed_share;
  // At a cohort: how much of each resource it could lend, in all flavors. Listing a borrower fills it in, so no
  // thread that only reads the tree ever does.
  mutable NameMap<api::Total> lendable;
};

// The quota of all ClusterQueues and cohorts, and its use. A cohort that is named but has no object has no quota.
class QuotaTree {
 public:
  // Call after a change to any ClusterQueue or Cohort. Usage is kept, even that of a deleted ClusterQueue.
  void rebuild(const QueueCatalog& catalog);
  // Does the same for a new ClusterQueue, at a cost that does not grow with the number of the others.
  void add_queue(const api::ClusterQueue& queue);
  // Likewise for a new Cohort, unless it leads into a cycle. `catalog` has the Cohort already.
  void add_cohort(const api::Cohort& cohort, const QueueCatalog& catalog);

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
  using Nodes = boost::unordered_map<Name, Node, std::hash<Name>>;

  static Account& open(Node& node, const api::FlavorResource& key);
  static void adopt(Node& child);
  static void relist(Node& node);
  static void relist_after_new_quota(Node& node);
  static void forget_lendable(const Node& cohort);
  static void grant(Node& node, const std::vector<api::ResourceGroup>& groups, double weight);

  Node* open_cohort(const Name& name);
  Node& open_queue(const Name& name);
  void link(const QueueCatalog& catalog);
  void cut_cycles();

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

  // Unless `only` is null, the rest of `usage` is left out.
  void charge(const Name& queue, const Usage& usage, const api::FlavorResource* only = nullptr) {
    add(queue, usage, 1, only);
  }
  void release(const Name& queue, const Usage& usage, const api::FlavorResource* only = nullptr) {
    add(queue, usage, -1, only);
  }

 private:
  void add(const Name& queue, const Usage& usage, int sign, const api::FlavorResource* only);

  QuotaTree& tree_;
  boost::container::small_vector<std::pair<Account*, api::Total>, 16> steps_;
};

Share share_of(const QuotaNode& node);

}  // namespace berth::cache
