#include "controller/workloads/inquiry.h"

#include <algorithm>

#include "lifecycle/workload/dry_run_pod.h"

namespace berth::controller {

client::Request Inquiry::request() const {
  const api::ObjectKey& key = workload_->meta.key;
  if (stored_.empty()) return {.path = api::Workload::kind.path(key)};
  // A field that this API server does not know is dropped, as it would be from a real pod.
  return {.method = client::Method::Post,
          .path = api::Pod::kind.collection_path(key.ns) + "?dryRun=All&fieldValidation=Ignore",
          .body = pod_};
}

void Inquiry::take_reply(const client::Response& response, const cache::QueueCatalog& catalog) {
  was_interrupted_ |= response.status == 0 || response.status == client::status::too_many_requests ||
                      response.status >= client::status::internal_error;
  try {
    if (!stored_.empty()) {
      take_dry_run(response, catalog);
    } else if (response.outcome() == client::Outcome::Done) {
      stored_ = response.body;
      flavors_ = lifecycle::flavors_that_add(*workload_, catalog);
      flavors_.emplace(flavors_.begin());
    } else {
      give_up();
    }
    if (is_over()) return;
    JsonParser parser;
    pod_ = lifecycle::dry_run_pod(*workload_, parse_leniently(parser, stored_), pod_set_, flavors_[flavor_], catalog);
  } catch (const DecodeError&) {
    give_up();
  }
}

void Inquiry::take_dry_run(const client::Response& response, const cache::QueueCatalog& catalog) {
  const api::PodSet& pod_set = workload_->pod_sets[pod_set_];
  if (response.outcome() == client::Outcome::Done) {
    JsonParser sent;
    JsonParser made;
    api::PodChanges changes = lifecycle::changes_to(sent.parse(pod_), parse_leniently(made, response.body), catalog);
    if (!changes.empty()) preview_.changes[pod_set.name] = std::move(changes);
  } else if (pod_set.count > 0 &&
             lifecycle::refuses_real_pods(response.status, response.describe(), workload_->meta.key.name)) {
    if (flavor_ == 0) {
      preview_.refused_pod_set = pod_set.name;
      preview_.refusal = response.describe();
    }
    if (++flavor_ == flavors_.size()) give_up();
    return;
  }
  preview_.refused_pod_set = preview_.refusal = {};
  flavor_ = 0;
  ++pod_set_;
}

bool Inquiry::is_general() const {
  return preview_.refusal.empty() &&
         std::ranges::all_of(preview_.changes, [](const auto& entry) { return entry.second.are_general(); });
}

}  // namespace berth::controller
