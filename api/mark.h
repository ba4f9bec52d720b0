#pragma once

#include "base/name.h"

namespace berth::api::annotation {

// On one object of a large kind for a moment, as a replica begins to lead.
inline const Name mark = "berth.dev/mark";

}  // namespace berth::api::annotation
