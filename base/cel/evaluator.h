#pragma once

#include <span>

#include "base/cel/limits.h"
#include "base/cel/program.h"
#include "base/cel/value.h"

namespace berth::cel {

// The result may be of kind Error, and means nothing if the budget ends up exhausted.
Value evaluate_tree(const Node& root, std::span<const Variable> variables, Budget& budget);

}  // namespace berth::cel
