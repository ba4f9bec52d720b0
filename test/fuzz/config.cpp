// Input: a Configuration file.

#include <string>
#include <vector>

#include "config/load.h"
#include "test/fuzz/target.h"

namespace berth::fuzz {
namespace {

void check_usable(const config::Configuration& loaded) {
  const config::SchedulerOptions& scheduler = loaded.scheduler;
  require(api::is_dns_subdomain(scheduler.name.str()), "the scheduler has a name that pods can give");
  require(api::is_dns_label(loaded.own_namespace.str()), "the namespace can exist");
  require(Duration::zero() < scheduler.initial_backoff && scheduler.initial_backoff <= scheduler.max_backoff,
          "the loop's backoff can grow");
  require(loaded.client_connection.qps != 0 && loaded.client_connection.burst > 0, "requests can be sent");
}

// The error, or else the warnings.
std::vector<std::string> messages_on(std::string_view text) {
  const auto loaded = config::load_text(text, "berth.yaml");
  if (loaded) check_usable(loaded->configuration);
  const std::vector<std::string> messages = loaded ? loaded->warnings : std::vector{loaded.error()};
  for (const std::string& message : messages) {
    require(message.starts_with("berth.yaml:") && is_one_line(message), "a message is a line with its file", message);
  }
  return messages;
}

std::string as_windows_saves(std::string_view text) {
  std::string saved = "\xEF\xBB\xBF";
  for (const char letter : text) saved += letter == '\n' ? std::string_view("\r\n") : std::string_view(&letter, 1);
  return saved;
}

}  // namespace

void check(std::string_view input) {
  const std::vector<std::string> messages = messages_on(input);
  if (!std::ranges::all_of(input, [](char letter) { return letter == '\n' || (letter >= ' ' && letter <= '~'); }))
    return;
  require(messages_on(as_windows_saves(input)) == messages, "a byte order mark and CRLF change nothing");
}

}  // namespace berth::fuzz
