#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string_view>

namespace berth::simulator {

// Whether a CRD's validation rule is false of `self`. It knows as much of CEL as Berth's CRDs use for new objects:
// fields, indexes, `has`, `size`, `all`, `exists`, `exists_one`, `-`, `==`, `!=`, `<=`, `>`, `!`, `&&` and `||`.
// Any other syntax throws std::logic_error, whatever `self` is.
bool breaks_rule(const nlohmann::json& self, std::string_view rule);

}  // namespace berth::simulator
