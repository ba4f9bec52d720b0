#include "controller/server/admission_review.h"

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "client/api_server.h"
#include "client/tls.h"

namespace berth::controller {
namespace {

lifecycle::AdmissionRequest::Operation decode_operation(Json json) {
  if (json.text() == "CREATE") return lifecycle::AdmissionRequest::Operation::Create;
  if (json.text() == "UPDATE") return lifecycle::AdmissionRequest::Operation::Update;
  if (json.text() == "DELETE") return lifecycle::AdmissionRequest::Operation::Delete;
  json.reject("must be CREATE, UPDATE or DELETE");
}

lifecycle::AdmissionRequest decode_request(Json request) {
  return {.operation = decode_operation(request["operation"]),
          .kind = request["kind"]["kind"].text(),
          .subresource = request["subResource"].text(),
          .user = request["userInfo"]["username"].text(),
          .key = {request["namespace"].name(), request["name"].name()},
          .object = request["object"],
          .old_object = request["oldObject"]};
}

lifecycle::AdmissionResponse call_webhook(const lifecycle::Webhook& webhook,
                                          const lifecycle::AdmissionRequest& review) {
  try {
    return webhook(review);
  } catch (const DecodeError& error) {
    return {.problems = {error.what()}};
  } catch (const nlohmann::json::exception& error) {
    // A webhook edited what it had no need to read first.
    return {.problems = {std::string("the object is missing or malformed: ") + error.what()}};
  }
}

nlohmann::json encode_response(const lifecycle::AdmissionResponse& decided) {
  nlohmann::json response = {{"allowed", decided.problems.empty()}};
  if (!decided.warnings.empty()) response["warnings"] = decided.warnings;
  if (!decided.problems.empty()) {
    std::string message;
    for (const std::string& problem : decided.problems) message += (message.empty() ? "" : "; ") + problem;
    response["status"] = {{"code", client::status::forbidden}, {"reason", "Forbidden"}, {"message", message}};
  } else if (!decided.patch.empty()) {
    response["patchType"] = "JSONPatch";
    response["patch"] = client::encode_base64(decided.patch);
  }
  return response;
}

}  // namespace

std::string answer_review(const lifecycle::Webhook& webhook, std::string_view request) {
  JsonParser parser;
  const Json asked = parse_leniently(parser, request)["request"];
  if (asked["uid"].text().empty()) asked["uid"].reject("is missing");
  nlohmann::json answer = {{"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}};
  answer["response"] = encode_response(call_webhook(webhook, decode_request(asked)));
  answer["response"]["uid"] = asked["uid"].text();
  return answer.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace berth::controller
