#include "controller/framework/recorder.h"

#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include "api/kueue/encode.h"
#include "client/backoff.h"

namespace berth::controller {
namespace {

using namespace std::chrono_literals;
using client::Outcome;

constexpr api::Kind event_kind{"events.k8s.io/v1", "Event", "events"};
constexpr std::size_t max_note_bytes = 1024;
constexpr std::size_t max_word_bytes = 128;
constexpr std::size_t max_stem_bytes = 200;

constexpr std::size_t max_resting = 2048;
constexpr Duration series_life = 6min;
constexpr Duration sweep_interval = 30s;
constexpr client::Backoff event_backoff{.initial = 250ms, .max = 10s};
constexpr int max_failures = 16;

// These reasons say that a job, Workload or pod has yet to start.
bool tells_of_wait(const Name& reason) {
  constexpr std::array<std::string_view, 4> reasons{"CreatedWorkload", "Pending", "QuotaReserved", "FailedScheduling"};
  return std::ranges::count(reasons, reason.str()) > 0;
}

// CreatedWorkload outdates nothing: the reply that it follows may be slower than the first Pending.
bool outdates_wait(const Name& reason) {
  constexpr std::array<std::string_view, 6> reasons{"Pending",  "QuotaReserved", "FailedScheduling",
                                                    "Admitted", "Started",       "Scheduled"};
  return std::ranges::count(reasons, reason.str()) > 0;
}

// Mended before it is cut, since mending makes it longer.
std::string clean_note(const std::string& note) {
  if (std::ranges::all_of(note, [](unsigned char c) { return c <= '~'; })) return note.substr(0, max_note_bytes);
  return std::string(api::truncate_utf8(nlohmann::json::parse(api::quote(note)).get<std::string>(), max_note_bytes));
}

// The name is a DNS subdomain, whatever its subject is called.
api::ObjectKey key_of(const api::ObjectKey& subject, std::int64_t serial) {
  std::string stem(subject.name.str().substr(0, max_stem_bytes));
  std::ranges::replace_if(stem, [](char c) { return (c < 'a' || c > 'z') && (c < '0' || c > '9'); }, '-');
  stem.erase(stem.find_last_not_of('-') + 1);
  stem.erase(0, stem.find_first_not_of('-'));
  return {subject.ns.empty() ? "default" : subject.ns, fmt::format("{}.{:x}", stem.empty() ? "event" : stem, serial)};
}

std::string series_member(std::int32_t count, Time last) {
  return fmt::format(R"("series":{{"count":{},"lastObservedTime":"{}"}})", count, format_micro_time(last));
}

std::string quote_word(std::string_view word) { return api::quote(api::truncate_utf8(word, max_word_bytes)); }

// An event goes with its namespace, and is not missed.
bool namespace_is_going(const client::Response& response) {
  return response.outcome() == Outcome::NotFound || response.body.contains("\"NamespaceTerminating\"");
}

}  // namespace

Recorder::CompactEvent::CompactEvent(const Event& event)
    : api_version(event.regarding.kind.api_version),
      kind(event.regarding.kind.name),
      subject(event.regarding.key),
      uid(event.regarding.uid),
      reason(event.reason),
      action(event.action.empty() ? reason : Name(event.action)),
      note(event.note),
      type(event.type) {}

std::size_t Recorder::Hash::operator()(const CompactEvent& event) const {
  return mix_hash(mix_hash(std::hash<api::ObjectKey>{}(event.subject), event.reason.hash()), event.note.hash());
}

Recorder::Recorder(client::EventLoop& loop, client::ApiServer& api, std::string_view instance)
    : loop_(loop), api_(api), instance_(api::truncate_utf8(instance, max_word_bytes)) {}

void Recorder::record(Event event) {
  CompactEvent compact(event);
  sweep_soon();
  lull_from_ = loop_.now() + lull;
  const Time now = loop_.wall_time();
  if (const auto found = places_.find(compact); found != places_.end()) {
    const Position series = found->second;
    if (series->count < std::numeric_limits<std::int32_t>::max()) ++series->count;
    series->last = now;
    if (series->resting && series->count == 2) enqueue(series);
  } else if (waiting_.size() < max_waiting) {
    pause_if_idle();
    drop_outdated_by(compact);
    last_serial_ = std::max(last_serial_ + 1, std::chrono::nanoseconds{now.time_since_epoch()}.count());
    const auto series = waiting_.insert(
        waiting_.end(), {.event = std::move(compact), .serial = last_serial_, .first = now, .last = now});
    places_.emplace(series->event, series);
    if (tells_of_wait(series->event.reason)) waits_.try_emplace(series->event.uid, series);
  } else {
    count_drop("the queue is full");
  }
  write_waiting();
}

void Recorder::drop_outdated_by(const CompactEvent& event) {
  if (waiting_.size() < backlog || !outdates_wait(event.reason)) return;
  if (const auto outdated = waits_.extract(event.uid)) forget(waiting_, outdated.mapped());
}

void Recorder::leave_line(Position series) {
  const auto wait = waits_.find(series->event.uid);
  if (wait != waits_.end() && wait->second == series) waits_.erase(wait);
  in_flight_.splice(in_flight_.end(), waiting_, series);
}

void Recorder::enqueue(Position series) {
  series->resting = false;
  waiting_.splice(waiting_.end(), resting_, series);
}

void Recorder::pause_if_idle() {
  if (!waiting_.empty() || !in_flight_.empty()) return;
  pause_ = loop_.after(first_pause, [this] {
    pause_.reset();
    write_waiting();
  });
}

void Recorder::write_waiting() {
  const std::size_t most = loop_.now() < lull_from_ ? max_in_flight : max_in_flight_in_lull;
  while (!pause_ && !waiting_.empty() && in_flight_.size() < most) {
    const auto series = waiting_.begin();
    leave_line(series);
    write(series);
  }
}

void Recorder::write(Position series) {
  client::Request request;
  if (series->stored == 0) {
    request = creation_of(*series);
  } else {
    request = {.method = client::Method::Patch,
               .path = event_kind.path(key_of(series->event.subject, series->serial)),
               .body = fmt::format("{{{}}}", series_member(series->count, series->last)),
               .content_type = client::content_type::merge_patch};
  }
  const bool overdue = loop_.wall_time() - series->last >= longest_wait || 4 * waiting_.size() >= 3 * max_waiting;
  request.urgency = overdue ? client::Urgency::Normal : client::Urgency::Event;
  api_.send(std::move(request), [this, series, count = series->count](const client::Response& response) {
    take_response(series, count, response);
    write_waiting();
  });
}

client::Request Recorder::creation_of(const EventSeries& series) const {
  const CompactEvent& event = series.event;
  const api::ObjectKey key = key_of(event.subject, series.serial);
  const std::string regarding = fmt::format(R"({{"apiVersion":{},"kind":{},"name":{},"namespace":{},"uid":{}}})",
                                            api::quote(event.api_version.str()), api::quote(event.kind.str()),
                                            api::quote(event.subject.name.str()), api::quote(event.subject.ns.str()),
                                            api::quote(event.uid.str()));
  return {.method = client::Method::Post,
          .path = event_kind.collection_path(key.ns),
          .body = fmt::format(
              R"({{"apiVersion":"{}","kind":"{}","metadata":{{"name":{}}},"eventTime":"{}","type":"{}",)"
              R"("reason":{},"action":{},"note":{},"reportingController":"berth","reportingInstance":{},)"
              R"("regarding":{}{}}})",
              event_kind.api_version, event_kind.name, api::quote(key.name.str()), format_micro_time(series.first),
              event.type == Event::Type::Warning ? "Warning" : "Normal", quote_word(event.reason.str()),
              quote_word(event.action.str()), api::quote(clean_note(event.note.string())), api::quote(instance_),
              regarding, series.count > 1 ? "," + series_member(series.count, series.last) : "")};
}

void Recorder::take_response(Position series, std::int32_t count, const client::Response& response) {
  const Outcome outcome = response.outcome();
  if (outcome == Outcome::Done || outcome == Outcome::Conflict) {
    // A conflict means that an earlier attempt was stored, perhaps with a lower count.
    series->stored = outcome == Outcome::Done ? count : 1;
    rest(series);
  } else if (outcome == Outcome::NotFound && series->stored > 0) {
    series->stored = 0;
    write(series);
  } else if (outcome == Outcome::Unknown && ++series->failures < max_failures) {
    series->pause = loop_.after(event_backoff.after(series->failures), [this, series] { write(series); });
  } else {
    if (!namespace_is_going(response)) count_drop(response.describe());
    forget(in_flight_, series);
  }
}

void Recorder::rest(Position series) {
  series->failures = 0;
  series->resting = true;
  resting_.splice(resting_.end(), in_flight_, series);
  if (series->stored == 1 && series->count == 2) enqueue(series);
  if (resting_.size() <= max_resting) return;
  if (const auto oldest = resting_.begin(); oldest->count > oldest->stored) {
    enqueue(oldest);
  } else {
    forget(resting_, oldest);
  }
}

void Recorder::forget(std::list<EventSeries>& list, Position series) {
  places_.erase(series->event);
  list.erase(series);
}

void Recorder::count_drop(std::string cause) {
  ++dropped_;
  drop_cause_ = std::move(cause);
}

void Recorder::sweep_soon() {
  if (!next_sweep_) next_sweep_ = loop_.after(sweep_interval, [this] { sweep(); });
}

void Recorder::sweep() {
  for (auto next = resting_.begin(); next != resting_.end();) {
    const auto series = next++;
    if (series->count > series->stored) {
      enqueue(series);
    } else if (loop_.wall_time() - series->last >= series_life) {
      forget(resting_, series);
    }
  }
  if (const std::uint64_t fresh = dropped_ - std::exchange(drops_logged_, dropped_); fresh > 0) {
    spdlog::warn("dropped {} events, the last because of this: {}", fresh, drop_cause_);
  }
  next_sweep_.reset();
  if (!places_.empty()) sweep_soon();
  write_waiting();
}

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 && name.front() != '\0' ? name.data() : "berth";
}

informers::InformerSet::OnUndecodable report_undecodable_to(EventSink& events) {
  return [&events](const api::ObjectRef& object, std::string_view problem) {
    spdlog::warn("cannot read {} {}: {}", object.kind.name, object.key.string(), problem);
    events.record({.regarding = object,
                   .type = Event::Type::Warning,
                   .reason = "Undecodable",
                   .action = "Reading",
                   .note = fmt::format("Berth cannot read this object, and ignores it until it changes: {}", problem)});
  };
}

}  // namespace berth::controller
