#include "cache/quota/quota_tree.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <catch2/catch.hpp>
#include <memory>
#include <numeric>
#include <optional>
#include <random>
#include <string>
#include <vector>

namespace berth::test::quota_tree_test {
namespace {

using cache::QuotaNode;
using cache::QuotaTree;

constexpr int cohort_count = 6;
constexpr int queue_count = 8;
const std::array<api::FlavorResource, 2> keys{{{"a100", "gpu"}, {"h100", "gpu"}}};

// The first `cohort_count` numbers are cohorts, and the others are ClusterQueues.
Name name_of(int number) { return Name(fmt::format("{}-{}", number < cohort_count ? "cohort" : "queue", number)); }

class Dice {
 public:
  explicit Dice(unsigned seed) : random_(seed) {}

  int below(int limit) { return std::uniform_int_distribution(0, limit - 1)(random_); }
  void shuffle(std::vector<int>& numbers) { std::ranges::shuffle(numbers, random_); }
  Name cohort_or_none() { return below(4) == 0 ? Name() : name_of(below(cohort_count)); }

  std::vector<api::ResourceGroup> quota() {
    const auto limit = [&] { return below(3) == 0 ? std::optional<api::Amount>(below(6)) : std::nullopt; };
    api::ResourceGroup group;
    for (const auto& [flavor, resource] : keys) {
      if (below(3) > 0) group.flavors.push_back({flavor, {{resource, below(8), limit(), limit()}}});
    }
    return {group};
  }

 private:
  std::mt19937 random_;
};

std::string describe(const QuotaNode* node) {
  if (node == nullptr) return "none";
  std::string text = fmt::format("below {}, height {}, cyclic {}, share {}; children",
                                 node->parent == nullptr ? "nothing" : node->parent->name.str(), node->height,
                                 node->cyclic, node->listed_share.value_or(cache::Share()).value);
  for (const QuotaNode* child : node->children) text += fmt::format(" {}", child->name.str());
  text += "; borrowers";
  for (const auto& [share, borrower] : node->borrowers) text += fmt::format(" {}", borrower->name.str());
  for (const api::FlavorResource& key : keys) {
    if (const cache::Account* account = node->find(key)) {
      text += fmt::format("; {} uses {} of {}, has {}, with {} borrowers", key.flavor.str(), account->usage,
                          account->subtree, account->available(), account->borrowers);
    }
  }
  return text;
}

TEST_CASE("a tree that grows one object at a time, in any order, equals one that is built anew") {
  const unsigned seed = GENERATE(range(1U, 301U));
  CAPTURE(seed);
  Dice dice(seed);
  std::vector<int> order(cohort_count + queue_count);
  std::iota(order.begin(), order.end(), 0);
  dice.shuffle(order);

  cache::QueueCatalog catalog;
  QuotaTree grown;
  QuotaTree built;
  for (const int number : order) {
    const api::ObjectMeta meta{.key = {.name = name_of(number)}};
    if (number < cohort_count) {
      const auto cohort = std::make_shared<const api::Cohort>(api::Cohort{
          .meta = meta,
          .spec = {.parent = dice.cohort_or_none(), .groups = dice.quota(), .weight = 1.0 + dice.below(2)}});
      catalog.cohorts.update(nullptr, cohort);
      grown.add_cohort(*cohort, catalog);
    } else {
      const auto queue = std::make_shared<api::ClusterQueue>(api::ClusterQueue{.meta = meta});
      queue->spec.cohort = dice.cohort_or_none();
      queue->spec.groups = dice.quota();
      catalog.cluster_queues.update(nullptr, queue);
      grown.add_queue(*queue);
    }
    built.rebuild(catalog);

    // A queue may be charged before it is known.
    const Name charged = name_of(cohort_count + dice.below(queue_count));
    const cache::Usage usage{{keys.at(static_cast<std::size_t>(dice.below(2))), 1 + dice.below(8)}};
    for (QuotaTree* tree : {&grown, &built}) tree->add(charged, usage, 1);

    for (const int each : order) {
      const Name name = name_of(each);
      CAPTURE(number, each);
      const auto find = each < cohort_count ? &QuotaTree::cohort : &QuotaTree::queue;
      REQUIRE(describe((grown.*find)(name)) == describe((built.*find)(name)));
    }
  }
}

}  // namespace
}  // namespace berth::test::quota_tree_test
