#pragma once

// Checking the labels and annotations with which a user queues an object of any kind.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "api/keys.h"
#include "base/json.h"

namespace berth::controller {

// One of an object's labels or annotations.
struct Mark {
  Json in(Json object) const { return object["metadata"][map][key.str()]; }

  std::string_view map;
  const Name& key;
};

namespace mark {
inline const Mark queue_name{"labels", api::label::queue_name};
inline const Mark priority_class{"labels", api::label::priority_class};
inline const Mark time_limit{"labels", api::label::max_exec_time};
inline const Mark prebuilt_label{"labels", api::label::prebuilt_workload};
inline const Mark prebuilt_annotation{"annotations", api::label::prebuilt_workload};
inline const Mark claim{"annotations", api::annotation::claim};
}  // namespace mark

class MarkCheck {
 public:
  // `old` is absent for a new object.
  MarkCheck(Json object, Json old) : object_(object), old_(old) {}

  bool changed(const Mark& mark) const { return mark.in(object_).text() != mark.in(old_).text(); }
  void refuse(const Mark& mark, std::string_view problem);
  // A value that the object already had is let through, so that nothing stands in the way of another edit.
  // `expected` completes "must be".
  void require(const Mark& mark, const std::function<bool(std::string_view)>& is_valid, std::string_view expected);
  // Of those in `mark`.
  void check_syntax();

  std::vector<std::string> problems;

 private:
  Json object_;
  Json old_;
};

}  // namespace berth::controller
