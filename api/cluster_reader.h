#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/meta.h"

namespace berth::api {

// A namespaced kind, as the API server's discovery describes it.
struct ApiResource {
  Kind kind() const { return {api_version, name, plural}; }

  std::string api_version;
  std::string name;
  std::string plural;
  std::vector<std::string> short_names;
};

struct ReadResult {
  enum class Status : std::uint8_t { Ok, NotFound, Forbidden, Failed };

  Status status = Status::Failed;
  // For people. Empty if the status is Ok.
  std::string error;
};

// All the objects of one kind.
struct Listing {
  Kind kind;
  // Empty for all namespaces.
  Name ns;
  std::string field_selector;
  std::function<void(Json)> take;
  std::string label_selector{};
  // Set by ClusterReader::list, and never Failed.
  ReadResult result{};
};

// Read-only, blocking access to a cluster's objects. Each method throws std::runtime_error if the cluster is out of
// reach.
class ClusterReader {
 public:
  virtual ~ClusterReader() = default;

  // Calls `take` only if the object is found.
  virtual ReadResult get(const Kind& kind, const ObjectKey& key, const std::function<void(Json)>& take) const = 0;
  // Throws in place of a result of Failed.
  virtual void list(std::span<Listing> listings) const = 0;
  // Kubernetes' minor version. Empty if the API server does not tell.
  virtual std::optional<int> minor_version() const = 0;
  // The kinds of the core group and of the `wanted` API versions, in kubectl's order of preference.
  virtual std::vector<ApiResource> discover(const std::function<bool(std::string_view api_version)>& wanted) const = 0;
};

}  // namespace berth::api
