// The meter and the report together, since either is right only with the other.

#include "inspect/usage.h"

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <map>
#include <random>

#include "inspect/render.h"
#include "inspect/reports.h"
#include "lifecycle/queue/usage_meter.h"

namespace berth::inspect::usage_test {
namespace {

using namespace std::chrono_literals;
using api::DailyUsage;
using Catch::Contains;
using lifecycle::UsageMeter;
using WorkloadPtr = cache::Ptr<api::Workload>;

constexpr Day first_day{std::chrono::year{2027} / 1 / 1};

std::string true_since(std::string_view type, Time time) {
  return fmt::format(R"({{"type": "{}", "status": "True", "lastTransitionTime": "{}"}})", type, format_time(time));
}

// With an `ending`, the Workload has that condition too. One that is Evicted has given its admission back.
WorkloadPtr workload(const Name& ns, int gpus, Time admitted, std::string_view ending = {}, Time ended = {}) {
  const std::string admission =
      fmt::format(R"("admission": {{"clusterQueue": "q", "podSetAssignments": [{{"name": "main", "count": 1,
      "flavors": {{"x.io/gpu": "f"}}, "resourceUsage": {{"x.io/gpu": "{}"}}}}]}}, )",
                  gpus);
  const std::string status =
      ending == "Evicted"
          ? fmt::format(R"("conditions": [{}])", true_since(ending, ended))
          : fmt::format(R"({}"conditions": [{}, {}])", admission, true_since("Admitted", admitted),
                        true_since(ending.empty() ? "QuotaReserved" : ending, ending.empty() ? admitted : ended));
  return std::make_shared<const api::Workload>(api::Workload::decode(JsonParser().parse(fmt::format(
      R"({{"metadata": {{"namespace": "{}", "name": "w"}}, "spec": {{"podSets": [{{"name": "main", "count": 1,
      "template": {{"spec": {{"containers": [{{"name": "a"}}]}}}}}}]}}, "status": {{{}}}}})",
      ns.str(), status))));
}

// A leader, and the objects that it has stored.
struct Books {
  explicit Books(Time start) : now(start) { take_over(); }

  void change(int id, const WorkloadPtr& after) {
    const WorkloadPtr before = std::exchange(workloads[id], after);
    meter.value().follow(before.get(), after.get(), now);
  }

  void write() {
    const DailyUsage today = meter.value().today(now);
    std::vector<DailyUsage> days = meter->take_past_days();
    if (!today.tallies.empty()) days.push_back(today);
    for (const DailyUsage& day : days) stored[day.day] = DailyUsage::decode(JsonParser().parse(day.encode()));
  }

  void take_over() {
    std::vector<WorkloadPtr> all;
    for (const auto& [id, each] : workloads) {
      if (each) all.push_back(each);
    }
    meter.emplace(stored.empty() ? std::nullopt : std::optional(stored.rbegin()->second), all, now);
  }

  UsageReport report(std::string_view query = "since=2027-01-01") const {
    std::vector<DailyUsage> days;
    for (const auto& [day, usage] : stored) days.push_back(usage);
    return usage_of(days, decode_usage_query(api::parse_query(query), {}, now), now);
  }

  Time now;
  std::map<int, WorkloadPtr> workloads;
  std::map<Day, DailyUsage> stored;
  std::optional<UsageMeter> meter;
};

TEST_CASE("a run is used however it ends, and lost only to an eviction") {
  const auto [ending, lost] = GENERATE(table<std::string, double>({{"Finished", 0}, {"Evicted", 6}, {"deleted", 0}}));
  CAPTURE(ending);
  Books books(first_day + 22h);
  const Time start = books.now;
  books.change(1, workload("lab", 2, start));
  books.now += 3h;
  books.change(1, ending == "deleted" ? nullptr : workload("lab", 2, start, ending, books.now));
  books.now += 5h;
  books.write();
  CHECK(as_csv(books.report("by=day")) ==
        fmt::format("day,resource,unit,hours,lostHours\n2027-01-01,x.io/gpu,,4.000000,0.000000\n"
                    "2027-01-02,x.io/gpu,,2.000000,{:.6f}\n",
                    lost));
}

TEST_CASE("work that runs on is counted without another write, through an outage of days") {
  Books books(first_day);
  books.change(1, workload("lab", 1, books.now));
  books.write();
  books.now += 60h;
  CHECK(books.report().rows.at(0).used == Approx(60));
  books.take_over();
  books.write();
  CHECK(books.stored.size() == 3);
  CHECK(books.report().rows.at(0).used == Approx(60));
  CHECK(books.report("since=1d").rows.at(0).used == Approx(12));
  CHECK(books.meter->counters(books.now + 10s).begin()->second.tally.used == Approx(10));
}

TEST_CASE("a failover loses or doubles at most a minute of what ended just before it") {
  const unsigned seed = GENERATE(range(1U, 100U));
  CAPTURE(seed);
  std::mt19937 dice(seed);
  Books books(first_day + 23h + 30min);
  std::map<int, std::pair<int, Time>> running;
  double truth = 0;
  double allowance = 0.01;
  int unwritten_gpus = 0;
  const auto pass = [&](std::chrono::seconds time) {
    for (const auto& [id, run] : running) truth += run.first * in_seconds(time);
    books.now += time;
  };
  for (int step = 0; step < 400; ++step) {
    pass(std::chrono::seconds(1 + (dice() % 9)));
    const int id = static_cast<int>(dice() % 6);
    if (const auto run = running.extract(id)) {
      const auto [gpus, start] = run.mapped();
      const unsigned fate = dice() % 3;
      books.change(id,
                   fate == 0 ? nullptr : workload("lab", gpus, start, fate == 1 ? "Finished" : "Evicted", books.now));
      unwritten_gpus += gpus;
    } else {
      running[id] = {1 + (dice() % 8), books.now};
      books.change(id, workload("lab", running[id].first, books.now));
    }
    if (step % 3 == 1 && dice() % 8 == 0) {
      pass(15s);
      books.take_over();
      allowance += 60.0 * unwritten_gpus;
    } else if (step % 3 != 2) {
      continue;
    }
    books.write();
    unwritten_gpus = 0;
    const std::vector<UsageReport::Row> rows = books.report().rows;
    const double counted = rows.empty() ? 0 : rows.front().used * 3600;
    REQUIRE(counted == Approx(truth).margin(allowance));
    truth = counted;
    allowance = 0.01;
  }
}

TEST_CASE("a day with too many namespaces stays small, and keeps its sum") {
  constexpr int namespaces = 5000;
  Books books(first_day);
  for (int i = 0; i < namespaces; ++i) books.change(i, workload(fmt::format("{:060}", i), 1, books.now));
  books.now += 1h;
  books.write();
  books.now += 1h;
  CHECK(books.stored.at(first_day).encode().size() < UsageMeter::full_bytes);
  CHECK(books.report().rows.at(0).used == Approx(2 * namespaces));
  CHECK(books.report("by=namespace").rows.at(0).names.at(0) == DailyUsage::other.string());
}

TEST_CASE("a period is whole days, and a bad one is named") {
  const auto days_of = [](std::string_view query) {
    const UsageQuery asked = decode_usage_query(api::parse_query(query), {}, first_day + 5h);
    return format_day(asked.first) + " " + format_day(asked.last);
  };
  CHECK(days_of("") == "2026-12-03 2027-01-01");
  CHECK(days_of("since=36h") == "2026-12-31 2027-01-01");
  CHECK(days_of("until=2026-11-30") == "2026-11-01 2026-11-30");
  CHECK_THROWS_WITH(days_of(GENERATE("since=0d", "since=-1d", "since=2026-13-01", "since=2027-01-02")),
                    Contains("--since"));
}

}  // namespace
}  // namespace berth::inspect::usage_test
