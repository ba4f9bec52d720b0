#include "controller/framework/refusals.h"

#include <cassert>
#include <chrono>
#include <utility>

namespace berth::controller {
namespace {

using namespace std::chrono_literals;
using client::Outcome;

constexpr auto refusal_patience = 8s;
constexpr auto dry_run_interval = 10s;
// Twice the time after which the API server gives a request up.
constexpr auto longest_delay = 2min;

}  // namespace

Refusals::Refusals(ControllerContext& ctx, std::function<void(const api::ObjectKey&)> changed)
    : ctx_(ctx), changed_(std::move(changed)) {}

void Refusals::note(const api::ObjectKey& key, const client::Response& response, Patch patch) {
  const Instant now = ctx_.loop.now();
  if (response.outcome() == Outcome::Done) return forget(key);
  if (response.outcome() == Outcome::Unknown) records_[key] = {.last_lost_reply = now};
  if (!response.is_final_refusal()) return;

  Record& record = records_[key];
  if (record.last_lost_reply && now < *record.last_lost_reply + longest_delay) return;
  if (!record.refusal) record.since = now;
  const bool was_lasting = is_lasting(key);
  const bool lasts = was_lasting || response.is_too_large() || now >= record.since + refusal_patience;
  record.refusal = {response.describe(), lasts};
  record.patch = std::move(patch);
  response.is_too_large() ? record.next_dry_run.reset() : plan_dry_run(key);
  if (lasts && !was_lasting) changed_(key);
}

const Refusals::Refusal* Refusals::find(const api::ObjectKey& key) const {
  const auto found = records_.find(key);
  return found == records_.end() || !found->second.refusal ? nullptr : &*found->second.refusal;
}

bool Refusals::is_lasting(const api::ObjectKey& key) const {
  const Refusal* refusal = find(key);
  return refusal != nullptr && refusal->is_lasting;
}

void Refusals::plan_dry_run(const api::ObjectKey& key) {
  records_.at(key).next_dry_run = ctx_.loop.after(dry_run_interval, [this, key] { dry_run(key); });
}

void Refusals::dry_run(const api::ObjectKey& key) {
  const Record& record = records_.at(key);
  client::Request request = record.patch();
  // A deletion takes its options from its body, and would be carried out.
  assert(request.method == client::Method::Patch);
  request.path += request.path.contains('?') ? "&dryRun=All" : "?dryRun=All";
  ctx_.api.send(std::move(request),
                [this, key, plan = std::weak_ptr(record.next_dry_run)](const client::Response& response) {
                  // Something newer is known of the key.
                  if (plan.expired()) return;
                  if (response.outcome() != Outcome::Done) return plan_dry_run(key);
                  forget(key);
                  changed_(key);
                });
}

}  // namespace berth::controller
