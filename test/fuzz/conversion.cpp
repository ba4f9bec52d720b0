// Input: a ConversionReview.

#include "base/json.h"
#include "base/lenient_json.h"
#include "controller/conversion/review.h"
#include "test/fuzz/target.h"

namespace berth::fuzz {

void check(std::string_view input) {
  const auto text = unless_refused<DecodeError>([&] { return controller::answer_conversion(input); });
  if (!text) return;
  JsonParser of_answer;
  const Json response = parse_leniently(of_answer, *text)["response"];
  require(!response["uid"].text().empty(), "an answer names its request", *text);
  if (response["result"]["status"].text() != "Success") {
    return require(!response["result"]["message"].text().empty(), "a failure says why", *text);
  }
  std::string_view version;
  for (const Json object : response["convertedObjects"].items()) {
    if (version.empty()) version = object["apiVersion"].text();
    require(!version.empty() && object["apiVersion"].text() == version, "all objects are of one version", *text);
  }
}

}  // namespace berth::fuzz
