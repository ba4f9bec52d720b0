#include "test/simulation/checks/holds.h"

#include "test/simulation/checks/accounts.h"
#include "test/simulation/checks/violation.h"
#include "test/simulation/fill.h"

namespace berth::simulation {
namespace {

constexpr std::string_view for_workload = " for Workload ";
constexpr std::string_view for_pod = " for pod ";
constexpr std::string_view for_foreign_workload = " for a Workload of another namespace";
constexpr std::string_view for_foreign_pod = " for a pod of another namespace";

class Holds {
 public:
  Holds(const Store& store, bool lapse) : store_(store), lapse_(lapse) {
    for (const Ptr<ClusterQueue>& queue : store.all<ClusterQueue>()) quotas_.emplace(queue->key.name, *queue);
    for (const Ptr<Workload>& workload : store.all<Workload>()) {
      if (workload->is_waiting() && !queue_of(*workload).deleted) waiters_.push_back(workload);
    }
  }

  void check() const {
    for (const Ptr<Workload>& waiter : waiters_) {
      if (tells_of_a_hold(waiter->why_waiting())) check_owner(*waiter, waiter->why_waiting());
      if (fits(*waiter) && !is_behind_a_head(*waiter)) check_excuse(*waiter, waiter->why_waiting());
    }
    for (const Ptr<Pod>& pod : store_.all<Pod>()) {
      const bool is_unqueued = pod->placed && !pod->is_queued() && pod->label(job_label).empty();
      if (!is_unqueued || !pod->is_live() || !pod->node.empty()) continue;
      if (tells_of_a_hold(pod->why_unbound)) check_owner(*pod, pod->why_unbound);
      if (fits(*pod)) check_excuse(*pod, pod->why_unbound);
    }
  }

 private:
  const ClusterQueue& queue_of(const Workload& workload) const {
    return quotas_.at(cluster_queue_of(store_, workload));
  }

  // How many such pods the nodes of a flavor, or else all, have room for.
  int places_for(const Amounts& requests, std::string_view flavor, const auto& room_on) const {
    int places = 0;
    for (const Ptr<Node>& node : store_.all<Node>()) {
      if (flavor.empty() || node->pool == flavor) places += requests.times_in(room_on(*node));
    }
    return places;
  }

  int free_places_for(const Amounts& requests, std::string_view flavor = {}) const {
    return places_for(requests, flavor, [this](const Node& node) { return free_room(store_, node); });
  }

  bool fits(const Pod& pod) const { return free_places_for(pod.requests) > 0; }

  // It fits in one flavor even if all its pods are as large as the largest, so no search can miss the plan.
  bool fits(const Workload& workload) const {
    Amounts largest;
    for (const Workload::PodSet& pod_set : workload.pod_sets) {
      for (const auto& [name, amount] : resources)
        largest.*amount = std::max(largest.*amount, pod_set.requests.*amount);
    }
    const ClusterQueue& queue = queue_of(workload);
    if (const Ptr<Workload> predecessor = predecessor_of(store_, workload)) {
      const int added = workload.min_pods > 0 ? 1 : workload.pods_needed() - predecessor->pods_needed();
      const std::string& flavor = predecessor->pod_sets.front().flavor;
      return predecessor->lets_run() && (largest * added).fits_in(headroom(store_, quotas_, queue.key.name, flavor)) &&
             free_places_for(largest, flavor) >= added;
    }
    return std::ranges::any_of(queue.quotas, [&](const auto& entry) {
      const std::string& flavor = entry.first;
      return workload.requests().fits_in(headroom(store_, quotas_, queue.key.name, flavor)) &&
             free_places_for(largest, flavor) >= workload.pods_needed();
    });
  }

  // A place in a StrictFIFO line is no hold, and does not lapse. With backfill, the head has a booking instead.
  bool is_behind_a_head(const Workload& workload) const {
    const ClusterQueue& queue = queue_of(workload);
    const auto is_blocked = [&](const Ptr<Workload>& other) {
      return other.get() != &workload && &queue_of(*other) == &queue &&
             (!fits(*other) || tells_of_a_hold(other->why_waiting()));
    };
    return queue.strict && !queue.backfill && std::ranges::any_of(waiters_, is_blocked);
  }

  bool may_evict(const Workload& owner, const Pod& pod) const {
    const Ptr<Workload> other = workload_of(store_, pod);
    if (!other) return false;
    const ClusterQueue& queue = queue_of(owner);
    const bool outranks = owner.priority == other->priority ? queue.preempts_equals
                                                            : queue.preempts_lower && owner.priority > other->priority;
    return other->is("Opportunistic") || (other->cluster_queue == queue.key.name && outranks);
  }

  bool could_start_in_the_end(const Workload& owner) const {
    return std::ranges::all_of(owner.pod_sets, [&](const Workload::PodSet& pod_set) {
      const int priority = store_.priority_of(pod_set.priority_class);
      const auto stays = [&](const Pod& pod) {
        return pod.endless && (pod.is_queued() ? !may_evict(owner, pod) : pod.priority >= priority);
      };
      const auto room_in_the_end = [&](const Node& node) {
        return node.allocatable - requests_on(store_, node, stays);
      };
      return !pod_set.placed || places_for(pod_set.requests, {}, room_in_the_end) >= pod_set.least;
    });
  }

  // A Workload that gives way to a waiting pod waits for whatever that pod does. Null if the message names no such pod.
  Ptr<Pod> rival_named_in(const Object& waiter, std::string_view message) const {
    for (const Ptr<Pod>& pod : store_.all<Pod>()) {
      const bool is_named =
          pod->key.ns == waiter.key.ns
              ? message.contains(fill("Pod $/$ outranks", pod->key.ns, pod->key.name))
              : message.contains("of another namespace outranks") && tells_of_a_hold(pod->why_unbound);
      if (pod->node.empty() && is_named) return pod;
    }
    return nullptr;
  }

  void check_excuse(const Object& waiter, std::string_view message) const {
    if (const Ptr<Pod> rival = rival_named_in(waiter, message)) message = rival->why_unbound;
    const std::string name = waiter.key.string();
    require(tells_of_a_hold(message), "whatever fits starts, or is told of a hold", "{} is told: {}", name, message);
    require(!lapse_, "no hold outlasts holdTimeout", "{} is still told: {}", name, message);
    const auto runs = [](const Ptr<Pod>& pod) { return pod->is_live() && !pod->node.empty(); };
    require(std::ranges::any_of(store_.all<Pod>(), runs), "nothing is kept on an empty cluster", "{} is told: {}", name,
            message);
  }

  void check_owner(const Object& waiter, std::string_view message) const {
    const std::string name = waiter.key.string();
    if (message.contains(for_foreign_workload) || message.contains(for_foreign_pod)) {
      return require(has_foreign_owner(waiter, message), "no hold outlasts its owner", "{} is told: {}", name, message);
    }
    require(message.contains(for_workload) || message.contains(for_pod),
            "whoever a hold keeps waiting is told its owner", "{} is told: {}", name, message);
    const Ptr<Object> owner = owner_named_in(message);
    const auto* workload = dynamic_cast<const Workload*>(owner.get());
    // What was kept for one that has started is now its own room.
    const bool has_started = owner && (workload == nullptr || workload->holds_quota());
    require(has_started || (workload != nullptr && workload->is_waiting()), "no hold outlasts its owner",
            "{} is told: {}", name, message);
    require(has_started || could_start_in_the_end(*workload), "a hold's owner could really use it", "{} is told: {}",
            name, message);
  }

  // The message has no name, so any that could be the owner will do.
  bool has_foreign_owner(const Object& waiter, std::string_view message) const {
    const auto is_foreign = [&](const auto& other) { return other->key.ns != waiter.key.ns; };
    if (message.contains(for_foreign_pod)) return std::ranges::any_of(store_.all<Pod>(), is_foreign);
    return std::ranges::any_of(store_.all<Workload>(), [&](const Ptr<Workload>& other) {
      return is_foreign(other) && (other->holds_quota() || (other->is_waiting() && could_start_in_the_end(*other)));
    });
  }

  // Null if it is gone.
  Ptr<Object> owner_named_in(std::string_view message) const {
    const std::size_t workload = message.find(for_workload);
    const bool is_pod = workload == std::string_view::npos;
    message.remove_prefix(is_pod ? message.find(for_pod) + for_pod.size() : workload + for_workload.size());
    const std::string name(message.substr(0, message.find_first_of(" ,.")));
    const std::size_t slash = name.find('/');
    return store_.find(
        {std::string(is_pod ? Pod::resource : Workload::resource), name.substr(0, slash), name.substr(slash + 1)});
  }

  const Store& store_;
  bool lapse_;
  Quotas quotas_;
  std::vector<Ptr<Workload>> waiters_;
};

}  // namespace

bool tells_of_a_hold(std::string_view message) {
  for (const std::string_view phrase : {"is booked for ", "is kept for "}) {
    const std::size_t at = message.find(phrase);
    if (at != std::string_view::npos && !message.substr(at + phrase.size()).starts_with("it ")) return true;
  }
  return false;
}

void check_holds(const Store& store, bool holds_lapse) { Holds(store, holds_lapse).check(); }

}  // namespace berth::simulation
