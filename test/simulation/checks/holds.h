#pragma once

#include <string_view>

#include "test/simulation/server/store.h"

namespace berth::simulation {

// Whether the message says that quota or room is kept for another.
bool tells_of_a_hold(std::string_view message);

// At rest, whatever fits has started, unless a hold keeps it waiting. It is then told the hold's owner, which is still
// there, and could start once all that ends has ended. `holds_lapse` means that the rest has outlasted
// `scheduler.holdTimeout`, so no hold is an excuse. Throws Violation.
void check_holds(const Store& store, bool holds_lapse);

}  // namespace berth::simulation
