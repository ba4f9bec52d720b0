// The JSON output, and the page, which is made from much the same.

#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "pages/pages.h"
#include "simulator/report/report.h"

namespace berth::simulator {
namespace {

using Json = nlohmann::ordered_json;

// The fields that only some outputs have.
struct Extras {
  // Slowdowns, and the totals of queued work.
  bool planning = false;
  bool recorded = false;
  // Each change of a queue's use.
  bool steps = false;
};

// Without a fraction, if it has none.
Json number(double value) {
  constexpr double exact_up_to = 1e15;
  return value == std::floor(value) && value < exact_up_to ? Json(static_cast<std::int64_t>(value)) : Json(value);
}

Json in_seconds(const Moment& moment) { return moment ? number(berth::in_seconds(*moment)) : Json(); }
Json or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

// CPU in cores, and memory in bytes.
Json units(const Name& resource, double amount) {
  return number(resource == api::resource::cpu ? std::round(amount) / 1000 : std::round(amount * 1000) / 1000);
}

// All in ASCII, so that no name can steer a terminal.
std::string text_of(const Json& value) { return value.dump(-1, ' ', true, Json::error_handler_t::replace); }

Json encode(const std::optional<Waits>& waits) {
  if (!waits) return {};
  return {{"mean", in_seconds(waits->mean)},
          {"median", in_seconds(waits->median)},
          {"p95", in_seconds(waits->p95)},
          {"max", in_seconds(waits->longest)}};
}

Json encode(const JobTotals& totals, Extras extras) {
  Json encoded{{"jobs", totals.jobs},
               {"started", totals.started},
               {"finished", totals.finished},
               {"evictions", totals.evictions},
               {"wait", encode(totals.waits)}};
  if (extras.planning)
    encoded["slowdown"] = totals.slowdown ? number(std::round(*totals.slowdown * 1000) / 1000) : Json();
  return encoded;
}

Json encode(const ReplaySummary& replay) {
  const ReplaySummary::LeftOut& left_out = replay.left_out;
  return {{"from", format_time(replay.period.start)},
          {"to", format_time(replay.period.saved)},
          {"ended", replay.ended},
          {"running", replay.running},
          {"waiting", replay.waiting},
          {"leftOut",
           {{"endedEarlier", left_out.ended_earlier},
            {"neverRan", left_out.never_ran},
            {"inactive", left_out.inactive},
            {"withoutWorkload", left_out.without_workload}}},
          {"deviation", encode(replay.deviation)}};
}

Json encode_record(const JobOutcome& job) {
  if (!job.recorded) return {};
  return {{"started", in_seconds(job.recorded->started)},
          {"finished", in_seconds(job.recorded->finished)},
          {"wait", in_seconds(job.recorded_wait())},
          {"evictions", job.recorded->evictions}};
}

Json encode(const ReservationOutcome& reservation) {
  Json nodes = Json::array();
  for (const Name& node : reservation.nodes) nodes.push_back(node.str());
  return {{"name", reservation.name.str()},
          {"start", in_seconds(reservation.start)},
          {"end", in_seconds(reservation.end)},
          {"nodes", nodes},
          {"shortcoming", or_null(reservation.shortcoming)}};
}

Json encode(const QueueOutcome& queue, Extras extras) {
  Json encoded{{"name", queue.name.str()}, {"cohort", or_null(queue.cohort.str())}};
  encoded.update(encode(queue.totals, extras));
  if (extras.recorded) encoded["recorded"] = encode(queue.recorded, extras);
  Json& uses = encoded["resources"] = Json::array();
  for (const Use& use : queue.uses) {
    const auto amount = [&](auto value) { return units(use.key.resource, static_cast<double>(value)); };
    uses.push_back({{"flavor", use.key.flavor.str()},
                    {"resource", use.key.resource.str()},
                    {"quota", amount(use.quota)},
                    {"peak", amount(use.peak)},
                    {"mean", amount(use.mean)}});
    if (!extras.steps) continue;
    Json& steps = uses.back()["steps"] = Json::array();
    for (const auto& [time, value] : use.steps) steps.push_back(Json::array({in_seconds(time), amount(value)}));
  }
  return encoded;
}

// `encode_pod` gives what stands for a pod in a run.
Json encode(const JobOutcome& job, Extras extras, const auto& encode_pod) {
  Json nodes = Json::array();
  for (const Name& node : job.nodes) nodes.push_back(or_null(node.str()));
  Json runs = Json::array();
  for (const Run& run : job.runs) {
    Json pods = Json::array();
    for (const Run::PodOnNode& pod : run.pods) pods.push_back(encode_pod(pod));
    runs.push_back({{"start", in_seconds(run.start)},
                    {"end", in_seconds(run.end)},
                    {"nodes", std::move(pods)},
                    {"eviction", or_null(run.eviction.str())}});
  }
  Json encoded;
  encoded["kind"] = job.kind.str();
  encoded["namespace"] = job.key.ns.str();
  encoded["name"] = job.key.name.str();
  encoded["queue"] = or_null(job.queue.str());
  encoded["submitted"] = in_seconds(job.submitted);
  encoded["started"] = in_seconds(job.started);
  encoded["finished"] = in_seconds(job.finished);
  encoded["nodes"] = std::move(nodes);
  encoded["evictions"] = job.evictions;
  encoded["reason"] = or_null(job.reason);
  encoded["wait"] = in_seconds(job.wait());
  encoded["clusterQueue"] = or_null(job.cluster_queue.str());
  encoded["priority"] = job.priority;
  encoded["runs"] = std::move(runs);
  if (extras.recorded) encoded["recorded"] = encode_record(job);
  return encoded;
}

template <typename Item>
void write_list(std::string_view key, const std::vector<Item>& items, const auto& text_of_item, std::ostream& out) {
  out << ",\n\"" << key << "\":[";
  for (const Item& item : items) out << (&item == items.data() ? "\n" : ",\n") << text_of_item(item);
  out << "\n]";
}

// Within a script element only `<` can begin markup, and in JSON it can be only in a string.
std::string inert(const Json& value) {
  std::string safe;
  for (const char letter : text_of(value)) safe += letter == '<' ? "\\u003c" : std::string_view(&letter, 1);
  return safe;
}

// The members of a run's object, up to its lists.
void write_head(const SimulationResult& outcome, Extras extras, std::ostream& out) {
  out << "\"end\":" << text_of(in_seconds(outcome.end)) << ",\n\"cutShort\":" << inert(or_null(outcome.cut_short))
      << ",\n\"totals\":" << text_of(encode(outcome.totals, extras));
  if (extras.planning) {
    Json queued = encode(outcome.queued, extras);
    if (extras.recorded) queued["recorded"] = encode(outcome.recorded, extras);
    out << ",\n\"queued\":" << text_of(queued);
  }
  if (extras.recorded) out << ",\n\"replay\":" << text_of(encode(*outcome.replay));
}

void write_members(const SimulationResult& outcome, bool is_compared, std::ostream& out) {
  const Extras extras{.planning = is_compared || outcome.replay, .recorded = outcome.replay.has_value()};
  const auto node_of = [](const Run::PodOnNode& pod) { return or_null(pod.node.str()); };
  write_head(outcome, extras, out);
  write_list("queues", outcome.queues, [&](const QueueOutcome& queue) { return text_of(encode(queue, extras)); }, out);
  write_list("reservations", outcome.reservations, [](const auto& each) { return text_of(encode(each)); }, out);
  write_list("jobs", outcome.jobs, [&](const JobOutcome& job) { return text_of(encode(job, extras, node_of)); }, out);
}

void write_page_members(const SimulationResult& outcome, std::ostream& out) {
  std::unordered_map<Name, std::int64_t> rows;
  for (const Name& node : outcome.nodes) rows.emplace(node, std::ssize(rows));
  const auto row_and_share = [&](const Run::PodOnNode& pod) {
    const auto row = rows.find(pod.node);
    return Json::array({row == rows.end() ? -1 : row->second, number(std::round(pod.share * 1000.0) / 1000)});
  };
  constexpr Extras extras{.steps = true};
  write_head(outcome, extras, out);
  write_list("nodes", outcome.nodes, [](const Name& node) { return inert(node.str()); }, out);
  write_list("queues", outcome.queues, [&](const QueueOutcome& queue) { return inert(encode(queue, extras)); }, out);
  write_list("reservations", outcome.reservations, [](const auto& each) { return inert(encode(each)); }, out);
  write_list(
      "jobs", outcome.jobs, [&](const JobOutcome& job) { return inert(encode(job, extras, row_and_share)); }, out);
}

void write_runs(const Comparison& comparison, const auto& write_members_of, std::ostream& out) {
  out << "\"runs\":[\n{\"label\":\"as it is\",\n";
  write_members_of(comparison.as_it_is);
  out << "},\n{\"label\":" << inert("with " + comparison.change) << ",\n";
  write_members_of(comparison.changed);
  out << "}\n]";
}

void write_page(const auto& write_outcome, std::ostream& out) {
  constexpr std::string_view slot = "{{outcome}}";
  const std::size_t at = pages::simulation.find(slot);
  out << pages::simulation.substr(0, at) << '{';
  write_outcome();
  out << '}' << pages::simulation.substr(at + slot.size());
}

}  // namespace

void write_json(const SimulationResult& outcome, std::ostream& out) {
  write_members(outcome, /*is_compared=*/false, out << '{');
  out << "}\n";
}

void write_json(const Comparison& comparison, std::ostream& out) {
  const auto write_run = [&](const SimulationResult& run) { write_members(run, /*is_compared=*/true, out); };
  write_runs(comparison, write_run, out << '{');
  out << "}\n";
}

void write_html(const SimulationResult& outcome, std::ostream& out) {
  write_page([&] { write_page_members(outcome, out); }, out);
}

void write_html(const Comparison& comparison, std::ostream& out) {
  const auto write_run = [&](const SimulationResult& run) { write_page_members(run, out); };
  write_page([&] { write_runs(comparison, write_run, out); }, out);
}

}  // namespace berth::simulator
