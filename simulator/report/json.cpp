// The JSON output, and the page, which is made from much the same.

#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "pages/pages.h"
#include "simulator/report/report.h"

namespace berth::simulator {
namespace {

using Json = nlohmann::ordered_json;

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

Json encode(const JobTotals& totals) {
  Json waits;
  if (const auto& all = totals.waits) {
    waits = {{"mean", in_seconds(all->mean)},
             {"median", in_seconds(all->median)},
             {"p95", in_seconds(all->p95)},
             {"max", in_seconds(all->longest)}};
  }
  return {{"jobs", totals.jobs},
          {"started", totals.started},
          {"finished", totals.finished},
          {"evictions", totals.evictions},
          {"wait", waits}};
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

Json encode(const QueueOutcome& queue, bool with_steps) {
  Json encoded{{"name", queue.name.str()}, {"cohort", or_null(queue.cohort.str())}};
  encoded.update(encode(queue.totals));
  Json& uses = encoded["resources"] = Json::array();
  for (const Use& use : queue.uses) {
    const auto amount = [&](auto value) { return units(use.key.resource, static_cast<double>(value)); };
    uses.push_back({{"flavor", use.key.flavor.str()},
                    {"resource", use.key.resource.str()},
                    {"quota", amount(use.quota)},
                    {"peak", amount(use.peak)},
                    {"mean", amount(use.mean)}});
    if (!with_steps) continue;
    Json& steps = uses.back()["steps"] = Json::array();
    for (const auto& [time, value] : use.steps) steps.push_back(Json::array({in_seconds(time), amount(value)}));
  }
  return encoded;
}

// `encode_pod` gives what stands for a pod in a run.
Json encode(const JobOutcome& job, const auto& encode_pod) {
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

void write_head(const SimulationResult& outcome, std::ostream& out) {
  out << "{\"end\":" << text_of(in_seconds(outcome.end)) << ",\n\"cutShort\":" << inert(or_null(outcome.cut_short))
      << ",\n\"totals\":" << text_of(encode(outcome.totals));
}

}  // namespace

void write_json(const SimulationResult& outcome, std::ostream& out) {
  const auto node_of = [](const Run::PodOnNode& pod) { return or_null(pod.node.str()); };
  write_head(outcome, out);
  write_list("queues", outcome.queues, [](const QueueOutcome& queue) { return text_of(encode(queue, false)); }, out);
  write_list("reservations", outcome.reservations, [](const auto& each) { return text_of(encode(each)); }, out);
  write_list("jobs", outcome.jobs, [&](const JobOutcome& job) { return text_of(encode(job, node_of)); }, out);
  out << "}\n";
}

void write_html(const SimulationResult& outcome, std::ostream& out) {
  std::unordered_map<Name, std::int64_t> rows;
  for (const Name& node : outcome.nodes) rows.emplace(node, std::ssize(rows));
  const auto row_and_share = [&](const Run::PodOnNode& pod) {
    const auto row = rows.find(pod.node);
    return Json::array({row == rows.end() ? -1 : row->second, number(std::round(pod.share * 1000.0) / 1000)});
  };

  constexpr std::string_view slot = "{{outcome}}";
  const std::size_t at = pages::simulation.find(slot);
  out << pages::simulation.substr(0, at);
  write_head(outcome, out);
  write_list("nodes", outcome.nodes, [](const Name& node) { return inert(node.str()); }, out);
  write_list("queues", outcome.queues, [](const QueueOutcome& queue) { return inert(encode(queue, true)); }, out);
  write_list("jobs", outcome.jobs, [&](const JobOutcome& job) { return inert(encode(job, row_and_share)); }, out);
  out << '}' << pages::simulation.substr(at + slot.size());
}

}  // namespace berth::simulator
