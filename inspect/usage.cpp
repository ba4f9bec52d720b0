#include "inspect/usage.h"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>
#include <utility>

#include "inspect/standing.h"

namespace berth::inspect {
namespace {

constexpr double seconds_an_hour = 3600;
constexpr double bytes_a_gib = 1U << 30U;

class UsageSum {
 public:
  explicit UsageSum(const UsageQuery& query) : query_(query) {}

  void add(const api::DailyUsage& stored, Time rates_end) {
    for (const auto& [key, tally] : stored.tallies) {
      if ((!query_.ns.empty() && key.ns != query_.ns) || !is_chosen_resource(key.resource, query_.resources)) continue;
      add(stored.day, key, tally.used, tally.lost);
      for (Time from = stored.until; tally.rate > 0 && from < rates_end;) {
        const Time to = std::min<Time>(rates_end, day_of(from) + std::chrono::days{1});
        add(day_of(from), key, api::in_units(key.resource, tally.rate) * in_seconds(to - from), 0);
        from = to;
      }
    }
  }

  std::vector<UsageReport::Row> rows() && {
    const auto date = std::ranges::find(query_.by, UsageQuery::Column::Date);
    const auto day_in = [&](const UsageReport::Row& row) {
      return date == query_.by.end() ? std::string_view() : std::string_view(row.names[date - query_.by.begin()]);
    };
    std::vector<UsageReport::Row> rows;
    for (auto& [key, row] : sums_) rows.push_back(std::move(row));
    std::ranges::sort(rows, {}, [&](const UsageReport::Row& row) {
      return std::make_tuple(day_in(row), !api::is_extended_resource(row.resource), row.resource.str(), -row.used,
                             std::cref(row.names));
    });
    return rows;
  }

 private:
  void add(Day day, const api::UsageKey& key, double used, double lost) {
    if (day < query_.first || day > query_.last) return;
    std::vector<std::string> names;
    for (const UsageQuery::Column column : query_.by) names.push_back(name_in(column, day, key));
    UsageReport::Row& row = sums_.try_emplace({names, key.resource}, names, key.resource).first->second;
    const double unit = seconds_an_hour * (api::is_counted_in_bytes(key.resource) ? bytes_a_gib : 1);
    row.used += used / unit;
    row.lost += lost / unit;
  }

  static std::string name_in(UsageQuery::Column column, Day day, const api::UsageKey& key) {
    switch (column) {
      case UsageQuery::Column::Date: return format_day(day);
      case UsageQuery::Column::Queue: return key.cluster_queue.string();
      case UsageQuery::Column::Namespace: return key.ns.string();
      case UsageQuery::Column::Flavor: return key.flavor.string();
    }
    std::unreachable();
  }

  const UsageQuery& query_;
  std::map<std::pair<std::vector<std::string>, Name>, UsageReport::Row> sums_;
};

}  // namespace

std::expected<std::vector<api::DailyUsage>, api::ReadResult> read_usage(const api::ClusterReader& reader, Day first) {
  std::vector<api::DailyUsage> days;
  api::Listing listing{.kind = api::DailyUsage::kind,
                       .take = [&](Json object) { days.push_back(api::DailyUsage::decode(object)); },
                       .label_selector = api::DailyUsage::days_from(first)};
  reader.list({&listing, 1});
  if (listing.result.status != api::ReadResult::Status::Ok) return std::unexpected(listing.result);
  std::ranges::sort(days, {}, &api::DailyUsage::day);
  return days;
}

UsageReport usage_of(std::span<const api::DailyUsage> days, const UsageQuery& query, Time now) {
  UsageSum sum(query);
  for (std::size_t i = 0; i < days.size(); ++i) {
    const bool is_last = i + 1 == days.size();
    sum.add(days[i], is_last ? now : std::min<Time>(now, days[i].day + std::chrono::days{1}));
  }
  return {now, query, std::move(sum).rows()};
}

}  // namespace berth::inspect
