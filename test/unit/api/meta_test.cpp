#include <catch2/catch.hpp>

#include "api/meta.h"

namespace berth::api::meta_test {
namespace {

TEST_CASE("a name cannot change the meaning of a path") {
  constexpr Kind jobs{"batch/v1", "Job", "jobs"};
  CHECK(Namespace::kind.path({.name = "a"}) == "/api/v1/namespaces/a");
  CHECK(jobs.path({"a", "b/c?d é"}, "status") == "/apis/batch/v1/namespaces/a/jobs/b%2Fc%3Fd%20%C3%A9/status");
}

TEST_CASE("a query comes back as it was written") {
  const Query query{{"a b", "c&d=e+é"}, {"empty", ""}};
  CHECK(parse_query(format_query(query)) == query);
  CHECK(parse_query("x=1+2&&y=%4&z") == Query{{"x", "1 2"}, {"z", ""}});
}

TEST_CASE("text is cut between characters") {
  CHECK(truncate_utf8("a€b", 3) == "a");
  CHECK(truncate_utf8("a€b", 4) == "a€");
  CHECK(truncate_utf8("a€b", 5) == "a€b");
}

}  // namespace
}  // namespace berth::api::meta_test
