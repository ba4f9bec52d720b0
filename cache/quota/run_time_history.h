#pragma once

#include <optional>
#include <unordered_map>

#include "api/kueue/run_times.h"
#include "cache/quota/workload_info.h"

namespace berth::cache {

api::Likeness likeness_of(const api::Workload& workload);

// When the Workload's run ended by itself or at its time limit, and how long it was. An evicted run teaches nothing.
struct EndedRun {
  static std::optional<EndedRun> of(const api::Workload& workload);

  Time end;
  Duration length{};
};

// How long each LocalQueue's Workloads have run, and so how long the next are expected to. An expectation orders work
// and informs people. No promise rests on it.
class RunTimeHistory {
 public:
  // Does nothing if the queue is open already. The other methods ignore a queue that is not open.
  void open(const api::ObjectKey& local_queue, std::string_view stored);
  void close(const api::ObjectKey& local_queue) { queues_.erase(local_queue); }

  // `is_news` is false for a run that was found ended, which the stored history may include. Returns whether it
  // counted.
  bool learn(const WorkloadInfo& entry, const EndedRun& run, bool is_news);

  // Going by the Workloads of a like name, and at most `limit`. Empty if none has ended.
  std::optional<Duration> learnt(const WorkloadInfo& entry, std::optional<Duration> limit) const;
  // Failing that, the limit, or else the mean of the whole LocalQueue. Empty if nothing at all is known.
  std::optional<Duration> expected(const WorkloadInfo& entry, std::optional<Duration> limit) const;

  // Null for a queue that is not open.
  const api::RunTimes* of(const api::ObjectKey& local_queue) const;

 private:
  struct Queue {
    api::RunTimes times;
    Time stored_until;
  };

  std::unordered_map<api::ObjectKey, Queue> queues_;
};

}  // namespace berth::cache
