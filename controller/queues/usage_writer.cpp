#include "controller/queues/usage_writer.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "controller/metrics/own.h"
#include "controller/metrics/registry.h"

namespace berth::controller {
namespace {

using api::DailyUsage;

// A large object is written less often, so that the API server's share stays the same.
constexpr std::size_t usage_bytes_a_second = 32U << 10U;
constexpr std::string_view names_only =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

const api::ObjectKey& usage_key() {
  static const api::ObjectKey key{.name = "today"};
  return key;
}

}  // namespace

UsageWriter::UsageWriter(ControllerContext& ctx, informers::Informer<api::Workload>& workloads)
    : ctx_(ctx),
      workloads_(workloads),
      reconciler_(ctx, "Usage", 1, [this](const auto& /*key*/) { return reconcile(); }) {
  workloads.on_change([this](const auto& before, const auto& after) {
    if (meter_ && meter_->follow(before.get(), after.get(), ctx_.loop.wall_time())) note_change();
  });
}

void UsageWriter::start() {
  if (ctx_.registry != nullptr) ctx_.registry->on_scrape(std::bind_front(&UsageWriter::collect, this));
  reconciler_.add(usage_key());
  reconciler_.start();
}

ReconcileResult UsageWriter::reconcile() {
  if (!meter_) return latest_day_.empty() ? find_latest_day() : read_latest_day();
  const Time now = ctx_.loop.wall_time();
  const DailyUsage& today = meter_->today(now);
  for (DailyUsage& day : meter_->take_past_days()) {
    past_days_.push_back(std::move(day));
    may_have_old_days_ = true;
    note_change();
  }
  if (!past_days_.empty()) return write(past_days_.front(), [this] { past_days_.pop_front(); });
  if (first_change_ && until_next_write() > Duration()) return {.again_after = until_next_write()};
  if (first_change_ && !today.tallies.empty()) {
    return write(today, [this, sent = ctx_.loop.now()] {
      last_write_ = sent;
      first_change_ = last_change_ >= sent ? std::optional(sent) : std::nullopt;
    });
  }
  first_change_.reset();
  if (may_have_old_days_) return delete_old_days();
  return {.again_after = today.day + std::chrono::days{1} - now};
}

ReconcileResult UsageWriter::find_latest_day() {
  const auto take = [this](const client::Response& response) {
    if (response.outcome() != client::Outcome::Done) return;
    JsonParser parser;
    const Day today = day_of(ctx_.loop.wall_time());
    for (const Json item : parser.parse(response.body)["items"].items()) {
      const Name name = item["metadata"]["name"].name();
      const std::optional<Day> day = parse_day(name.str());
      // The last leader's clock may have been a little ahead.
      if (day && *day <= today + std::chrono::days{1}) latest_day_ = std::max(latest_day_, name);
      may_have_old_days_ |= day && *day < today - DailyUsage::kept_for;
    }
    if (latest_day_.empty()) begin_counting(std::nullopt);
  };
  return {.call = ApiCall{.request = {.path = DailyUsage::kind.collection_path(), .accept = names_only}, .then = take}};
}

ReconcileResult UsageWriter::read_latest_day() {
  return {.call = fetch_call(DailyUsage::kind, {{}, latest_day_}, [this](Json object) {
            std::optional<DailyUsage> latest;
            try {
              if (object) latest = DailyUsage::decode(object);
            } catch (const DecodeError& error) {
              spdlog::warn("cannot read DailyUsage {}, and counts from now: {}", latest_day_.str(), error.what());
            }
            begin_counting(std::move(latest));
          })};
}

// The leader's own totals are the truth, so the write needs no version, and is safe to repeat.
ReconcileResult UsageWriter::write(const DailyUsage& usage, std::function<void()> on_stored) {
  const std::string path = DailyUsage::kind.path({{}, format_day(usage.day)}) + "?fieldManager=berth&force=true";
  return {.call = ApiCall{.request = {client::Method::Patch, path, usage.encode(), client::content_type::apply_patch},
                          .basis = std::to_string(writes_),
                          .then = [this, on_stored = std::move(on_stored)](const client::Response& response) {
                            if (response.outcome() != client::Outcome::Done) return;
                            ++writes_;
                            on_stored();
                          }}};
}

ReconcileResult UsageWriter::delete_old_days() {
  const std::string selector = DailyUsage::days_before(day_of(ctx_.loop.wall_time()) - DailyUsage::kept_for);
  const std::string path =
      fmt::format("{}?labelSelector={}", DailyUsage::kind.collection_path(), api::percent_encode(selector));
  return {.call = ApiCall{.request = {.method = client::Method::Delete, .path = path},
                          .then = [this](const auto& /*response*/) { may_have_old_days_ = false; }}};
}

void UsageWriter::begin_counting(std::optional<DailyUsage> latest) {
  std::vector<cache::Ptr<api::Workload>> all;
  workloads_.for_each([&](const auto& workload) { all.push_back(workload); });
  meter_.emplace(std::move(latest), all, ctx_.loop.wall_time());
  note_change();
}

void UsageWriter::note_change() {
  last_change_ = ctx_.loop.now();
  if (first_change_) return;
  first_change_ = last_change_;
  reconciler_.add_after(usage_key(), lull);
}

Duration UsageWriter::until_next_write() const {
  const Instant rested = last_write_ + std::chrono::seconds(meter_->bytes() / usage_bytes_a_second);
  const Instant due = std::min<Instant>(std::max<Instant>(last_change_ + lull, rested), *first_change_ + longest_delay);
  return std::chrono::ceil<Duration>(due - ctx_.loop.now());
}

void UsageWriter::collect(metrics::SeriesSet& series_set) {
  if (!meter_) return;
  for (const auto& [key, counter] : meter_->counters(ctx_.loop.wall_time())) {
    const metrics::LabelValues labels{key.cluster_queue, key.ns, key.flavor, key.resource};
    series_set.set(metrics::own::resource_seconds, labels, counter.tally.used);
    series_set.set(metrics::own::lost_resource_seconds, labels, counter.tally.lost);
  }
}

}  // namespace berth::controller
