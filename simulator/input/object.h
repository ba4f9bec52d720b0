#pragma once

// What the API server and Berth's webhooks make of a manifest.

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "lifecycle/webhooks/admission.h"
#include "simulator/input/manifest.h"

namespace berth::simulator {

// A manifest that has a namespace if its kind has one, a name if it asked for one, and a UID.
struct Object {
  // Runs `read`, and turns its DecodeError into an InputError that says where.
  template <typename Read>
  auto reading(Read read) const {
    try {
      return read();
    } catch (const DecodeError& error) {
      manifest.reject(error.what());
    }
  }

  Manifest manifest;
  api::ObjectKey key;
  Name uid;
  std::optional<api::OwnerReference> controller;
  // The object comes from a cluster, and has passed its webhooks.
  bool is_stored = false;
};

// An order that does not depend on that of the manifests: by name, with numbers in names as numbers.
bool comes_before(const Object& left, const Object& right);

// The manifests on top of `objects`, all in that order. Of two with the same name the later wins, as under
// `kubectl apply`. Throws InputError.
std::vector<Object> identify(std::vector<Manifest> manifests, const Name& default_namespace, Notes& notes,
                             std::vector<Object> objects = {});

// Whether it is a pod that has ended or is being deleted. Throws InputError.
bool is_spent_pod(const Object& object, JsonParser& parser);

// The object in JSON, with its defaults. One of Kueue's kinds is also validated.
// Throws InputError.
std::string as_stored(const Object& object, Notes& notes);

// Changes the object's JSON. A mistake in it is afterwards located at the object's first line.
void rewrite(Object& object, const std::function<void(nlohmann::json&)>& change);
// The object under another name, with a UID of its own.
Object renamed(Object object, const Name& name);

// A pod of the Deployment whose JSON this is.
std::string replica_of(const std::string& deployment, const Name& name);
// The pod before it was bound.
std::string without_node(const std::string& pod);

// Shows the JSON `text` to a webhook as a new object, and applies its patch. Throws InputError if it is refused.
void pass_webhook(const lifecycle::Webhook& webhook, std::string& text, const Object& source, Notes& notes);

// Less than, with each run of digits as a number: `job-2` comes before `job-10`.
bool in_natural_order(std::string_view left, std::string_view right);

// The value of one of the annotations that give a time in the simulation. Throws DecodeError.
std::optional<Duration> duration_in(Json object, std::string_view key);

}  // namespace berth::simulator
