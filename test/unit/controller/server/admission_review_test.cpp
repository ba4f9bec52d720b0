#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "controller/server/admission_review.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::controller::admission_review_test {
namespace {

using Catch::Contains;

constexpr std::string_view review_request = R"({"request": {"uid": "7", "operation": "UPDATE", "kind": {"kind": "Job"},
    "subResource": "status", "namespace": "team", "name": "train", "userInfo": {"username": "me"},
    "object": {"size": 2, "opaque": 100000000000000000000}, "oldObject": {"size": 1}}})";

std::string response_of(const lifecycle::Webhook& webhook) {
  JsonParser parser;
  const Json answer = parser.parse(answer_review(webhook, review_request));
  CHECK(answer["apiVersion"].text() == "admission.k8s.io/v1");
  CHECK(answer["kind"].text() == "AdmissionReview");
  return answer["response"].dump();
}

TEST_CASE("a webhook sees the request") {
  std::string seen;
  response_of([&](const lifecycle::AdmissionRequest& review) {
    CHECK(review.operation == lifecycle::AdmissionRequest::Operation::Update);
    seen = fmt::format("{} {} {} {} {}>{}", review.kind, review.subresource, review.user, review.key.string(),
                       review.old_object["size"].integer(), review.object["size"].integer());
    return lifecycle::AdmissionResponse{};
  });
  CHECK(seen == "Job status me team/train 1>2");
}

TEST_CASE("a webhook's answer becomes a response") {
  const auto [verdict, want] = GENERATE(table<lifecycle::AdmissionResponse, std::string>({
      {lifecycle::AdmissionResponse{}, R"({"allowed":true,"uid":"7"})"},
      {{.warnings = {"w"}, .patch = "[]"},
       R"({"allowed":true,"patch":"W10=","patchType":"JSONPatch","uid":"7","warnings":["w"]})"},
      {{.problems = {"a", "\"b\""}, .patch = "[]"},
       R"({"allowed":false,"status":{"code":403,"message":"a; \"b\"","reason":"Forbidden"},"uid":"7"})"},
  }));
  CHECK(response_of([&](const lifecycle::AdmissionRequest&) { return verdict; }) == want);
}

TEST_CASE("an object that cannot be decoded is denied, and a request that is no review is an error") {
  const lifecycle::Webhook webhook = [](const lifecycle::AdmissionRequest& review) {
    return lifecycle::AdmissionResponse{.patch = review.object["size"].string()};
  };
  CHECK_THAT(response_of(webhook), Contains(R"("allowed":false)") && Contains("size: must be a string"));
  for (const char* request : {"", "[]", "{}", R"({"request": {"uid": "7", "operation": "DANCE"}})"}) {
    CHECK_THROWS_AS(answer_review(webhook, request), DecodeError);
  }
}

}  // namespace
}  // namespace berth::controller::admission_review_test
