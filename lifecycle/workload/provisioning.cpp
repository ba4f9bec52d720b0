#include "lifecycle/workload/provisioning.h"

#include <fmt/format.h>

#include <algorithm>

#include "cache/quota/growth.h"

namespace berth::lifecycle {
namespace {

using api::CheckState;
using api::ProvisioningRequest;

namespace request_condition {
const Name accepted = "Accepted";
const Name booking_expired = "BookingExpired";
const Name capacity_revoked = "CapacityRevoked";
const Name failed = "Failed";
const Name provisioned = "Provisioned";
}  // namespace request_condition

bool needs_its_nodes(const api::Workload& workload) {
  const api::WorkloadStatus& status = workload.status;
  return status.reservation() != nullptr && !status.is_evicted() && !status.is_finished();
}

// One provisioning check of a Workload that holds quota.
class ProvisioningCheck {
 public:
  ProvisioningCheck(const ProvisioningInputs& inputs, const CheckState& stored, const api::AdmissionCheck& check)
      : in_(inputs),
        workload_(*inputs.entry.workload),
        reserved_at_(workload_.status.conditions.find(api::condition::quota_reserved)->since),
        state_(stored),
        draft_{.name = api::within_name_limit(
                   fmt::format("{}-{}-{}", workload_.meta.key.name.str(), stored.name.str(), attempt())),
               .made_for = reservation_id(),
               .config = inputs.catalog.provisioning_configs.named(check.spec.provisioning_config)} {
    const auto found = std::ranges::find_if(in_.requests, [this](const auto& each) { return is_current(*each); });
    if (found != in_.requests.end()) request_ = found->get();
    if (state_.state != Pending && state_.state != Ready) return;
    if (draft_.config == nullptr) {
      if (state_.state == Pending) state_.message = "the check is not active";
      return;
    }
    list_pod_sets();
    answer();
  }

  const CheckState& state() const { return state_; }
  const ProvisioningRequest* request() const { return request_; }
  std::optional<Time> due() const { return due_; }

  std::optional<RequestDraft> missing_request() const {
    const bool lacks_one = state_.state == Pending && request_ == nullptr && !draft_.pod_sets.empty();
    return lacks_one ? std::optional(draft_) : std::nullopt;
  }

 private:
  using enum CheckState::State;

  std::int64_t attempt() const { return std::int64_t{state_.retry_count.value_or(0)} + 1; }

  // Times are whole seconds, and a Workload can lose its quota and regain it within one.
  Name reservation_id() const {
    std::int64_t evictions = 0;
    for (const api::EvictionCount& row : workload_.status.evictions) evictions += row.count;
    return fmt::format("{}/{}", format_time(reserved_at_), evictions);
  }

  bool is_current(const ProvisioningRequest& request) const {
    if (request.meta.key.name != draft_.name) return false;
    if (request.made_for.empty() ? request.meta.created < reserved_at_ : request.made_for != draft_.made_for)
      return false;
    // Nodes that have been granted are not given up for an edit of the config.
    return state_.state != Pending || request.made_for.empty() || draft_.config == nullptr ||
           is_made_by(*draft_.config, request);
  }

  // A slice asks only for the pods that it adds.
  void list_pod_sets() {
    const api::Admission admission = cache::charged_admission(in_.entry);
    const api::ClusterQueue& queue = *in_.catalog.cluster_queues.named(admission.cluster_queue);
    const auto rule = std::ranges::find(queue.spec.checks, state_.name, &api::CheckRule::check);
    if (rule == queue.spec.checks.end()) return;
    const auto is_covered = [&](const auto& chosen) { return rule->applies_to(chosen.second); };
    for (std::size_t i = 0; i < workload_.pod_sets.size(); ++i) {
      const api::PodSet& pod_set = workload_.pod_sets[i];
      const api::PodSetAssignment* assignment = admission.find(pod_set.name);
      const std::int32_t count = cache::places_in(workload_, admission, pod_set);
      if (assignment != nullptr && count > 0 && std::ranges::any_of(assignment->flavors, is_covered) &&
          draft_.config->spec.manages(*pod_set.pod_template))
        draft_.pod_sets.push_back({i, count, assignment->flavors});
    }
  }

  const api::Condition* reported(const Name& type) const {
    return request_ != nullptr ? request_->conditions.if_true(type) : nullptr;
  }

  // An elastic job also runs on the nodes of its earlier slices.
  const api::Condition* revocation() const {
    for (const auto& earlier : &workload_ == in_.present_slice ? in_.earlier_requests : in_.requests.first(0)) {
      if (const api::Condition* revoked = earlier->conditions.if_true(request_condition::capacity_revoked))
        return revoked;
    }
    return reported(request_condition::capacity_revoked);
  }

  void answer() {
    const api::Condition* expired = reported(request_condition::booking_expired);
    if (const api::Condition* failed = reported(request_condition::failed)) {
      retry("failure", failed->message.str());
    } else if (const api::Condition* revoked = revocation()) {
      become(Rejected, revoked->message.str());
    } else if (expired != nullptr && !workload_.status.is_admitted()) {
      retry("booking expired", expired->message.str());
    } else if (state_.state == Ready) {
      return;
    } else if (draft_.pod_sets.empty()) {
      become(Ready, "the provisioning request is not needed");
    } else if (const api::Condition* provisioned = reported(request_condition::provisioned)) {
      become(Ready, provisioned->message.str());
      state_.pod_set_updates = pod_set_updates();
    } else {
      await_autoscaler();
    }
  }

  void await_autoscaler() {
    const api::Condition* estimate =
        request_ != nullptr ? request_->conditions.if_false(request_condition::provisioned) : nullptr;
    if (estimate != nullptr || reported(request_condition::accepted) != nullptr) {
      state_.message = estimate != nullptr ? estimate->message : Name("An autoscaler has accepted the request");
      return;
    }
    const std::string cause = request_ == nullptr && !in_.refusal.empty()
                                  ? std::string(in_.refusal)
                                  : fmt::format("No autoscaler has accepted ProvisioningRequest {}", draft_.name.str());
    // The check may have been added to the queue long after the reservation.
    const Time deadline =
        std::max({reserved_at_, state_.since, request_ != nullptr ? request_->meta.created : Time{}}) + in_.patience;
    if (deadline <= in_.now) return retry(format_duration(in_.patience), cause);
    due_ = deadline;
    if (request_ != nullptr || !in_.refusal.empty()) state_.message = cause;
  }

  void become(CheckState::State state, std::string_view message) {
    state_.state = state;
    state_.since = whole_seconds(in_.now);
    state_.message = message;
  }

  void retry(std::string_view after, std::string_view cause) {
    const api::ProvisioningRequestConfig::Spec& config = draft_.config->spec;
    if (attempt() > config.backoff_limit_count) return become(Rejected, cause);
    become(Retry, fmt::format("Retrying after {}: {}", after, cause));
    const std::int64_t doubled = std::int64_t{config.backoff_base_seconds}
                                 << std::clamp<std::int64_t>(attempt() - 1, 0, 31);
    state_.requeue_after_seconds = std::min<std::int64_t>(doubled, config.backoff_max_seconds);
  }

  std::vector<api::PodSetUpdate> pod_set_updates() const {
    api::PodSetInfo additions{.annotations = {{"autoscaling.x-k8s.io/consume-provisioning-request", draft_.name},
                                              {"autoscaling.x-k8s.io/provisioning-class-name", request_->class_name}}};
    for (const auto& [key, detail] : draft_.config->spec.selector_details) {
      if (const Name* value = request_->details.find(detail)) additions.node_selector[key] = *value;
    }
    std::vector<api::PodSetUpdate> updates;
    for (const RequestDraft::PodSet& asked : draft_.pod_sets)
      updates.push_back({workload_.pod_sets[asked.index].name, additions});
    return updates;
  }

  const ProvisioningInputs& in_;
  const api::Workload& workload_;
  Time reserved_at_;
  CheckState state_;
  RequestDraft draft_;
  const ProvisioningRequest* request_ = nullptr;
  std::optional<Time> due_;
};

std::vector<ProvisioningCheck> provisioning_checks(const ProvisioningInputs& in) {
  const api::Workload& workload = *in.entry.workload;
  std::vector<ProvisioningCheck> checks;
  if (!needs_its_nodes(workload) || in.entry.admission() == nullptr ||
      in.catalog.cluster_queues.named(in.entry.admission()->cluster_queue) == nullptr)
    return checks;
  for (const CheckState& state : workload.status.checks) {
    const api::AdmissionCheck* check = in.catalog.checks.named(state.name);
    if (check != nullptr && check->spec.provisions) checks.emplace_back(in, state, *check);
  }
  return checks;
}

// Some providers take the nodes away with their request, so one stays for as long as pods may run on them.
bool keeps_every_request(const ProvisioningInputs& in) {
  const api::Workload& workload = *in.entry.workload;
  const api::Condition* end = workload.status.conditions.if_true(api::condition::finished);
  if (end == nullptr) return workload.status.is_admitted() && needs_its_nodes(workload);
  return end->reason == api::reason::slice_replaced && in.present_slice != nullptr &&
         needs_its_nodes(*in.present_slice);
}

}  // namespace

ProvisioningStep next_provisioning_step(const ProvisioningInputs& inputs) {
  const std::vector<ProvisioningCheck> checks = provisioning_checks(inputs);
  for (const auto& request : keeps_every_request(inputs) ? inputs.requests.first(0) : inputs.requests) {
    if (!request->meta.deleted && std::ranges::count(checks, request.get(), &ProvisioningCheck::request) == 0)
      return {.needless = request.get()};
  }
  ProvisioningStep step;
  for (const ProvisioningCheck& check : checks) {
    step.states.push_back(check.state());
    step.due = earliest({step.due, check.due()});
  }
  const auto is_stored = [&](const CheckState& state) {
    return std::ranges::count(inputs.entry.workload->status.checks, state) > 0;
  };
  if (!std::ranges::all_of(step.states, is_stored)) return step;
  step.states.clear();
  for (const ProvisioningCheck& check : checks) {
    if (!step.missing) step.missing = check.missing_request();
  }
  return step;
}

api::Conditions conditions_of(const api::AdmissionCheck& check, bool has_config, bool has_requests, Time now) {
  api::Conditions conditions = check.conditions;
  const auto set = [&](bool active, const Name& reason, std::string_view message) {
    conditions.set(api::condition::active, active, reason, message, {now, check.meta.generation});
  };
  if (!has_requests) {
    // Another program may be answering the check in some other way.
    if (!check.spec.active)
      set(false, "NoProvisioningRequests",
          "The API server does not serve ProvisioningRequest (autoscaling.x-k8s.io/v1) to Berth");
  } else if (check.spec.provisioning_config.empty()) {
    set(false, "BadParametersRef", "spec.parameters must refer to a ProvisioningRequestConfig of kueue.x-k8s.io");
  } else if (!has_config) {
    set(false, "BadParametersRef",
        fmt::format("ProvisioningRequestConfig {} doesn't exist", check.spec.provisioning_config.str()));
  } else {
    set(true, "Active", "The admission check is active");
  }
  return conditions;
}

}  // namespace berth::lifecycle
