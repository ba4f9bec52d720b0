#include "cache/quota/quota_tree.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace berth::cache {
namespace {

using api::Total;

Total positive(Total amount) { return std::max<Total>(amount, 0); }

// The part of an account's usage that counts at its parent.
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

Total Account::borrowed() const { return parent == nullptr ? 0 : positive(usage - subtree); }

Total Account::ceiling() const {
  if (parent == nullptr) return subtree;
  const Total reachable = unlent() + parent->ceiling();
  return borrowing_limit ? std::min(reachable, subtree + *borrowing_limit) : reachable;
}

int Account::borrow_level(Total amount) const {
  if (parent == nullptr || usage + amount <= subtree) return height;
  return parent->borrow_level(amount - unlent_and_free(*this));
}

const Account* QuotaNode::find(const api::FlavorResource& key) const {
  const auto found = accounts.find(key);
  return found == accounts.end() ? nullptr : &found->second;
}

std::vector<const QuotaNode*> QuotaNode::path() const {
  std::vector<const QuotaNode*> nodes;
  for (const QuotaNode* node = this; node != nullptr; node = node->parent) nodes.push_back(node);
  std::ranges::reverse(nodes);
  return nodes;
}

void QuotaTree::rebuild(const QueueCatalog& catalog) {
  const Nodes previous = std::exchange(queues_, {});
  cohorts_.clear();
  link(catalog);
  cut_cycles();
  list_children();
  for (auto& [name, queue] : queues_) {
    for (Node* node = &queue; node->parent != nullptr; node = node->parent) {
      node->parent->height = std::max(node->parent->height, node->height + 1);
    }
  }
  for (const auto& [key, queue] : catalog.cluster_queues)
    grant(queues_.at(key.name), queue->spec.groups, queue->spec.weight);
  for (const auto& [key, object] : catalog.cohorts)
    grant(cohorts_.at(key.name), object->spec.groups, object->spec.weight);
  lend_upwards();
  for (const auto& [name, queue] : previous) {
    for (const auto& [key, account] : queue.accounts) {
      if (account.usage != 0) add_usage(open(open_queue(name), key), account.usage);
    }
  }
}

QuotaNode* QuotaTree::open_cohort(const Name& name) {
  if (name.empty()) return nullptr;
  return &cohorts_.try_emplace(name, Node{.name = name, .is_cohort = true}).first->second;
}

QuotaNode& QuotaTree::open_queue(const Name& name) {
  const auto [place, added] = queues_.try_emplace(name);
  if (added) place->second.name = name;
  return place->second;
}

void QuotaTree::link(const QueueCatalog& catalog) {
  for (const auto& [key, queue] : catalog.cluster_queues) open_queue(key.name).parent = open_cohort(queue->spec.cohort);
  for (const auto& [key, object] : catalog.cohorts) open_cohort(key.name)->parent = open_cohort(object->spec.parent);
}

void QuotaTree::list_children() {
  for (Nodes* nodes : {&queues_, &cohorts_}) {
    for (auto& [name, node] : *nodes) {
      if (node.parent != nullptr) node.parent->children.push_back(&node);
    }
  }
  for (auto& [name, node] : cohorts_) {
    std::ranges::sort(node.children, {},
                      [](const Node* child) { return std::pair(!child->is_cohort, child->name.str()); });
  }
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

void QuotaTree::grant(Node& node, const std::vector<api::ResourceGroup>& groups, double weight) {
  node.weight = weight;
  for (const api::ResourceGroup& group : groups) {
    for (const api::FlavorQuota& flavor : group.flavors) {
      for (const api::QuotaLimits& quota : flavor.resources) {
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

void QuotaTree::add(const Name& queue, const Usage& usage, int sign) {
  for (const auto& [key, amount] : usage) add_usage(open(open_queue(queue), key), Total{amount} * sign);
}

const QuotaNode* QuotaTree::queue(const Name& name) const {
  const auto found = queues_.find(name);
  return found == queues_.end() ? nullptr : &found->second;
}

const QuotaNode* QuotaTree::cohort(const Name& name) const {
  const auto found = cohorts_.find(name);
  return found == cohorts_.end() ? nullptr : &found->second;
}

const Account* QuotaTree::account(const Name& queue, const api::FlavorResource& key) const {
  const Node* node = this->queue(queue);
  return node == nullptr ? nullptr : node->find(key);
}

const QuotaNode* QuotaTree::root_of(const Name& queue) const {
  const Node* node = this->queue(queue);
  return node == nullptr ? nullptr : &node->root();
}

bool QuotaTree::leads_into_cycle(const Name& cohort) const {
  const Node* node = this->cohort(cohort);
  return node != nullptr && node->cyclic;
}

QuotaTrial::~QuotaTrial() {
  for (const auto& [account, amount] : steps_) add_usage(*account, -amount);
}

void QuotaTrial::add(const Name& queue, const Usage& usage, int sign) {
  constexpr std::size_t usual_steps = 16;
  steps_.reserve(usual_steps);
  QuotaNode& node = tree_.open_queue(queue);
  for (const auto& [key, amount] : usage) {
    const auto& [account, change] = steps_.emplace_back(&QuotaTree::open(node, key), Total{amount} * sign);
    add_usage(*account, change);
  }
}

std::int64_t Share::rounded_up() const {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  return boundless || value >= static_cast<double>(most) ? most : static_cast<std::int64_t>(std::ceil(value));
}

Share share_of(const QuotaNode& node) {
  NameMap<api::Total> borrowed;
  for (const auto& [key, account] : node.accounts) {
    if (account.borrowed() > 0) borrowed[key.resource] += account.borrowed();
  }
  if (borrowed.empty()) return {};

  NameMap<api::Total> lendable;
  for (const auto& [key, account] : node.parent->accounts) {
    if (borrowed.contains(key.resource)) lendable[key.resource] += account.ceiling();
  }
  double dominant = 0;
  for (const auto& [resource, total] : lendable) {
    if (total == 0) continue;
    dominant = std::max(dominant, static_cast<double>(borrowed.get(resource)) * 1000 / static_cast<double>(total));
  }
  if (node.weight <= 0) return {.boundless = dominant > 0, .value = dominant};
  return {.value = dominant / node.weight};
}

}  // namespace berth::cache
