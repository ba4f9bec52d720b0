#include "cache/queues/quota_tree.h"

#include <algorithm>

namespace berth::cache {
namespace {

using api::Total;

Total positive(Total amount) { return std::max<Total>(amount, 0); }

// What an account uses of its parent's.
Total spill(const Account& account) { return positive(account.usage - account.unlent()); }

Total unlent_and_free(const Account& account) { return positive(account.unlent() - account.usage); }

void add_usage(Account& account, Total amount) {
  const Total spilled = spill(account);
  account.usage += amount;
  if (account.parent != nullptr) add_usage(*account.parent, spill(account) - spilled);
}

}  // namespace

Total Account::unlent() const { return lending_limit ? positive(subtree - *lending_limit) : 0; }

Total Account::available() const {
  if (parent == nullptr) return subtree - usage;
  Total from_parent = parent->available();
  if (borrowing_limit) from_parent = std::min(from_parent, subtree - unlent() - spill(*this) + *borrowing_limit);
  return unlent_and_free(*this) + from_parent;
}

Total Account::ceiling() const {
  if (parent == nullptr) return subtree;
  const Total reachable = unlent() + parent->ceiling();
  return borrowing_limit ? std::min(reachable, subtree + *borrowing_limit) : reachable;
}

int Account::borrow_level(Total amount) const {
  if (parent == nullptr || usage + amount <= subtree) return height;
  return parent->borrow_level(amount - unlent_and_free(*this));
}

void QuotaTree::rebuild(const QueueCatalog& catalog) {
  const Nodes previous = std::exchange(queues_, {});
  cohorts_.clear();
  link(catalog);
  cut_cycles();
  for (auto& [name, queue] : queues_) {
    for (Node* node = &queue; node->parent != nullptr; node = node->parent) {
      node->parent->height = std::max(node->parent->height, node->height + 1);
    }
  }
  for (const auto& [key, queue] : catalog.cluster_queues) grant(queues_.at(key.name), queue->spec.groups);
  for (const auto& [key, object] : catalog.cohorts) grant(cohorts_.at(key.name), object->spec.groups);
  lend_upwards();
  for (const auto& [name, queue] : previous) {
    for (const auto& [key, account] : queue.accounts) {
      if (account.usage != 0) add_usage(open(queues_[name], key), account.usage);
    }
  }
}

QuotaTree::Node* QuotaTree::cohort(const api::Name& name) {
  if (name.empty()) return nullptr;
  Node& node = cohorts_[name];
  node.name = name;
  return &node;
}

void QuotaTree::link(const QueueCatalog& catalog) {
  for (const auto& [key, queue] : catalog.cluster_queues) queues_[key.name].parent = cohort(queue->spec.cohort);
  for (const auto& [key, object] : catalog.cohorts) cohort(key.name)->parent = cohort(object->spec.parent);
}

void QuotaTree::cut_cycles() {
  for (auto& [name, start] : cohorts_) {
    std::size_t steps = 0;
    for (const Node* node = start.parent; node != nullptr && !start.cyclic; node = node->parent) {
      start.cyclic = node->cyclic || node == &start || ++steps > cohorts_.size();
    }
  }
  for (Nodes* nodes : {&queues_, &cohorts_}) {
    for (auto& [name, node] : *nodes) {
      if (node.parent != nullptr && node.parent->cyclic) node.parent = nullptr;
    }
  }
}

void QuotaTree::grant(Node& node, const std::vector<api::ResourceGroup>& groups) {
  for (const api::ResourceGroup& group : groups) {
    for (const api::FlavorQuota& flavor : group.flavors) {
      for (const api::ResourceQuota& quota : flavor.resources) {
        Account& account = open(node, {flavor.flavor, quota.resource});
        account.nominal = account.subtree = quota.nominal;
        account.borrowing_limit = quota.borrowing_limit;
        account.lending_limit = quota.lending_limit;
      }
    }
  }
}

// Children before parents, since what a cohort can lend includes what is lent to it.
void QuotaTree::lend_upwards() {
  std::vector<std::pair<int, Node*>> by_depth;
  for (Nodes* nodes : {&queues_, &cohorts_}) {
    for (auto& [name, node] : *nodes) {
      int depth = 0;
      for (const Node* above = node.parent; above != nullptr; above = above->parent) ++depth;
      if (depth > 0) by_depth.emplace_back(depth, &node);
    }
  }
  std::ranges::sort(by_depth, std::greater{}, &std::pair<int, Node*>::first);
  for (const auto& [depth, node] : by_depth) {
    for (auto& [key, account] : node->accounts) account.parent->subtree += account.subtree - account.unlent();
  }
}

Account& QuotaTree::open(Node& node, const api::FlavorResource& key) {
  const auto [place, added] = node.accounts.try_emplace(key);
  if (added) {
    place->second.height = node.height;
    place->second.parent = node.parent == nullptr ? nullptr : &open(*node.parent, key);
  }
  return place->second;
}

void QuotaTree::add(const api::Name& queue, const Usage& usage, int sign) {
  for (const auto& [key, amount] : usage) add_usage(open(queues_[queue], key), Total{amount} * sign);
}

const Account* QuotaTree::find(const Nodes& nodes, const api::Name& name, const api::FlavorResource& key) {
  const auto node = nodes.find(name);
  if (node == nodes.end()) return nullptr;
  const auto found = node->second.accounts.find(key);
  return found == node->second.accounts.end() ? nullptr : &found->second;
}

const Account* QuotaTree::account(const api::Name& queue, const api::FlavorResource& key) const {
  return find(queues_, queue, key);
}

const Account* QuotaTree::cohort_account(const api::Name& cohort, const api::FlavorResource& key) const {
  return find(cohorts_, cohort, key);
}

const void* QuotaTree::tree_of(const api::Name& queue) const {
  const auto found = queues_.find(queue);
  if (found == queues_.end()) return nullptr;
  const Node* node = &found->second;
  while (node->parent != nullptr) node = node->parent;
  return node;
}

std::vector<api::Name> QuotaTree::cohorts_above(const api::Name& queue) const {
  std::vector<api::Name> names;
  const auto found = queues_.find(queue);
  if (found == queues_.end()) return names;
  for (const Node* node = found->second.parent; node != nullptr; node = node->parent) names.push_back(node->name);
  return names;
}

bool QuotaTree::leads_into_cycle(const api::Name& cohort) const {
  const auto found = cohorts_.find(cohort);
  return found != cohorts_.end() && found->second.cyclic;
}

}  // namespace berth::cache
