#include "controller/runtime/review.h"

#include <nlohmann/json.hpp>

#include "base/lenient_json.h"
#include "client/api_server.h"
#include "client/tls.h"

namespace berth::controller {
namespace {

Review::Operation decode_operation(Json json) {
  if (json.text() == "CREATE") return Review::Operation::Create;
  if (json.text() == "UPDATE") return Review::Operation::Update;
  if (json.text() == "DELETE") return Review::Operation::Delete;
  json.reject("must be CREATE, UPDATE or DELETE");
}

Review decode_review(Json request) {
  return {.operation = decode_operation(request["operation"]),
          .kind = request["kind"]["kind"].text(),
          .subresource = request["subResource"].text(),
          .user = request["userInfo"]["username"].text(),
          .key = {request["namespace"].name(), request["name"].name()},
          .object = request["object"],
          .old_object = request["oldObject"]};
}

Verdict judge(const Webhook& webhook, const Review& review) {
  try {
    return webhook(review);
  } catch (const DecodeError& error) {
    return {.problems = {error.what()}};
  } catch (const nlohmann::json::exception& error) {
    // A webhook edited what it had no need to read first.
    return {.problems = {std::string("the object is missing or malformed: ") + error.what()}};
  }
}

nlohmann::json encode_verdict(const Verdict& verdict) {
  nlohmann::json response = {{"allowed", verdict.problems.empty()}};
  if (!verdict.warnings.empty()) response["warnings"] = verdict.warnings;
  if (!verdict.problems.empty()) {
    std::string message;
    for (const std::string& problem : verdict.problems) message += (message.empty() ? "" : "; ") + problem;
    response["status"] = {{"code", client::status::forbidden}, {"reason", "Forbidden"}, {"message", message}};
  } else if (!verdict.patch.empty()) {
    response["patchType"] = "JSONPatch";
    response["patch"] = client::encode_base64(verdict.patch);
  }
  return response;
}

}  // namespace

std::string answer_review(const Webhook& webhook, std::string_view request) {
  JsonParser parser;
  const Json asked = parse_leniently(parser, request)["request"];
  if (asked["uid"].text().empty()) asked["uid"].reject("is missing");
  nlohmann::json answer = {{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}};
  answer["response"] = encode_verdict(judge(webhook, decode_review(asked)));
  answer["response"]["uid"] = asked["uid"].text();
  return answer.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace berth::controller
