#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "simulator/report/report.h"
#include "simulator/report/rows.h"
#include "simulator/report/side_by_side.h"

namespace berth::simulator {
namespace {

constexpr std::size_t most_nodes_named = 4;

std::string end_of(const JobOutcome& job) {
  const bool is_stopped =
      !job.finished && !job.reason.empty() && !job.runs.empty() && !job.runs.back().eviction.empty();
  return is_stopped ? exact(job.runs.back().end) + " (evicted)" : exact(job.finished);
}

// Such as `n1(2),n2,n3,n4,+12`.
std::string list_of(const std::vector<Name>& nodes) {
  std::map<Name, int> pods;
  for (const Name& node : nodes) ++pods[node];
  std::string list;
  std::size_t named = 0;
  for (const auto& [node, count] : pods) {
    if (named++ == most_nodes_named) return fmt::format("{},+{}", list, pods.size() - most_nodes_named);
    list += fmt::format("{}{}", list.empty() ? "" : ",", node.empty() ? "<other>" : node.str());
    if (count > 1) list += fmt::format("({})", count);
  }
  return list;
}

std::vector<Row> job_rows(const SimulationResult& outcome) {
  std::vector<Row> rows{
      {"NAMESPACE", "NAME", "KIND", "QUEUE", "SUBMITTED", "WAIT", "START", "END", "EVICTIONS", "NODES"}};
  constexpr std::ptrdiff_t after_wait = 6;
  if (outcome.replay) rows.back().insert(rows.back().begin() + after_wait, "RECORDED WAIT");
  for (const JobOutcome& job : outcome.jobs) {
    rows.push_back({job.key.ns.string(), job.key.name.string(), job.kind.string(), job.queue.string(),
                    exact(job.submitted), exact(job.wait()), exact(job.started), end_of(job),
                    std::to_string(job.evictions), list_of(job.nodes)});
    if (outcome.replay) rows.back().insert(rows.back().begin() + after_wait, exact(job.recorded_wait()));
  }
  return rows;
}

std::vector<Row> reason_rows(const SimulationResult& outcome) {
  std::vector<Row> rows{{"NOT RUNNING", "REASON"}};
  for (const JobOutcome& job : outcome.jobs) {
    if (!job.reason.empty()) rows.push_back({job.key.string(), job.reason});
  }
  return rows;
}

std::vector<Row> reservation_rows(const SimulationResult& outcome) {
  std::vector<Row> rows{{"RESERVATION", "START", "END", "NODES", "SHORTCOMING"}};
  for (const ReservationOutcome& each : outcome.reservations)
    rows.push_back({each.name.string(), exact(each.start), exact(each.end), list_of(each.nodes), each.shortcoming});
  return rows;
}

std::vector<Row> wait_rows(const SimulationResult& outcome) {
  std::vector<Row> rows{{"CLUSTERQUEUE", "JOBS", "STARTED", "EVICTIONS", "MEAN WAIT", "MEDIAN", "P95", "LONGEST"}};
  for (const QueueOutcome& queue : outcome.queues) {
    const JobTotals& totals = queue.totals;
    Row& row = rows.emplace_back(Row{queue.name.string(), std::to_string(totals.jobs), std::to_string(totals.started),
                                     std::to_string(totals.evictions)});
    for (const auto figure : {&Waits::mean, &Waits::median, &Waits::p95, &Waits::longest})
      row.push_back(totals.waits ? rough((*totals.waits).*figure) : "");
  }
  return rows;
}

std::vector<Row> use_rows(const SimulationResult& outcome) {
  std::vector<Row> rows{{"CLUSTERQUEUE", "FLAVOR", "RESOURCE", "QUOTA", "PEAK USE", "MEAN USE", "OF QUOTA"}};
  for (const QueueOutcome& queue : outcome.queues) {
    for (const Use& use : queue.uses) {
      const Name& resource = use.key.resource;
      rows.push_back({queue.name.string(), use.key.flavor.string(), resource.string(),
                      api::format_amount(resource, use.quota), api::format_amount(resource, use.peak),
                      format_mean(resource, use.mean), use.percent_of_quota().transform(as_percent).value_or("")});
    }
  }
  return rows;
}

void write_summary(const SimulationResult& outcome, std::ostream& out) {
  const JobTotals& totals = outcome.totals;
  out << fmt::format("{} on {} in {}: {} started, {} finished, {}", counted(totals.jobs, "job"),
                     counted(std::ssize(outcome.nodes), "node"), exact(outcome.end), totals.started, totals.finished,
                     counted(totals.evictions, "eviction"));
  if (totals.waits) out << fmt::format(", a mean wait of {}", rough(totals.waits->mean));
  out << ".\n";
  if (outcome.cut_short.empty()) return;
  out << fmt::format("The run was cut short: {}. The figures cover only the time until then.\n",
                     printable(outcome.cut_short));
}

void write_left_out(const ReplaySummary::LeftOut& left_out, std::ostream& out) {
  const auto line = [&](std::int64_t count, std::string_view noun, std::string_view why) {
    if (count > 0) out << fmt::format("Left out: {} {}.\n", counted(count, noun), why);
  };
  line(left_out.ended_earlier, "Workload", "that had ended before this period");
  line(left_out.never_ran, "Workload", "that ended without being admitted, or as a replaced slice");
  line(left_out.inactive, "Workload", "deactivated or on hold, with no run time on record");
  line(left_out.without_workload, "finished job", "whose Workload is not in the dump");
}

void write_replay(const ReplaySummary& replay, std::ostream& out) {
  const auto [start, saved] = replay.period;
  out << fmt::format("Replayed {} to {} ({}): {} that had ended, {} still running and {} still waiting.\n",
                     format_time(start), format_time(saved), brief(saved - start), counted(replay.ended, "Workload"),
                     replay.running, replay.waiting);
  write_left_out(replay.left_out, out);
  if (const auto& off = replay.deviation) {
    out << fmt::format(
        "Half of the replayed starts are within {} of the recorded ones, 95% within {}, all within {}.\n",
        rough(off->median), rough(off->p95), rough(off->longest));
  }
}

}  // namespace

void write_table(const SimulationResult& outcome, std::ostream& out) {
  for (const auto rows_of : {job_rows, reason_rows, reservation_rows, use_rows}) write_rows(rows_of(outcome), out);
  write_rows(outcome.replay ? beside_the_record(outcome) : wait_rows(outcome), out);
  if (outcome.replay) write_replay(*outcome.replay, out);
  write_summary(outcome, out);
}

void write_table(const Comparison& comparison, std::ostream& out) {
  write_rows(side_by_side(comparison), out);
  if (comparison.as_it_is.replay) write_replay(*comparison.as_it_is.replay, out);
  write_summary(comparison.as_it_is, out << "As it is: ");
  write_summary(comparison.changed, out << "With " << printable(comparison.change) << ": ");
}

}  // namespace berth::simulator
