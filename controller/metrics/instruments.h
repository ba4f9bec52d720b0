#pragma once

#include <cstdint>
#include <functional>
#include <mutex>
#include <string_view>
#include <vector>

#include "base/time.h"
#include "controller/metrics/sheet.h"

namespace berth::controller::metrics {

// A standalone replica runs without an election.
enum class Role : std::uint8_t { Standalone, Leader, Follower };

// As the label `replica_role` has it.
std::string_view to_string(Role role);

// Everything that a scrape shows.
struct Snapshot {
  Role role = Role::Standalone;
  Sheet sheet;
};

// Where metrics are kept between scrapes. What happens is counted here; what is, collectors read at each scrape, so
// gauges cost nothing meanwhile and cannot drift. Safe on any thread, but for the last two methods.
class Instruments {
 public:
  using Collector = std::function<void(Sheet&)>;

  Instruments(Role role, std::string_view version);

  void set_role(Role role);
  void note_reload(bool accepted);
  void set_certificate_expiry(Time expiry);
  void note_review(const Name& route, bool allowed, Duration took);

  void add(const Metric& metric, const Labels& labels = {}, double amount = 1);
  void observe(const Metric& metric, const Labels& labels, Duration time);

  // These belong to the I/O thread. What a collector reads must last until that thread has ended.
  void on_scrape(Collector collector) { collectors_.push_back(std::move(collector)); }
  Snapshot collect() const;

 private:
  static constexpr std::size_t max_series = 2000;

  mutable std::mutex mutex_;
  Role role_;
  Sheet sheet_{max_series};
  std::vector<Collector> collectors_;
};

}  // namespace berth::controller::metrics
