#include "api/kueue/time_terms.h"

#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "api/kueue/reservation.h"
#include "api/kueue/run_times.h"
#include "api/kueue/workload.h"
#include "test/support/scraps.h"

namespace berth::api::time_terms_test {
namespace {

using namespace std::chrono_literals;
using test::parse;

TEST_CASE("a ClusterQueue's terms fill in each other's gaps") {
  struct Row {
    const char* annotations;
    QueueTerms want;
  };
  const Row row = GENERATE(values<Row>({
      {"", {}},
      {"'berth.dev/default-time-limit':'2d'", {.default_time_limit = 48h}},
      {"'berth.dev/max-time-limit':'1h'", {.default_time_limit = 1h, .max_time_limit = 1h}},
      {"'berth.dev/default-time-limit':'2h','berth.dev/max-time-limit':'1h'",
       {.default_time_limit = 1h, .max_time_limit = 1h}},
      {"'berth.dev/order':'short-first'", {.max_wait = 48h, .short_first = true}},
      {"'berth.dev/order':'short-first','berth.dev/max-wait':'1.5s'", {.max_wait = 2s, .short_first = true}},
      {"'berth.dev/max-wait':'0s','berth.dev/movable':'yes','berth.dev/max-time-limit':'99999d'", {}},
  }));
  CAPTURE(row.annotations);
  CHECK(QueueTerms::decode(parse(fmt::format("{{{}}}", row.annotations))) == row.want);
}

TEST_CASE("the least of a Workload's limits counts") {
  struct Row {
    const char* name;
    Workload workload;
    std::optional<Duration> want;
  };
  const Row row = GENERATE(values<Row>({
      {"the queue's default", {}, 100s},
      {"its own, above the default", {.max_execution_seconds = 500}, 500s},
      {"a deadline, above the default", {.terms = {.deadline_seconds = 300}}, 300s},
      {"both", {.max_execution_seconds = 500, .terms = {.deadline_seconds = 300}}, 300s},
      {"less what it has run", {.status = {.past_execution_seconds = 30}}, 70s},
      {"a deadline counts afresh",
       {.terms = {.deadline_seconds = 300}, .status = {.past_execution_seconds = 30}},
       300s},
      {"extra time", {.max_execution_seconds = 500, .extra_time = 1h}, 4100s},
      {"extra time moves no deadline", {.terms = {.deadline_seconds = 300}, .extra_time = 1h}, 300s},
  }));
  CAPTURE(row.name);
  const QueueTerms queue{.default_time_limit = 100s, .max_time_limit = 1000s};
  CHECK(row.workload.time_left(row.workload.limit_given_by(queue)) == row.want);
}

TEST_CASE("the terms of an admission are read back from its conditions") {
  const AdmissionTerms terms = GENERATE(values<AdmissionTerms>({
      {},
      {.queue_time_limit = 49h + 1s},
      {.hosts = {"0a-1b", "2c-3d"}},
  }));
  Conditions conditions;
  AdmissionTerms{1s, {{"old", "host"}}}.state_in(conditions, {});
  terms.state_in(conditions, {});
  CHECK(AdmissionTerms::stated_in(conditions) == terms);
}

TEST_CASE("like names have one stem") {
  const auto [name, stem] = GENERATE(table<const char*, const char*>({
      {"train-resnet50-7", "train-resnet"},
      {"train-resnet18-x7k2p", "train-resnet"},
      {"nightly-29012345", "nightly"},
      {"eval-3fa85f64-5717-4562", "eval"},
      {"12345", ""},
  }));
  CHECK(stem_of(name).str() == stem);
}

TEST_CASE("stored run times are read back, and a damaged annotation is forgotten") {
  const RunTimes times{Time{24h}, {{{"train", 3, 600}, 90}, {{"*"}, 7}}};
  CHECK(RunTimes::parse(times.format()) == times);
  const char* damaged = GENERATE("{", "7", R"({"rows": [[1]]})", R"({"rows": [["a", "b", 1, 1]]})");
  CHECK(RunTimes::parse(damaged).rows.empty());
}

TEST_CASE("a Reservation that cannot be read names the field") {
  const auto [spec, problem] = GENERATE(table<const char*, const char*>({
      {"'start':'2027-03-01T06:00:00Z','duration':'2d'", ""},
      {"'duration':'1h'", "spec.start"},
      {"'start':'2027-03-01T06:00:00Z','duration':'0s'", "spec.duration"},
      {"'start':'2027-03-01T06:00:00Z','duration':'1h','leadTime':'soon'", "spec.leadTime"},
      {"'start':'2027-03-01T06:00:00Z','duration':'1h','nodes':0", "spec.nodes"},
  }));
  const Reservation read = Reservation::decode(parse(fmt::format("{{'metadata':{{'name':'r'}},'spec':{{{}}}}}", spec)));
  const std::string_view stated = read.spec.problem.str();
  CHECK(stated.substr(0, stated.find(':')) == problem);
}

}  // namespace
}  // namespace berth::api::time_terms_test
