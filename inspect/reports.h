#pragma once

// A request for a report, in the form in which the command line passes it to the daemon. Either can then make the
// report, with the same code.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "api/meta.h"
#include "base/page.h"
#include "inspect/explanation.h"
#include "inspect/overview.h"
#include "inspect/usage.h"

namespace berth::inspect {

// The daemon's own API. In a namespace, both kinds show the names of that namespace only, unless the user may get the
// reports of the whole cluster too.
namespace served {
inline constexpr std::string_view version = "visibility.berth.dev/v1";
inline constexpr api::Kind reports{version, "Report", "reports"};
// A Question is posted here. Nothing is stored.
inline constexpr api::Kind explanations{version, "Explanation", "explanations"};

// The names of the reports.
inline constexpr std::string_view queues = "queues";
inline constexpr std::string_view board = "board";
inline constexpr std::string_view usage = "usage";
}  // namespace served

// Every `decode` throws BadQuestion, and every `ns` comes from the request's path.

struct Format {
  static Format decode(const api::Query& query);
  api::Query encode() const;

  // `table`, `json` or, for usage, `csv`.
  std::string output = "table";
  Terminal terminal;
};

struct QueuesQuery {
  static QueuesQuery decode(const api::Query& query, const Name& ns);
  api::Query encode() const;

  OverviewFilter filter;
  std::size_t limit = 20;
};

// The last 30 days by queue, unless the query says otherwise.
UsageQuery decode_usage_query(const api::Query& query, const Name& ns, Time now);

std::string report_queues(Survey& survey, const QueuesQuery& query, const Viewer& viewer, const Format& format);
std::string render(const Explanations& explanations, const Format& format);
std::string render(const UsageReport& report, const Format& format);

}  // namespace berth::inspect
