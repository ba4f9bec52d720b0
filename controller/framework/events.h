#pragma once

#include <cstdint>
#include <string>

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

}  // namespace berth::controller
