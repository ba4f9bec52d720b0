#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "api/meta.h"

namespace berth::controller {

struct Event {
  enum class Type : std::uint8_t { Normal, Warning };

  api::ObjectRef regarding;
  Type type = Type::Normal;
  std::string reason;
  // What Berth was doing, such as `Binding`. The reason, when empty.
  std::string action;
  std::string note;

  bool operator==(const Event&) const = default;
};

// Where events go. Recording never blocks and never fails; it belongs to the I/O thread.
class EventSink {
 public:
  virtual ~EventSink() = default;
  virtual void record(Event event) = 0;
};

// What each object was last told of a lasting state. Events expire after an hour, so it is told again before then.
class EventRenewal {
 public:
  static constexpr std::chrono::minutes interval{30};

  // Whether to record an event now: the cause is new, or was last told an interval ago. If so, it counts as told.
  bool is_due(const api::ObjectKey& key, const Name& message, Time now) {
    const auto found = told_.find(key);
    if (found != told_.end() && now < found->second.at + interval && found->second.message == message) {
      return false;
    }
    note(key, message, now);
    return true;
  }

  void note(const api::ObjectKey& key, const Name& message, Time at) { told_[key] = {message, at}; }
  void forget(const api::ObjectKey& key) { told_.erase(key); }

  std::optional<Time> last_told(const api::ObjectKey& key) const {
    const auto found = told_.find(key);
    return found == told_.end() ? std::nullopt : std::optional(found->second.at);
  }
  // For an object that has been told.
  Duration next_in(const api::ObjectKey& key, Time now) const { return told_.at(key).at + interval - now; }

 private:
  struct Told {
    Name message;
    Time at;
  };

  std::unordered_map<api::ObjectKey, Told> told_;
};

}  // namespace berth::controller
