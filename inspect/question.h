#pragma once

// The objects that `explain` is asked about. The user's own rights read them, so the daemon can answer without reading
// anything on the user's behalf.

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "inspect/kinds.h"
#include "simulator/input/manifest.h"

namespace berth::inspect {

struct Question {
  struct StoredObject {
    api::ApiResource resource;
    std::string json;
    // The object's controller, that controller's controller, and so on, as far as the user may read them.
    std::vector<api::OwnerReference> owners;
  };

  // The object of that name in `ns` or, if that is empty, those in every namespace. Throws if there is none.
  static Question about(const Target& target, const Name& ns, const config::Configuration& config,
                        const api::ClusterReader& reader);
  // For work that is not submitted yet. It would go to `ns`, unless it names another namespace.
  static Question about(std::vector<simulator::Manifest> drafts, const Name& ns, const api::ClusterReader& reader);
  // Throws DecodeError.
  static Question decode(Json json);

  std::string encode() const;
  // The namespace of all that it is about. Empty if there are several.
  Name only_namespace() const;
  // Unset if the user may not read it.
  std::optional<std::string> runtime(const api::ObjectKey& key) const;

  // Either `objects` or `drafts` is empty.
  std::vector<StoredObject> objects;
  std::vector<simulator::Manifest> drafts;
  Name ns;
  // The runtimes that its TrainJobs name.
  std::map<api::ObjectKey, std::string> runtimes{};
};

}  // namespace berth::inspect
