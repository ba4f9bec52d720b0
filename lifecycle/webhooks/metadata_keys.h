#pragma once

// Checking the labels and annotations with which a user queues an object of any kind.

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "api/keys.h"
#include "base/json.h"

namespace berth::lifecycle {

// One of an object's labels or annotations.
struct MetadataKey {
  Json in(Json object) const { return object["metadata"][map][key.str()]; }

  std::string_view map;
  const Name& key;
};

namespace metadata_key {
inline const MetadataKey queue_name{"labels", api::label::queue_name};
inline const MetadataKey priority_class{"labels", api::label::priority_class};
inline const MetadataKey time_limit{"labels", api::label::max_exec_time};
inline const MetadataKey prebuilt_label{"labels", api::label::prebuilt_workload};
inline const MetadataKey prebuilt_annotation{"annotations", api::label::prebuilt_workload};
inline const MetadataKey claim{"annotations", api::annotation::claim};
inline const MetadataKey elastic{"annotations", api::annotation::elastic_job};
inline const MetadataKey opportunistic{"annotations", api::annotation::opportunistic};
inline const MetadataKey movable{"annotations", api::annotation::movable};
}  // namespace metadata_key

class MetadataCheck {
 public:
  // `old` is absent for a new object.
  MetadataCheck(Json object, Json old) : object_(object), old_(old) {}

  bool changed(const MetadataKey& key) const { return key.in(object_).text() != key.in(old_).text(); }
  void refuse(const MetadataKey& key, std::string_view problem);
  // These three methods judge an update. `when` ends the message, and is empty or starts with a space.
  void refuse_changes(std::initializer_list<MetadataKey> keys, std::string_view when = {});
  void refuse_removal(const MetadataKey& key, std::string_view when = {});
  void refuse_addition(const MetadataKey& key, std::string_view when);
  // A value that the object already had is let through, so that nothing stands in the way of another edit.
  // `expected` completes "must be".
  void require(const MetadataKey& key, const std::function<bool(std::string_view)>& is_valid,
               std::string_view expected);
  // Checks the values of all the keys in namespace `metadata_key`.
  void check_syntax();

  // For a kind that cannot be elastic.
  void refuse_elasticity();

  std::vector<std::string> problems;

 private:
  Json object_;
  Json old_;
};

}  // namespace berth::lifecycle
