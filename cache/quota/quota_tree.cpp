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

// Makes a change to the account's quota or limits, and passes up what that does to its lending and borrowing.
void edit_quota(Account& account, const auto& edit) {
  const auto shown_upwards = [](const Account& each) { return std::pair(each.subtree - each.unlent(), spill(each)); };
  auto before = shown_upwards(account);
  edit(account);
  for (Account* child = &account; child->parent != nullptr; child = child->parent) {
    const auto [lent, spilled] = shown_upwards(*child);
    const auto [had_lent, had_spilled] = std::exchange(before, shown_upwards(*child->parent));
    child->parent->subtree += lent - had_lent;
    child->parent->usage += spilled - had_spilled;
  }
}

// Makes a root's account, with all that is lent and borrowed below it, count at a new parent.
void attach(Account& account, Account& parent) {
  account.parent = &parent;
  edit_quota(parent, [&](Account& above) {
    above.subtree += account.subtree - account.unlent();
    above.usage += spill(account);
  });
  for (Account* each = &parent; each != nullptr; each = each->parent) each->borrowers += account.borrowers;
}

void count_as_borrower(Account& of_a_queue) {
  const std::int32_t change = (of_a_queue.borrowed() > 0 ? 1 : 0) - of_a_queue.borrowers;
  for (Account* each = &of_a_queue; change != 0 && each != nullptr; each = each->parent) each->borrowers += change;
}

// A cohort could lend a flavor that it has no account for, by borrowing it from above.
Total lendable_in_all_flavors(const QuotaNode& cohort, const Name& resource) {
  if (const Total* known = cohort.lendable.find(resource)) return *known;
  Total sum = 0;
  for (const auto& [key, at_the_root] : cohort.root().accounts) {
    if (key.resource != resource) continue;
    const Account* nearest = nullptr;
    for (const QuotaNode* node = &cohort; nearest == nullptr; node = node->parent)
      nearest = node->parent == nullptr ? &at_the_root : node->find(key);
    sum += nearest->ceiling();
  }
  return cohort.lendable[resource] = sum;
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
  if (parent == nullptr || usage + amount <= subtree) return node->height;
  return parent->borrow_level(amount - unlent_and_free(*this));
}

const Account* QuotaNode::find(const api::FlavorResource& key) const {
  const auto found = accounts.find(key);
  return found == accounts.end() ? nullptr : &found->second;
}

Total QuotaNode::available(const api::FlavorResource& key) const {
  const Account* account = find(key);
  return account == nullptr ? 0 : account->available();
}

bool QuotaNode::borrows() const {
  return std::ranges::any_of(accounts, [](const auto& entry) { return entry.second.borrowed() > 0; });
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
  for (Nodes* nodes : {&queues_, &cohorts_}) {
    for (auto& [name, node] : *nodes) adopt(node);
  }
  for (const auto& [key, queue] : catalog.cluster_queues)
    grant(queues_.at(key.name), queue->spec.groups, queue->spec.weight);
  for (const auto& [key, object] : catalog.cohorts)
    grant(cohorts_.at(key.name), object->spec.groups, object->spec.weight);
  for (const auto& [name, queue] : previous) {
    for (const auto& [key, account] : queue.accounts) {
      if (account.usage != 0) add_usage(open(open_queue(name), key), account.usage);
    }
  }
  for (Nodes* nodes : {&queues_, &cohorts_}) {
    for (auto& [name, node] : *nodes) relist(node);
  }
}

void QuotaTree::add_queue(const api::ClusterQueue& queue) {
  Node& node = open_queue(queue.meta.key.name);
  // Workloads may have been charged to the queue before it was known.
  const auto charged = std::exchange(node.accounts, {});
  if (Node* cohort = open_cohort(queue.spec.cohort); cohort != nullptr && !cohort->cyclic) node.parent = cohort;
  adopt(node);
  grant(node, queue.spec.groups, queue.spec.weight);
  for (const auto& [key, account] : charged) add_usage(open(node, key), account.usage);
  relist_after_new_quota(node);
}

void QuotaTree::add_cohort(const api::Cohort& cohort, const QueueCatalog& catalog) {
  // Queues and other cohorts may have named it already, and so made it the root of a tree.
  Node& node = *open_cohort(cohort.meta.key.name);
  if (Node* parent = open_cohort(cohort.spec.parent)) {
    if (parent->cyclic || &parent->root() == &node) return rebuild(catalog);
    node.parent = parent;
    adopt(node);
    for (auto& [key, account] : node.accounts) attach(account, open(*parent, key));
  }
  grant(node, cohort.spec.groups, cohort.spec.weight);
  relist_after_new_quota(node);
}

void QuotaTree::relist_after_new_quota(Node& node) {
  forget_lendable(node.root());
  for (Node* each = &node; each != nullptr; each = each->parent) relist(*each);
}

void QuotaTree::relist(Node& node) {
  if (!node.is_cohort) {
    for (auto& [key, account] : node.accounts) count_as_borrower(account);
  }
  const std::optional<Share> share = node.borrows() ? std::optional(share_of(node)) : std::nullopt;
  const std::optional<Share> before = std::exchange(node.listed_share, share);
  if (before == share) return;
  if (before) node.parent->borrowers.erase({*before, node.name.str()});
  if (share) node.parent->borrowers.emplace(std::pair(*share, node.name.str()), &node);
}

// Every share below the cohort depends on what the cohort can lend.
void QuotaTree::forget_lendable(const Node& cohort) {
  cohort.lendable = {};
  for (const auto& [share, borrower] : std::map(cohort.borrowers)) relist(*borrower);
  for (const Node* child : cohort.children | std::views::take_while(&Node::is_cohort)) forget_lendable(*child);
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

// Lists the node among its parent's children. A cohort with no ClusterQueue below it adds no height.
void QuotaTree::adopt(Node& child) {
  if (child.parent == nullptr) return;
  const auto order = [](const Node* node) { return std::pair(!node->is_cohort, node->name.str()); };
  std::vector<const Node*>& siblings = child.parent->children;
  siblings.insert(std::ranges::upper_bound(siblings, order(&child), {}, order), &child);
  if (child.is_cohort && child.height == 0) return;
  for (Node* node = &child; node->parent != nullptr; node = node->parent)
    node->parent->height = std::max(node->parent->height, node->height + 1);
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
        edit_quota(open(node, {flavor.flavor, quota.resource}), [&](Account& account) {
          account.subtree += quota.nominal - std::exchange(account.nominal, quota.nominal);
          account.borrowing_limit = quota.borrowing_limit;
          account.lending_limit = quota.lending_limit;
        });
      }
    }
  }
}

Account& QuotaTree::open(Node& node, const api::FlavorResource& key) {
  const auto [place, added] = node.accounts.try_emplace(key);
  if (added) {
    place->second.node = &node;
    place->second.parent = node.parent == nullptr ? nullptr : &open(*node.parent, key);
  }
  return place->second;
}

void QuotaTree::add(const Name& queue, const Usage& usage, int sign) {
  if (usage.empty()) return;
  Node& node = open_queue(queue);
  for (const auto& [key, amount] : usage) add_usage(open(node, key), Total{amount} * sign);
  for (Node* each = &node; each != nullptr; each = each->parent) relist(*each);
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

void QuotaTrial::add(const Name& queue, const Usage& usage, int sign, const api::FlavorResource* only) {
  QuotaNode& node = tree_.open_queue(queue);
  for (const auto& [key, amount] : usage) {
    if (only != nullptr && key != *only) continue;
    const auto& [account, change] = steps_.emplace_back(&QuotaTree::open(node, key), Total{amount} * sign);
    add_usage(*account, change);
  }
}

std::int64_t Share::rounded_up() const {
  constexpr std::int64_t most = std::numeric_limits<std::int64_t>::max();
  return boundless || value >= static_cast<double>(most) ? most : static_cast<std::int64_t>(std::ceil(value));
}

Share share_of(const QuotaNode& node) {
  boost::container::small_vector<std::pair<const Name*, Total>, 8> by_resource;
  for (const auto& [key, account] : node.accounts) {
    const Total borrowed = account.borrowed();
    if (borrowed == 0) continue;
    const auto sum = std::ranges::find_if(by_resource, [&](const auto& each) { return *each.first == key.resource; });
    (sum != by_resource.end() ? *sum : by_resource.emplace_back(&key.resource, 0)).second += borrowed;
  }
  double dominant = 0;
  for (const auto& [resource, borrowed] : by_resource) {
    if (const Total lendable = lendable_in_all_flavors(*node.parent, *resource); lendable > 0)
      dominant = std::max(dominant, static_cast<double>(borrowed) * 1000 / static_cast<double>(lendable));
  }
  if (node.weight <= 0) return {.boundless = dominant > 0, .value = dominant};
  return {.value = dominant / node.weight};
}

}  // namespace berth::cache
