#pragma once

#include <string>
#include <string_view>

#include "base/page.h"
#include "inspect/cluster_check.h"
#include "inspect/explanation.h"
#include "inspect/overview.h"

namespace berth::inspect {

// Lists at most `limit` waiters of each ClusterQueue, or all for zero.
std::string as_text(const Overview& overview, std::size_t limit, Terminal terminal);
std::string as_text(const Explanations& explanations, Terminal terminal);
std::string as_text(const ClusterCheck& check, Terminal terminal);

std::string as_json(const Overview& overview);
std::string as_json(const Explanations& explanations);
std::string as_json(const ClusterCheck& check);

// For every page.
void add_caveats(const Caveats& caveats, Page& page);

}  // namespace berth::inspect
