// Input: a ConversionReview.

#include "api/json.h"
#include "controller/conversion/review.h"
#include "informers/lenient_json.h"
#include "test/fuzz/target.h"

namespace berth::fuzz {

void check(std::string_view input) {
  const auto text = unless_refused<api::DecodeError>([&] { return controller::answer_conversion(input); });
  if (!text) return;
  api::JsonParser of_answer;
  const api::Json response = informers::parse_leniently(of_answer, *text)["response"];
  require(!response["uid"].text().empty(), "an answer names its request", *text);
  if (response["result"]["status"].text() != "Success") {
    return require(!response["result"]["message"].text().empty(), "a failure says why", *text);
  }
  std::string_view version;
  for (const api::Json object : response["convertedObjects"].items()) {
    if (version.empty()) version = object["apiVersion"].text();
    require(!version.empty() && object["apiVersion"].text() == version, "all objects are of one version", *text);
  }
}

}  // namespace berth::fuzz
