#pragma once

#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "client/api_server.h"
#include "test/simulation/clock.h"
#include "test/simulation/server/objects.h"

namespace berth::simulation {

// Who writes. Each of Berth's processes has a name of its own, which starts with `berth`.
using Actor = std::string_view;

struct Change {
  const Object& object() const { return *(after ? after : before); }
  bool is_berths() const { return actor.starts_with("berth"); }
  template <typename T>
  bool is() const {
    return object().key.resource == T::resource;
  }
  // Null for another kind too.
  template <typename T>
  const T* was() const {
    return is<T>() ? static_cast<const T*>(before.get()) : nullptr;
  }
  template <typename T>
  const T* now() const {
    return is<T>() ? static_cast<const T*>(after.get()) : nullptr;
  }

  std::string actor;
  // Null for a new object.
  Ptr<Object> before;
  // Null for one that is gone.
  Ptr<Object> after;
};

struct Patch {
  std::string body;
  std::string_view type = client::content_type::merge_patch;
  // Through the status subresource.
  bool of_status = false;
  // For an apply.
  std::string manager;
};

// The API server's objects and the rules by which they change. It has no faults: those are the Connection's.
class Store {
 public:
  explicit Store(const Clock& clock) : clock_(clock) {}

  // The resource follows from the object's `kind`.
  client::Response create(Actor actor, std::string_view text, bool dry_run = false);
  // The Priority admission plugin, which runs before the webhooks.
  void resolve_priority(nlohmann::json& pod) const;
  int priority_of(const std::string& priority_class) const;
  client::Response patch(Actor actor, const Key& key, const Patch& patch);
  // A pod that may be running stays until it is deleted `at_once`, and any object until its finalizers are gone.
  client::Response remove(Actor actor, const Key& key, std::string_view uid, bool at_once = false);
  client::Response bind(Actor actor, const Key& key, std::string_view uid, std::string_view node);

  // Null if there is none.
  Ptr<Object> find(const Key& key) const;
  // The same, and null too if another object has taken the name.
  Ptr<Object> latest(const Object& object) const;
  template <typename T>
  Ptr<T> find(std::string ns, std::string name) const {
    return std::static_pointer_cast<const T>(find({std::string(T::resource), std::move(ns), std::move(name)}));
  }
  // In the order of their keys.
  template <typename T = Object>
  std::vector<Ptr<T>> all(std::string_view resource = T::resource) const {
    std::vector<Ptr<T>> found;
    if (const auto table = tables_.find(resource); table != tables_.end()) {
      for (const auto& [name, object] : table->second) found.push_back(std::static_pointer_cast<const T>(object));
    }
    return found;
  }
  std::vector<Ptr<Object>> everything() const;

  // The change at index N made resourceVersion N + 1.
  const std::vector<Change>& history() const { return history_; }
  // A listener must not write.
  void on_change(std::function<void(const Change&)> listener) { listeners_.push_back(std::move(listener)); }

 private:
  client::Response update(Actor actor, const Ptr<Object>& stored, const nlohmann::json& was, nlohmann::json wanted);
  client::Response commit(Actor actor, const Key& key, nlohmann::json& object);

  const Clock& clock_;
  // By resource, and then by namespace and name.
  std::map<std::string, std::map<std::string, Ptr<Object>>, std::less<>> tables_;
  // The last intent, by UID and manager.
  Strings intents_;
  std::vector<Change> history_;
  std::vector<std::function<void(const Change&)>> listeners_;
};

}  // namespace berth::simulation
