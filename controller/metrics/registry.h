#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "controller/metrics/series_set.h"

namespace berth::controller::metrics {

// A standalone replica runs without an election.
enum class ReplicaRole : std::uint8_t { Standalone, Leader, Follower };

// As the label `replica_role` has it.
std::string_view to_string(ReplicaRole role);

// Everything that a scrape shows.
struct Collected {
  ReplicaRole role = ReplicaRole::Standalone;
  SeriesSet series_set;
};

// Where metrics are kept between scrapes. What happens is counted here; what is, collectors read at each scrape, so
// gauges cost nothing meanwhile and cannot drift. Safe on any thread, but for the last two methods.
class Registry {
 public:
  using Collector = std::function<void(SeriesSet&)>;

  Registry(ReplicaRole role, std::string_view version);

  void set_role(ReplicaRole role);
  void note_reload(bool accepted);
  void set_certificate_expiry(Time expiry);
  void note_review(const Name& route, bool allowed, Duration took);

  void add(const Metric& metric, const LabelValues& labels = {}, double amount = 1);
  void observe(const Metric& metric, const LabelValues& labels, Duration time);

  // These two methods belong to the I/O thread. What a collector reads must last until that thread has ended.
  void on_scrape(Collector collector) { collectors_.push_back(std::move(collector)); }
  Collected collect() const;

 private:
  static constexpr std::size_t max_series = 2000;

  mutable std::mutex mutex_;
  ReplicaRole role_;
  SeriesSet series_set_{max_series};
  std::vector<Collector> collectors_;
};

}  // namespace berth::controller::metrics
