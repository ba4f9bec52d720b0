#pragma once

#include <string>
#include <string_view>

#include "base/page.h"
#include "inspect/board.h"
#include "inspect/cluster_check.h"
#include "inspect/explanation.h"
#include "inspect/overview.h"
#include "inspect/usage.h"

namespace berth::inspect {

// Lists at most `limit` running and `limit` waiting jobs of each ClusterQueue, or all for zero.
std::string as_text(const Overview& overview, std::size_t limit, Terminal terminal);
std::string as_text(const Explanations& explanations, Terminal terminal);
std::string as_text(const ClusterCheck& check, Terminal terminal);
std::string as_text(const UsageReport& report, Terminal terminal);

std::string as_csv(const UsageReport& report);

std::string as_json(const UsageReport& report);
std::string as_json(const Board& board);
std::string as_json(const Overview& overview);
std::string as_json(const Explanations& explanations);
std::string as_json(const ClusterCheck& check);

// Empty for a resource that is counted in cores or pieces.
std::string_view unit_of_usage(const Name& resource);

// For every page.
void add_caveats(const Caveats& caveats, Page& page);

}  // namespace berth::inspect
