#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/page.h"
#include "base/text.h"
#include "simulator/report/report.h"

namespace berth::simulator {
namespace {

using Row = std::vector<std::string>;

constexpr std::size_t most_nodes_named = 4;

std::vector<Text> cells_of(const Row& row) {
  std::vector<Text> cells;
  cells.reserve(row.size());
  for (const std::string& cell : row) cells.push_back({{cell.empty() ? "-" : cell}});
  return cells;
}

// Nothing, if there is only the heading. A row at a time, since there may be a million.
void write_rows(const std::vector<Row>& rows, std::ostream& out) {
  if (rows.size() == 1) return;
  const std::string all_left(rows.front().size(), 'l');
  Table table{.alignment = all_left, .widest_column = 64};
  for (const Row& row : rows) table.fit(cells_of(row));
  for (const Row& row : rows) {
    Page page({});
    page.row(table, {cells_of(row)});
    out << page.string();
  }
  out << '\n';
}

std::string exact(const Moment& moment) { return moment ? format_duration(*moment) : ""; }

// To the second, or from an hour on to the minute.
std::string rough(Duration time) {
  using namespace std::chrono;
  return format_duration(time < hours{1} ? floor<seconds>(time) : floor<minutes>(time));
}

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
  for (const JobOutcome& job : outcome.jobs) {
    rows.push_back({job.key.ns.string(), job.key.name.string(), job.kind.string(), job.queue.string(),
                    exact(job.submitted), exact(job.wait()), exact(job.started), end_of(job),
                    std::to_string(job.evictions), list_of(job.nodes)});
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

std::string mean_of(const Use& use) {
  constexpr double gibibyte = 1U << 30U;
  if (use.key.resource == api::resource::cpu) return fmt::format("{:.1f}", use.mean / 1000);
  return use.mean < gibibyte / 100 ? fmt::format("{:.1f}", use.mean) : fmt::format("{:.2f}Gi", use.mean / gibibyte);
}

std::vector<Row> use_rows(const SimulationResult& outcome) {
  std::vector<Row> rows{{"CLUSTERQUEUE", "FLAVOR", "RESOURCE", "QUOTA", "PEAK USE", "MEAN USE", "OF QUOTA"}};
  for (const QueueOutcome& queue : outcome.queues) {
    for (const Use& use : queue.uses) {
      const Name& resource = use.key.resource;
      rows.push_back({queue.name.string(), use.key.flavor.string(), resource.string(),
                      api::format_amount(resource, use.quota), api::format_amount(resource, use.peak), mean_of(use),
                      use.quota > 0 ? fmt::format("{:.0f}%", 100 * use.mean / static_cast<double>(use.quota)) : ""});
    }
  }
  return rows;
}

}  // namespace

void write_table(const SimulationResult& outcome, std::ostream& out) {
  for (const auto rows_of : {job_rows, reason_rows, reservation_rows, use_rows, wait_rows})
    write_rows(rows_of(outcome), out);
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

}  // namespace berth::simulator
