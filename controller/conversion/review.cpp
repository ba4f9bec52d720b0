#include "controller/conversion/review.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "controller/conversion/convert.h"
#include "controller/writes/calls.h"
#include "informers/lenient_json.h"

namespace berth::controller {
namespace {

using nlohmann::json;

bool is_served(std::string_view version) { return version == kueue_v1beta1 || version == kueue_v1beta2; }

json converted(api::Json object, std::string_view wanted) {
  if (!is_served(object["apiVersion"].text())) object["apiVersion"].reject("is none that Berth converts from");
  json whole = json::parse(object.dump());
  return wanted == kueue_v1beta2 ? to_v1beta2(std::move(whole)) : to_v1beta1(std::move(whole));
}

json failure(std::string message) { return {{"result", {{"status", "Failure"}, {"message", std::move(message)}}}}; }

json respond(api::Json request) {
  const std::string_view wanted = request["desiredAPIVersion"].text();
  if (!is_served(wanted)) return failure("desiredAPIVersion: is none that Berth converts to");
  json objects = json::array();
  for (const api::Json object : request["objects"].items()) {
    try {
      objects.push_back(converted(object, wanted));
    } catch (const api::DecodeError& error) {
      return failure(fmt::format("{} {}: {}", object["kind"].text(), object["metadata"]["name"].text(), error.what()));
    }
  }
  return {{"result", {{"status", "Success"}}}, {"convertedObjects", std::move(objects)}};
}

}  // namespace

std::string answer_conversion(std::string_view body) {
  api::JsonParser parser;
  const api::Json review = informers::parse_leniently(parser, body);
  if (review["kind"].text() != "ConversionReview") review["kind"].reject("must be ConversionReview");
  const api::Json request = review["request"];
  if (request["uid"].text().empty()) request["uid"].reject("is missing");
  json answer{{"apiVersion", "apiextensions.k8s.io/v1"}, {"kind", "ConversionReview"}};
  answer["response"] = respond(request);
  answer["response"]["uid"] = request["uid"].text();
  return to_body(answer);
}

}  // namespace berth::controller
