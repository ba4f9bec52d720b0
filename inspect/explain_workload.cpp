#include <fmt/core.h>

#include <algorithm>

#include "inspect/explanation.h"
#include "inspect/survey.h"
#include "lifecycle/workload/checks.h"
#include "scheduler/admission/assign.h"
#include "scheduler/admission/forecast.h"
#include "scheduler/admission/reserved_nodes.h"
#include "scheduler/gangs/planned_pods.h"
#include "scheduler/pods/gang_repair.h"

namespace berth::inspect {
namespace {

namespace condition = api::condition;
using Kind = cache::Cause::Kind;
using ListAccess = ClusterSnapshot::ListAccess;
using When = Explanation::StartEstimate::When;

constexpr std::size_t most_named_ahead = 3;

class WorkloadCase {
 public:
  WorkloadCase(Survey& survey, const api::Workload& workload, const Viewer& viewer, Explanation& out)
      : survey_(survey),
        viewer_(viewer),
        cluster_(survey.cluster()),
        snapshot_(survey.settled()),
        queues_(snapshot_.queues),
        workload_(workload),
        key_(workload.meta.key),
        conditions_(workload.status.conditions),
        entry_(*queues_.find(key_)),
        queue_name_(cluster_queue_of(workload, queues_.catalog())),
        queue_(queues_.catalog().cluster_queues.named(queue_name_)),
        out_(out) {}

  void run() && {
    describe_queueing();
    if (entry_.is_growing())
      out_.remarks.push_back(
          fmt::format("This is the growth of an elastic job, which runs on under Workload {}. Only the added pods need "
                      "quota and room.",
                      entry_.growth->predecessor->key().name.str()));
    if (const api::Condition* finished = conditions_.if_true(condition::finished)) {
      conclude(State::Finished, cache::join_sentences(finished->reason.str(), finished->message.str()), finished);
    } else if (workload_.meta.deleted) {
      conclude(State::Finished, "Its Workload is being deleted");
    } else if (workload_.status.reservation() != nullptr) {
      explain_reserving();
    } else if (!workload_.active) {
      conclude(State::Deactivated, stored_standing(workload_).why.message(), conditions_.if_true(condition::evicted));
    } else {
      find_position();
      explain_pending();
    }
  }

 private:
  void conclude(State state, const Name& message, const api::Condition* since = nullptr) {
    out_.verdict = {state, message.string()};
    if (since != nullptr) out_.since = since->since;
  }

  void conclude(State state, const cache::PendingReason& why) { out_.verdict = Verdict::of(state, viewer_.read(why)); }

  void describe_queueing() {
    Explanation::Queueing& facts =
        out_.queueing.emplace(out_.submitted ? key_.name : Name(), workload_.queue, queue_name_);
    facts.priority = workload_.priority;
    if (queue_ != nullptr) {
      for (const cache::QuotaNode* node : queues_.quota().current().queue(queue_name_)->path()) {
        if (node->is_cohort) facts.cohorts.push_back(node->name);
      }
    }
    const cache::Demand demand = cache::demand_of(workload_, queues_.catalog(), queues_.rules());
    for (std::size_t i = 0; i < workload_.pod_sets.size(); ++i) {
      const api::PodSet& set = workload_.pod_sets[i];
      facts.pod_sets.push_back({set.name, set.count, set.min_count, demand.per_pod[i]});
    }
    std::ranges::copy(workload_.unsupported, std::back_inserter(out_.remarks));
  }

  void add_placements(const api::Admission& admission, const std::vector<std::pair<Name, Name>>& nodes_by_pod_set) {
    for (const api::PodSetAssignment& assignment : admission.pod_sets) {
      Explanation::PodSetPlacement& placement = out_.placements.emplace_back(assignment.name, assignment.count);
      for (const auto& [resource, flavor] : assignment.flavors) {
        if (std::ranges::count(placement.flavors, flavor) == 0) placement.flavors.push_back(flavor);
      }
      for (const auto& [pod_set, node] : nodes_by_pod_set) {
        if (pod_set == assignment.name) placement.nodes.push_back(node);
      }
      std::ranges::sort(placement.nodes);
    }
  }

  // A Workload that has quota.

  void explain_reserving() {
    std::vector<std::pair<Name, Name>> bound;
    for (const api::PodPtr& pod : cluster_.pods) {
      if (pod->workload == entry_.gang().name && pod->meta.key.ns == key_.ns && !pod->node_name.empty())
        bound.emplace_back(pod->pod_set, pod->node_name);
    }
    add_placements(*workload_.status.reservation(), bound);
    if (const api::Condition* evicted = conditions_.if_true(condition::evicted)) {
      return conclude(State::Evicted,
                      cache::join_sentences(evicted->message.str(), "It keeps its quota until its pods have stopped"),
                      evicted);
    }
    if (const api::Condition* admitted = conditions_.if_true(condition::admitted)) {
      conclude(State::Admitted, {}, admitted);
      out_.ends = survey_.end_of(key_);
      remark_on_evictions_to_come();
    } else {
      conclude(State::QuotaReserved,
               lifecycle::all_checks_ready(workload_.status)
                   ? "Its checks have passed, and it starts once all its pods fit"
                   : "It waits for " + lifecycle::describe_checks(workload_.status, api::CheckState::State::Pending),
               conditions_.find(condition::quota_reserved));
    }
    const cache::Gang* gang = snapshot_.nodes.gangs().find(entry_.gang());
    if (cluster_.can_judge(workload_) && gang != nullptr && gang->shortage) {
      out_.remarks.push_back(
          fmt::format("{}, and is requeued if that lasts {}: {}",
                      gang->shortage->awaits_nodes ? "It waits for an autoscaler to add nodes" : "It has lost room",
                      format_duration(scheduler::patience_with(*gang->shortage, cluster_.config.scheduler)),
                      gang->shortage->cause.message()));
    }
  }

  void remark_on_evictions_to_come() {
    for (const Name& host : api::AdmissionTerms::stated_in(conditions_).hosts) {
      out_.remarks.push_back(fmt::format("It runs in room that is held for {}, and is evicted once that could start.",
                                         describe_uid(host, survey_, viewer_)));
    }
    const std::vector<cache::PodPlacement> pods = snapshot_.nodes.gangs().placements_of(entry_.gang());
    for (const scheduler::Hold& hold : admission_context().holds.all(scheduler::HoldKind::Reservation)) {
      const auto is_there = [&](const cache::PodPlacement& each) {
        return std::ranges::binary_search(hold.window.nodes, snapshot_.nodes.cluster()[each.node].name);
      };
      if (scheduler::must_leave(hold, entry_.accounting, cluster_.now) && std::ranges::any_of(pods, is_there))
        out_.remarks.push_back(fmt::format("It is evicted at {} if it still runs then, for Reservation {}.",
                                           format_time(hold.start.value()), hold.owner.name.str()));
    }
  }

  // A Workload that has no quota.

  void find_position() {
    const std::optional<std::size_t> position = survey_.position_of(key_);
    if (!position) return;
    const std::vector<cache::Ptr<api::Workload>>& queued = survey_.pending().at(queue_name_);
    Explanation::QueuePosition& place =
        out_.place.emplace(*position, queued.size(), describe_order(*queue_, queues_.rules()));
    for (const auto& other : std::span(queued).first(*position - 1)) {
      if (viewer_.may_see(other->meta.key.ns)) place.ahead.push_back(object_name_of(*other));
      if (place.ahead.size() == most_named_ahead) break;
    }
  }

  void explain_pending() {
    if (out_.submitted) out_.since = waiting_since(workload_);
    if (const api::Condition* evicted = conditions_.if_true(condition::evicted))
      out_.remarks.push_back(fmt::format("It has been evicted: {}", evicted->message.str()));
    for (const api::PodSet& set : workload_.pod_sets) remark_on_topology(set);
    // Only the daemon asks the API server what the pods would be.
    const std::string last_word = stored_standing(workload_).why.message();
    if (!cluster_.can_judge(workload_) || cache::mentions(last_word, Kind::PodsRefused)) return go_by_what_is_known();
    if (entry_.assumed && entry_.preemption) return conclude(State::Waiting, standing_of(entry_, queues_).why);
    if (entry_.assumed) return explain_admissible();
    if (!entry_.accounting.queued) {
      conclude(State::Waiting, standing_of(entry_, queues_).why);
      return add_up_quota();
    }

    const bool daemon_has_hope = conditions_.if_false(condition::quota_reserved) != nullptr &&
                                 !cache::mentions(last_word, Kind::NoNodeWouldHold) &&
                                 !cache::mentions(last_word, Kind::EmptyNodesTooFew);
    if (daemon_has_hope && entry_.pending_reason && entry_.pending_reason->is_beyond_the_nodes())
      out_.remarks.push_back("The daemon also plans with what webhooks add to the pods. Its last word: " + last_word);
    conclude(entry_.nomination ? State::Preempting : State::Waiting, standing_of(entry_, queues_).why);
    out_.victims = victims_of(workload_.meta.uid, survey_, viewer_);
    if (entry_.nomination) {
      std::vector<std::pair<Name, Name>> kept;
      const scheduler::Hold* hold = admission_context().holds.find(scheduler::HoldKind::Preemptor, key_);
      for (const auto& [pod, node] : hold != nullptr ? hold->nominees : std::span<const cache::PodPlacement>())
        kept.emplace_back(pod->pod_set, snapshot_.nodes.cluster()[node].name);
      add_placements(*entry_.nomination, kept);
    }
    {
      const scheduler::HoldSetAside aside(admission_context());
      add_up_quota();
      try_nodes();
    }
    estimate_start();
  }

  // The tables go node by node, so they do not show topology constraints.
  void remark_on_topology(const api::PodSet& set) {
    const std::string pods = workload_.pod_sets.size() > 1 ? "pods of " + set.name.string() : "pods";
    if (set.topology.mode == api::TopologyRequest::Mode::Required)
      out_.remarks.push_back(fmt::format("All its {} must be in one {}.", pods, set.topology.level.str()));
    for (const auto& [level, size] : set.topology.slices)
      out_.remarks.push_back(fmt::format("Each slice of {} {} must be in one {}.", size, pods, level.str()));
  }

  void explain_admissible() {
    conclude(State::CanStart, queue_->spec.checks.empty() ? "" : "Its admission checks must pass first");
    if (out_.submitted) {
      out_.remarks.emplace_back(
          "The daemon has not admitted it yet. If that lasts, read the job's events, and check that the daemon runs.");
    }
    std::vector<std::pair<Name, Name>> held;
    for (const auto& [pod, node] : snapshot_.nodes.gangs().placements_of(entry_.gang()))
      held.emplace_back(pod->pod_set, snapshot_.nodes.cluster()[node].name);
    add_placements(*entry_.assumed, held);
    out_.start = {When::Now, cluster_.now};
    const BeforeAdmission before(survey_, key_);
    add_up_quota();
    try_nodes();
  }

  void go_by_what_is_known() {
    const BeforeAdmission before(survey_, key_);
    if (out_.submitted) {
      out_.victims = victims_of(workload_.meta.uid, survey_, viewer_);
      conclude(State::Waiting, stored_standing(workload_).why);
    } else {
      judge_draft_on_quota();
    }
    add_up_quota();
  }

  void judge_draft_on_quota() {
    const bool lacks_a_local_queue = queue_name_.empty() && cluster_.knows_workloads_in(key_.ns);
    if (lacks_a_local_queue || (cluster_.access != ListAccess::Namespace && !out_.place))
      return conclude(State::Waiting, standing_of(entry_, queues_).why);
    if (cluster_.access == ListAccess::Namespace)
      return conclude(State::Unknown, "You may not see enough of the cluster to tell when it would start");
    std::string_view once;
    if (!entry_.assumed) {
      const scheduler::AssignmentResult result = scheduler::assign(admission_context(), false);
      if (!result.assignment) return conclude(State::Waiting, result.inadmissible.reason);
      if (!result.can_start()) once = " once others have given way";
    }
    conclude(State::Unknown,
             fmt::format("There is quota for it{}, but you may not see enough to tell if the nodes have room", once));
  }

  scheduler::AdmissionContext admission_context() const { return {snapshot_.context_at(cluster_.now), entry_}; }

  void add_up_quota() {
    if (queue_ == nullptr) return;
    cache::QuotaTree stated;
    out_.quota = flavor_fit_reports(workload_, *queue_, queues_, cluster_.quota_of(snapshot_, stated));
    if (out_.verdict.why) agree_with(*out_.verdict.why, out_.quota);
  }

  void try_nodes() {
    scheduler::Handle handle = admission_context().handle();
    handle.reserved = scheduler::reserved_from(cluster_.now, admission_context());
    out_.nodes = node_fit_reports(workload_, *queue_, queues_, handle);
    if (out_.nodes.empty() && !scheduler::needs_nodes(admission_context()))
      out_.remarks.emplace_back("Its pods are another scheduler's, so it is admitted on quota alone.");
  }

  void estimate_start() {
    if (entry_.nomination) {
      out_.start = {.when = When::AfterEvictions};
      return;
    }
    if (!scheduler::Forecaster(admission_context()).is_feasible()) {
      out_.start = {.when = When::Never};
      return;
    }
    if (out_.victims.empty()) out_.no_victims = why_no_victims();
    remark_on_hopeless_head();
    const std::optional<Time> expected = entry_.expected_start;
    if (entry_.accounting.queued.value().share > 0)
      out_.remarks.emplace_back(
          "Its ClusterQueue is short-first, so cheaper work that arrives may still go ahead of it.");
    const auto [start, not_before] = survey_.start_of(key_);
    if (start == cluster_.now) {
      out_.start = {.when = When::AfterEvictions};
    } else {
      out_.start = {start ? When::By : (not_before ? When::NotBefore : When::Unknown), start ? start : not_before,
                    !start || expected < start ? expected : std::nullopt};
    }
  }

  void remark_on_hopeless_head() {
    const cache::WorkloadInfo* head = queues_.pending().first(queue_name_);
    if (!queue_->spec.strict_fifo || head == nullptr || head == &entry_) return;
    const scheduler::AdmissionContext first{snapshot_.context_at(cluster_.now), *head};
    if (scheduler::Forecaster(first).is_feasible()) return;
    const ObjectName name = viewer_.read(object_name_of(*head->workload));
    out_.remarks.push_back(fmt::format("The first in line, {}, would not fit even if nothing else ran.",
                                       name.is_hidden() ? "which is in another namespace" : name.spelled()));
  }

  std::string why_no_victims() const {
    if (!queue_->spec.preemption.allows_any())
      return fmt::format("ClusterQueue {} does not preempt", queue_name_.str());
    if (queue_->spec.strict_fifo && queues_.pending().first(queue_name_) != &entry_)
      return "only the first in a StrictFIFO line may";
    return "evicting those that it may evict would not let it start";
  }

  Survey& survey_;
  const Viewer& viewer_;
  const ClusterSnapshot& cluster_;
  scheduler::Snapshot& snapshot_;
  cache::QueueState& queues_;
  const api::Workload& workload_;
  const api::ObjectKey& key_;
  const api::Conditions& conditions_;
  const cache::WorkloadInfo& entry_;
  Name queue_name_;
  // Null if there is none, or the user may not see it.
  const api::ClusterQueue* queue_;
  Explanation& out_;
};

}  // namespace

void explain_workload(Survey& survey, const api::Workload& workload, const Viewer& viewer, Explanation& out) {
  WorkloadCase(survey, workload, viewer, out).run();
}

}  // namespace berth::inspect
