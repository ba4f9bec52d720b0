#pragma once

#include <expected>
#include <optional>
#include <string>
#include <vector>

#include "config/load.h"

namespace berth::config {

// What a changed file asks of a running Berth.
struct Reload {
  // Its `scheduler` block, under the name that is in use.
  Scheduler scheduler;
  // The keys that differ from those at the start, and cannot change without a restart. Sorted.
  std::vector<std::string> awaiting_restart;
  std::vector<std::string> warnings;
};

// Follows the Configuration file by its contents, so that a rename, a swapped link and an edit in place are all alike.
class FileFollower {
 public:
  // `running` is what `path` held at the start.
  FileFollower(std::string path, Loaded running);

  // Empty unless the file has changed, and is as the previous poll found it: a file half written is never judged.
  // A change is reported once. The error is as that of `load_file`.
  std::optional<std::expected<Reload, std::string>> poll();

 private:
  using Contents = std::expected<std::string, std::string>;

  Reload compare(Loaded next) const;

  std::string path_;
  Loaded running_;
  Contents judged_;
  Contents last_seen_;
};

}  // namespace berth::config
