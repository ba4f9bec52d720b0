#pragma once

// The report of `berth usage`.

#include <array>
#include <cstdint>
#include <expected>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/cluster_reader.h"
#include "api/kueue/daily_usage.h"

namespace berth::inspect {

struct UsageQuery {
  enum class Column : std::uint8_t { Date, Queue, Namespace, Flavor };
  // In the order of the columns, as `--by` takes them.
  static constexpr std::array<std::string_view, 4> column_names{"day", "queue", "namespace", "flavor"};

  // Both days are included.
  Day first;
  Day last;
  std::vector<Column> by;
  // An empty one of these two leaves nothing out.
  std::vector<std::string> resources;
  Name ns;
};

struct UsageReport {
  struct Row {
    // A name for each column of the query.
    std::vector<std::string> names;
    Name resource;
    // In hours of one core, GiB or piece.
    double used = 0;
    double lost = 0;
  };

  Time now;
  UsageQuery query;
  // Day by day if there is such a column, and then by resource, with the largest use first.
  std::vector<Row> rows;
};

// The stored days from `first` on, in order.
std::expected<std::vector<api::DailyUsage>, api::ReadResult> read_usage(const api::ClusterReader& reader, Day first);

// `days` are in order. Each day's rates run on until its end, and those of the last until `now`.
UsageReport usage_of(std::span<const api::DailyUsage> days, const UsageQuery& query, Time now);

}  // namespace berth::inspect
