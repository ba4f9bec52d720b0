#pragma once

#include <expected>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/load.h"

namespace berth::config {

// The effect of a changed file on a running Berth.
struct Reload {
  // Its `scheduler` block, under the name that is in use.
  SchedulerOptions scheduler;
  // The keys that differ from those at the start, and cannot change without a restart. Sorted.
  std::vector<std::string> awaiting_restart;
  std::vector<std::string> warnings;
  // The file's text.
  std::string text;
};

// The texts that make up the Configuration of a running Berth.
struct InForce {
  void reload(const std::string& text) { reloaded = text == started ? "" : text; }
  bool operator==(const InForce&) const = default;

  std::string started;
  // The later text whose `scheduler` block applies, if there is one.
  std::string reloaded;
};

// The text of the result is `texts.started`. `file_name` is only for the messages.
std::expected<Loaded, std::string> restore(const InForce& texts, std::string_view file_name);

// The keys that differ and cannot change without a restart. Sorted, and a list is named as a whole.
std::vector<std::string> keys_needing_restart(const Loaded& running, const Loaded& next);

// Follows the Configuration file by its contents, so that a rename, a swapped link and an edit in place are all alike.
class FileFollower {
 public:
  // The text of the file, or why it cannot be read.
  using Contents = std::expected<std::string, std::string>;

  // `judged` is what `path` held at the start. It is not the text of `running` if it was refused.
  FileFollower(std::string path, Loaded running, Contents judged);

  // Empty unless the file has changed, and is as the previous poll found it: a file half written is never judged.
  // A change is reported once. The error is as that of `load_file`.
  std::optional<std::expected<Reload, std::string>> poll();

 private:
  std::string path_;
  Loaded running_;
  Contents judged_;
  Contents last_seen_;
};

}  // namespace berth::config
