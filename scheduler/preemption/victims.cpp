#include "scheduler/preemption/victims.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "scheduler/preemption/candidates.h"
#include "scheduler/preemption/preemption_dry_run.h"

namespace berth::scheduler {
namespace {

using Victims = std::vector<Victim>;

constexpr std::size_t most_starting_sites = 16;

// From the last to the first, so that those who stand first in the order are spared last.
void spare_whom_it_can(Victims& victims, Future& future, bool may_borrow) {
  for (std::size_t i = victims.size(); i-- > 0;) {
    future.reprieve(*victims[i].entry);
    if (future.has_quota(may_borrow) && future.has_room()) {
      victims.erase(victims.begin() + static_cast<std::ptrdiff_t>(i));
    } else {
      future.evict(*victims[i].entry);
    }
  }
}

// Leaves the victims evicted in the Future, and nobody else. The nodes are asked ever less often: whoever is taken
// needlessly in between is spared afterwards.
std::optional<Victims> run(const Pass& pass, Future& future) {
  Victims victims;
  bool enough = false;
  std::size_t unasked = 0;
  std::size_t stride = 1;
  pass.offer([&](const Candidate& candidate, const Name& reason) {
    future.evict(*candidate.entry);
    victims.push_back({candidate.entry, reason});
    if (!future.has_quota(pass.may_borrow) || ++unasked < stride) return false;
    unasked = 0;
    stride *= 2;
    return enough = future.has_room();
  });
  if (!enough && (unasked == 0 || !future.has_room())) {
    for (const Victim& victim : victims) future.reprieve(*victim.entry);
    return std::nullopt;
  }
  spare_whom_it_can(victims, future, pass.may_borrow);
  // Staying within the nominal quota is the price of reclaiming, and is not owed if nothing is reclaimed.
  if (!pass.may_borrow && std::ranges::count(victims, preempted::by_reclamation, &Victim::reason) == 0) {
    spare_whom_it_can(victims, future, true);
  }
  return victims;
}

class Search {
 public:
  Search(const Applicant& applicant, const cache::Usage& request, const RoomNeed* room, cache::Blocker& blocker)
      : applicant_(applicant), request_(request), blocker_(blocker), future_(applicant, request, room) {}

  std::optional<PreemptionTargets> find() && {
    for (const auto& [key, amount] : request_) {
      if (future_.home().find(key)->available() < 0) contest_.quotas.push_back(key);
    }
    contest_.within_quota = future_.borrow_level() == 0;
    contest_.for_room = !future_.has_room() && !(may_evict() && future_.displace_pods() && future_.has_room());
    const NoRoom without_victims = contest_.for_room ? future_.no_room() : NoRoom{};
    // That takes a look at every node, and matters only for other queues' Workloads.
    if (contest_.for_room && applicant_.queue().spec.preemption.reclaim != api::PreemptionPolicy::Victims::Never)
      contest_.resources = future_.short_on_nodes();
    std::optional<Victims> victims = contest_.quotas.empty() && !contest_.for_room ? Victims{} : choose();
    if (auto displaced = victims ? future_.spare_pods() : std::nullopt) {
      if (const auto overdue = future_.next_overdue()) blocker_.retry_by(*overdue);
      // The last plan is that of the last victim who was spared, or of the whole set.
      return PreemptionTargets{std::move(*victims), std::move(*displaced), future_.borrow_level(), future_.take_plan()};
    }
    if (future_.rival() && blocker_.remark.empty()) blocker_.remark = describe_rival(*future_.rival());
    await_room(blocker_, without_victims);
    blocker_.changes_with_victims |= future_.wanted_changes();
    return std::nullopt;
  }

 private:
  // Whether it has a round of preemption left. Without one, it may still wait for what is leaving.
  bool may_evict() {
    const std::optional<Time> next = applicant_.queues.history().next_round_of(applicant_.entry, applicant_.now);
    if (!next) return true;
    const bool awaits_input = *next == Time::max();
    if (!awaits_input) blocker_.retry_by(*next);
    blocker_.any_easing = true;
    blocker_.node_changes |= cache::local_changes;
    blocker_.remark = fmt::format("It has preempted again and again without getting to run, so it evicts nobody {}",
                                  awaits_input ? "until other work arrives or ends" : "before " + format_time(*next));
    return false;
  }

  std::optional<Victims> choose() {
    if (future_.no_room().hopeless || !may_evict()) return std::nullopt;
    auto [candidates, protected_until, spared] = candidates_for(applicant_, contest_);
    if (protected_until) blocker_.retry_by(*protected_until);
    if (spared != nullptr) {
      blocker_.remark = fmt::format("It does not preempt Workload {}, which led to its own eviction",
                                    spared->workload->meta.key.string());
    }
    if (auto victims = choose_among(candidates)) return victims;
    // A queue gives victims only while it borrows, and may have given them on the wrong nodes.
    if (!contest_.for_room || std::ranges::all_of(candidates, &Candidate::at_home) || !could_make_room(candidates)) {
      return std::nullopt;
    }
    return choose_site_by_site(std::move(candidates));
  }

  std::optional<Victims> choose_among(const std::vector<Candidate>& candidates) {
    const auto passes = applicant_.config.fair_sharing ? fair_passes : classical_passes;
    for (const Pass& pass : passes(applicant_, request_, contest_, candidates, future_.home())) {
      if (auto victims = run(pass, future_)) return victims;
    }
    return std::nullopt;
  }

  bool could_make_room(const std::vector<Candidate>& candidates) {
    for (const Candidate& candidate : candidates) future_.evict(*candidate.entry);
    const bool enough = future_.has_quota(true) && future_.has_room();
    for (const Candidate& candidate : candidates) future_.reprieve(*candidate.entry);
    return enough;
  }

  // The nodes, or domains, take turns in the order of their first candidates, and each of the first few gets to start.
  std::optional<Victims> choose_site_by_site(std::vector<Candidate> candidates) {
    std::ranges::sort(candidates, std::less{});
    std::unordered_map<std::optional<std::uint32_t>, std::size_t> turns;
    for (const Candidate& candidate : candidates) turns.try_emplace(future_.site_of(*candidate.entry), turns.size());
    for (std::size_t start = 0; start < std::min(turns.size(), most_starting_sites); ++start) {
      for (Candidate& candidate : candidates) {
        candidate.turn = (turns.at(future_.site_of(*candidate.entry)) + turns.size() - start) % turns.size();
      }
      if (auto victims = choose_among(candidates)) return victims;
    }
    return std::nullopt;
  }

  const Applicant& applicant_;
  const cache::Usage& request_;
  cache::Blocker& blocker_;
  Future future_;
  Contest contest_;
};

}  // namespace

std::optional<PreemptionTargets> find_victims(const Applicant& applicant, const cache::Usage& request,
                                              const RoomNeed* room, cache::Blocker& blocker) {
  return Search(applicant, request, room, blocker).find();
}

}  // namespace berth::scheduler
