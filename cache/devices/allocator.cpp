#include "cache/devices/allocator.h"

#include <algorithm>
#include <boost/container/flat_map.hpp>
#include <ranges>

namespace berth::cache {
namespace {

using boost::container::small_vector;
using Match = RequestMatcher::Match;
using Outcome = SearchResult::Outcome;

// Two symmetries are broken, both in favour of the solution that comes first, so that the result stays the same:
// equal claims take their devices in order, and a device is not tried where its twin has just failed.
class Search {
 public:
  Search(const NodeDevices& node, std::span<const ClaimMatcher* const> claims, std::int64_t steps,
         std::span<const ClaimMatcher* const> unserved)
      : node_(node), claims_(claims), unserved_(unserved), most_steps_(steps) {}

  SearchResult run() && {
    for (std::uint32_t claim = 0; claim < claims_.size(); ++claim) {
      for (const std::vector<RequestMatcher>& alternatives : claims_[claim]->requests) {
        if (!add_demand(claim, alternatives)) return {};
      }
    }
    const bool is_found = serve(0);
    for (const DeviceUse& use : chosen_) use.count(-1);
    const Outcome failure = steps_ > most_steps_ ? Outcome::GaveUp : Outcome::Impossible;
    return {is_found ? Outcome::Found : failure, steps_ > SearchResult::few_steps, std::move(chosen_)};
  }

 private:
  using Index = std::uint32_t;

  struct Candidate {
    auto operator<=>(const Candidate&) const = default;

    Pool* pool;
    Slot slot;
  };

  // One alternative of a request: `count` of the candidates from `first` to `end`.
  struct Option {
    const RequestMatcher* matcher;
    Index first;
    Index end;
    Index count;
  };

  // One request of a claim, and its options.
  struct Demand {
    Index claim;
    Index first_option;
    Index end_option;
    // Set for the first request of a claim that repeats the one before: that claim's first request.
    std::optional<Index> follows;
    // While it is being served: where its claim's devices begin in `chosen_`, and the rank of its first device.
    Index claim_begins = 0;
    Index first_rank = 0;
  };

  // Returns false if the request has no option.
  bool add_demand(Index claim, const std::vector<RequestMatcher>& alternatives) {
    Demand demand{.claim = claim, .first_option = static_cast<Index>(options_.size())};
    for (const RequestMatcher& matcher : alternatives) add_option(matcher);
    demand.end_option = static_cast<Index>(options_.size());
    const auto& requests = claims_[claim]->requests;
    if (claim > 0 && claims_[claim - 1] == claims_[claim] && &alternatives == requests.data() &&
        alternatives.size() == 1)
      demand.follows = static_cast<Index>(demands_.size() - requests.size());
    demands_.push_back(demand);
    return demand.end_option > demand.first_option;
  }

  void add_option(const RequestMatcher& matcher) {
    const api::DeviceRequest& request = *matcher.request;
    const auto first = static_cast<Index>(candidates_.size());
    bool misses_one = request.takes_all && node_.first_unusable() != nullptr;
    node_.for_each([&](Pool& pool, Slot slot) {
      const bool is_free = pool.usage().room_for(slot, request) > 0;
      if (!is_free && !request.takes_all) return;
      const Match match = matcher.test(pool, slot);
      if (match == Match::Yes && is_free && (request.admin_access || !is_spoken_for(pool, slot))) {
        candidates_.push_back({&pool, slot});
      } else if (match != Match::No) {
        misses_one = true;
      }
    });
    const auto found = static_cast<std::int64_t>(candidates_.size() - first);
    const std::int64_t count = request.takes_all ? std::max<std::int64_t>(1, found) : request.count;
    if (count > std::min(found, api::most_devices_per_claim) || (request.takes_all && misses_one))
      return candidates_.resize(first);
    options_.push_back({&matcher, first, static_cast<Index>(candidates_.size()), static_cast<Index>(count)});
  }

  bool is_spoken_for(const Pool& pool, Slot slot) const {
    return std::ranges::any_of(unserved_,
                               [&](const ClaimMatcher* claim) { return is_wanted_by(*claim, node_, pool, slot); });
  }

  bool goes_on() const { return steps_ <= most_steps_ && !is_hopeless_; }

  // Serves the demands from `index` on.
  bool serve(Index index) {
    if (index == demands_.size()) return true;
    Demand& demand = demands_[index];
    const bool begins_a_claim = index == 0 || demands_[index - 1].claim != demand.claim;
    demand.claim_begins = begins_a_claim ? static_cast<Index>(chosen_.size()) : demands_[index - 1].claim_begins;
    const Index skipped = demand.follows ? demands_[*demand.follows].first_rank : 0;
    for (Index each = demand.first_option; each < demand.end_option && goes_on(); ++each) {
      const Option& option = options_[each];
      if (std::ssize(chosen_) - demand.claim_begins + option.count > api::most_devices_per_claim) continue;
      if (pick(index, option, option.first + skipped, option.count)) return true;
    }
    return false;
  }

  // Chooses `left` more devices for the demand, from candidate `from` on, and then serves the later demands.
  bool pick(Index index, const Option& option, Index from, Index left) {
    if (left == 0) return serve(index + 1);
    Demand& demand = demands_[index];
    small_vector<std::size_t, 4> failed_kinds;
    for (Index at = from; at + left <= option.end && goes_on(); ++at) {
      const DeviceUse use{candidates_[at].pool, candidates_[at].slot, demand.claim, option.matcher};
      if (!failed_kinds.empty() && std::ranges::count(failed_kinds, kinds_.at(candidates_[at])) > 0) continue;
      if (use.pool->usage().room_for(use.slot, *option.matcher->request) == 0 || !goes_with_its_claim(use, demand))
        continue;
      if (left == option.count) demand.first_rank = at - option.first;
      use.count(1);
      chosen_.push_back(use);
      if (pick(index, option, at + 1, left - 1)) return true;
      chosen_.pop_back();
      use.count(-1);
      ++steps_;
      if (kinds_.empty()) prepare_to_backtrack();
      failed_kinds.push_back(kinds_.at(candidates_[at]));
    }
    return false;
  }

  bool goes_with_its_claim(const DeviceUse& use, const Demand& demand) const {
    const std::span<const DeviceUse> earlier(chosen_.data() + demand.claim_begins,
                                             chosen_.size() - demand.claim_begins);
    const api::DeviceRequest& request = *use.matcher->request;
    const auto is_taken_twice = [&](const DeviceUse& other) {
      return other.pool == use.pool && other.slot == use.slot && !use.device().traits->is_shareable;
    };
    if (has_admin_access() && std::ranges::any_of(earlier, is_taken_twice)) return false;
    return std::ranges::all_of(claims_[demand.claim]->spec->constraints, [&](const api::DeviceConstraint& constraint) {
      if (!request.is_among(constraint.requests)) return true;
      const std::optional<api::AttributeValue> value = use.device().attribute(constraint.attribute);
      return value && std::ranges::all_of(earlier, [&](const DeviceUse& other) {
               return !other.matcher->request->is_among(constraint.requests) ||
                      (other.device().attribute(constraint.attribute) == value) != constraint.is_distinct;
             });
    });
  }

  bool has_admin_access() const {
    return std::ranges::any_of(options_, [](const Option& each) { return each.matcher->request->admin_access; });
  }

  // Most searches never take a step back, and so are spared this. It sorts the devices into kinds of twins, which suit
  // the same requests and meet the same constraints, and gives up at once if there are too few devices in all.
  void prepare_to_backtrack() {
    const bool has_admin = has_admin_access();
    bool serves_once = !has_admin;
    std::size_t fewest = 0;
    for (const Demand& demand : demands_) {
      const std::span options(options_.data() + demand.first_option, demand.end_option - demand.first_option);
      fewest += std::ranges::min(options, {}, &Option::count).count;
      for (const Option& option : options) {
        for (const Candidate& candidate : std::span(candidates_.data() + option.first, option.end - option.first)) {
          const api::Device& device = (*candidate.pool)[candidate.slot];
          serves_once &= !device.traits->is_shareable;
          const bool is_unique = has_admin || device.traits->is_shareable || !device.traits->consumes.empty();
          std::size_t& kind = kinds_[candidate];
          kind = mix_hash(kind, is_unique ? std::hash<const api::Device*>{}(&device) : role_of(device, demand, option));
        }
      }
    }
    is_hopeless_ = serves_once && fewest > kinds_.size();
  }

  std::size_t role_of(const api::Device& device, const Demand& demand, const Option& option) const {
    std::size_t hash = option.first;
    for (const api::DeviceConstraint& constraint : claims_[demand.claim]->spec->constraints) {
      const auto value = device.attribute(constraint.attribute);
      hash = mix_hash(hash, value ? mix_hash(value->text.hash(), std::to_underlying(value->type)) : 0);
    }
    return hash;
  }

  const NodeDevices& node_;
  std::span<const ClaimMatcher* const> claims_;
  std::span<const ClaimMatcher* const> unserved_;
  std::int64_t most_steps_;
  std::int64_t steps_ = 0;
  bool is_hopeless_ = false;

  small_vector<Candidate, 32> candidates_;
  small_vector<Option, 4> options_;
  small_vector<Demand, 4> demands_;
  DeviceUses chosen_;
  boost::container::small_flat_map<Candidate, std::size_t, 16> kinds_;
};

}  // namespace

SearchResult search_devices(const NodeDevices& node, std::span<const ClaimMatcher* const> claims, std::int64_t steps,
                            std::span<const ClaimMatcher* const> unserved) {
  return Search(node, claims, steps, unserved).run();
}

bool is_wanted_by(const ClaimMatcher& claim, const NodeDevices& node, const Pool& pool, Slot slot) {
  const auto suits = [&](Slot each) {
    return std::ranges::any_of(claim.requests | std::views::join, [&](const RequestMatcher& matcher) {
      return !matcher.request->admin_access && matcher.test(pool, each) == Match::Yes;
    });
  };
  if (suits(slot)) return true;
  for (Slot other = 0; other < pool.size() && !pool[slot].traits->consumes.empty(); ++other) {
    if (pool.reaches(node.node, other) && suits(other) && share_a_counter(pool[slot], pool[other])) return true;
  }
  return false;
}

}  // namespace berth::cache
