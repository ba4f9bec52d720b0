#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/json.h"
#include "lifecycle/webhooks/admission.h"

namespace berth::lifecycle::validation {

// A value in the object that is being validated, with its path and the response to report to. No method throws: a value
// of the wrong type is reported, and reads as empty.
class Field {
 public:
  Field(Json root, AdmissionResponse& response) : Field(root, "", response) {}

  explicit operator bool() const { return static_cast<bool>(json_); }
  Json json() const { return json_; }
  std::string_view key() const { return json_.key(); }

  Field operator[](std::string_view key) const;
  std::vector<Field> items() const;
  // The entries of a map, with paths such as `labels[team]`.
  std::vector<Field> members() const;
  std::string_view text() const;
  std::int64_t integer() const;
  Quantity quantity() const;

  void refuse(std::string_view problem) const;
  // Quotes the value too, so that changing one bad value for another makes a new problem.
  void refuse_value(std::string_view problem) const;
  void warn(std::string_view warning) const;
  // The number of problems in the whole object.
  std::size_t problems_so_far() const { return response_->problems.size(); }

 private:
  Field(Json json, std::string path, AdmissionResponse& response);

  template <typename Read>
  auto read_or_refuse(Read read, std::string_view expected) const;

  Json json_;
  std::string path_;
  AdmissionResponse* response_;
};

// The item of `list` whose `key` holds `value`. Absent if there is none.
Json find_item(Json list, std::string_view key, std::string_view value);

// Whether the two values are equal but for what a typed client's round trip changes: fields that are empty or left out,
// and the spelling of quantities.
bool same_meaning(Json left, Json right);

}  // namespace berth::lifecycle::validation
