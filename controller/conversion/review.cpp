#include "controller/conversion/review.h"

#include <fmt/core.h>

#include <algorithm>
#include <initializer_list>
#include <nlohmann/json.hpp>

#include "base/lenient_json.h"
#include "controller/conversion/convert.h"
#include "controller/writes/calls.h"
#include "controller/writes/quote.h"

namespace berth::controller {
namespace {

using nlohmann::json;

bool is_served(std::string_view version) { return version == kueue_v1beta1 || version == kueue_v1beta2; }

void append_item(std::string& list, std::string_view item) { list.append(list.empty() ? "" : ",").append(item); }

// The object's members as text, without braces and without `left_out`.
std::string members_of(Json object, std::initializer_list<std::string_view> left_out) {
  std::string members;
  for (const Json member : object.members()) {
    if (!member || std::ranges::count(left_out, member.key()) > 0) continue;
    append_item(members, quote(member.key()));
    members.append(":").append(member.dump());
  }
  return members;
}

// The API server ignores the managedFields of a converted object, which are a third of its text.
std::string restated(Json object, std::string_view version) {
  std::string members = members_of(object, {"apiVersion", "metadata"});
  append_item(members, fmt::format(R"("apiVersion":"{}")", version));
  if (const Json metadata = object["metadata"])
    append_item(members, fmt::format(R"("metadata":{{{}}})", members_of(metadata, {"managedFields"})));
  return fmt::format("{{{}}}", members);
}

std::string converted(Json object, std::string_view wanted) {
  const std::string_view version = object["apiVersion"].text();
  if (!is_served(version)) object["apiVersion"].reject("is none that Berth converts from");
  if (is_spelt_alike(object)) return restated(object, wanted);
  json whole = json::parse(restated(object, version));
  return to_body(wanted == kueue_v1beta2 ? to_v1beta2(std::move(whole)) : to_v1beta1(std::move(whole)));
}

std::string failure(std::string_view message) {
  return fmt::format(R"("result":{{"status":"Failure","message":{}}})", quote(message));
}

// The members of the response, but for its UID.
std::string respond(Json request) {
  const std::string_view wanted = request["desiredAPIVersion"].text();
  if (!is_served(wanted)) return failure("desiredAPIVersion: is none that Berth converts to");
  std::string objects;
  for (const Json object : request["objects"].items()) {
    try {
      append_item(objects, converted(object, wanted));
    } catch (const DecodeError& error) {
      return failure(fmt::format("{} {}: {}", object["kind"].text(), object["metadata"]["name"].text(), error.what()));
    }
  }
  return fmt::format(R"("result":{{"status":"Success"}},"convertedObjects":[{}])", objects);
}

}  // namespace

std::string answer_conversion(std::string_view body) {
  JsonParser parser;
  const Json review = parse_leniently(parser, body);
  if (review["kind"].text() != "ConversionReview") review["kind"].reject("must be ConversionReview");
  const Json request = review["request"];
  if (request["uid"].text().empty()) request["uid"].reject("is missing");
  return fmt::format(
      R"({{"apiVersion":"apiextensions.k8s.io/v1","kind":"ConversionReview","response":{{"uid":{},{}}}}})",
      request["uid"].dump(), respond(request));
}

}  // namespace berth::controller
