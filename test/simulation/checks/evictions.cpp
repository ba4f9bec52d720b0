#include "test/simulation/checks/evictions.h"

#include "test/simulation/checks/accounts.h"
#include "test/simulation/checks/violation.h"

namespace berth::simulation {
namespace {

// A ring passes this within minutes. A preemptor may have a few rounds, and a submission a few pods.
constexpr int most_evictions = 16;
// Berth's view may be this old during the storm.
constexpr Duration longest_lag = 3min;

// The Job, group, service or pod from which a pod or a Workload comes. Each is named by a word and a number.
std::string submission_of(const Object& object) {
  const std::string& name = object.key.name;
  const std::size_t number = name.find_first_of("0123456789");
  const std::size_t dash = name.rfind('-', number);
  const std::size_t start = dash == std::string::npos ? 0 : dash + 1;
  return name.substr(start, name.find('-', number) - start);
}

bool is_input(const Change& change) {
  const auto* was = change.was<Pod>();
  const auto* now = change.now<Pod>();
  const bool has_run_its_course = was != nullptr && now != nullptr && was->is_live() && now->phase == "Succeeded";
  return has_run_its_course || change.actor == "user" || change.actor == "admin";
}

}  // namespace

void Evictions::check(const Change& change) {
  if (world_.stormy || is_input(change)) counts_.clear();
  const auto* pod = change.now<Pod>();
  const bool is_displaced = pod != nullptr && pod->displaced && !change.was<Pod>()->displaced;
  if (is_displaced || becomes(change, "Evicted")) count(*change.after);
  follow_preemptions(change);
}

void Evictions::count(const Object& victim) {
  const std::string submission = submission_of(victim);
  require(++counts_[submission] <= most_evictions, "evictions stop", "{} has had more than {} with no new input",
          submission, most_evictions);
}

void Evictions::follow_preemptions(const Change& change) {
  const Duration now = world_.clock.elapsed();
  const bool has_new_leader = change.is_berths() && std::exchange(leader_, change.actor) != change.actor;
  if (has_new_leader || change.actor == "admin") last_upheaval_ = now;
  // Only what a user adds leaves the preemptors' cases as they were.
  if (last_upheaval_ == now || (change.actor == "user" && change.before)) victims_.clear();

  const auto* pod = change.now<Pod>();
  const bool is_bound = pod != nullptr && change.before && change.was<Pod>()->node != pod->node;
  // Another scheduler cannot see what is kept.
  if (is_bound && !pod->placed) victims_.clear();
  if ((is_bound && pod->workload.empty()) || becomes(change, "QuotaReserved")) note_start(*change.after);

  if (!becomes(change, "Preempted") || (world_.stormy && now - last_upheaval_ < longest_lag)) return;
  const Workload& victim = *change.now<Workload>();
  const std::string preemptor = preemptor_of(victim);
  // The preemptor's admission may be stored before its victim's eviction.
  const auto waits = [&](const Ptr<Workload>& each) { return each->uid == preemptor && each->is_waiting(); };
  if (std::ranges::any_of(world_.store.all<Workload>(), waits)) victims_[preemptor].insert(submission_of(victim));
}

// Who else may take what is kept for a preemptor is for the unit tests to say.
void Evictions::note_start(const Object& object) {
  std::erase_if(victims_, [&](const auto& entry) { return !entry.second.contains(submission_of(object)); });
}

void Evictions::check_at_rest() const {
  for (const Ptr<Workload>& workload : world_.store.all<Workload>()) {
    const auto victims = victims_.find(workload->uid);
    if (victims == victims_.end()) continue;
    require(!workload->is_waiting(), "no eviction is in vain",
            "{} still waits, and nobody has started since {} went for it", workload->key.string(),
            *victims->second.begin());
  }
}

}  // namespace berth::simulation
