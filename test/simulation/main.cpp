// Usage: simulation_test [SEED | FIRST-LAST]
// One seed prints its whole history. A range prints the end of each history that breaks a rule.

#include <fmt/core.h>
#include <spdlog/sinks/ostream_sink.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <optional>
#include <span>
#include <sstream>

#include "test/simulation/run.h"

namespace berth::simulation {
namespace {

constexpr std::size_t tail_lines = 40;
// Every so many seeds, one is run twice.
constexpr std::uint32_t replay_interval = 20;

struct Seeds {
  std::uint32_t first = 1;
  std::uint32_t last = 300;
};

std::optional<std::uint32_t> parse_seed(std::string_view text) {
  std::uint32_t seed = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), seed);
  return error == std::errc() && end == text.end() ? std::optional(seed) : std::nullopt;
}

std::optional<Seeds> parse_seeds(std::string_view text) {
  const std::size_t dash = text.find('-');
  const auto first = parse_seed(text.substr(0, dash));
  const auto last = dash == std::string_view::npos ? first : parse_seed(text.substr(dash + 1));
  return first && last && *first <= *last ? std::optional(Seeds{*first, *last}) : std::nullopt;
}

// Made ahead, since a signal's handler may do little more than write it.
std::string last_words;

void say_last_words(int signal) {
  [[maybe_unused]] const auto written = write(STDERR_FILENO, last_words.data(), last_words.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// Berth logs an error only for a fault of its own, such as an exception in a reconciler.
Outcome run_and_listen(std::uint32_t seed) {
  std::ostringstream errors;
  spdlog::default_logger()->sinks() = {std::make_shared<spdlog::sinks::ostream_sink_st>(errors)};
  spdlog::set_level(spdlog::level::err);
  Outcome outcome = run(seed);
  spdlog::default_logger()->sinks().clear();
  if (!errors.view().empty()) outcome.failure = fmt::format("Berth logs no error, but: {}", errors.view());
  return outcome;
}

void print(std::span<const std::string> lines) {
  for (const std::string& line : lines) fmt::print("{}\n", line);
}

int run_all(Seeds seeds, std::string_view program) {
  std::uint32_t failed = 0;
  std::size_t writes = 0;
  for (std::uint64_t next = seeds.first; next <= seeds.last; ++next) {
    const auto seed = static_cast<std::uint32_t>(next);
    const std::string replay = fmt::format("To see its whole history: {} {}\n", program, seed);
    last_words = fmt::format("FAILED seed {}: the process crashed or was ended\n{}", seed, replay);
    Outcome outcome = run_and_listen(seed);
    if (outcome.failure.empty() && seed % replay_interval == 0 && run_and_listen(seed).journal != outcome.journal) {
      outcome.failure = "the same seed gives the same run, but a second run of this one differs";
    }
    writes += outcome.writes;
    const std::span<const std::string> journal = outcome.journal;
    if (seeds.first == seeds.last) print(journal);
    if (outcome.failure.empty()) continue;
    if (seeds.first != seeds.last) print(journal.last(std::min(journal.size(), tail_lines)));
    fmt::print("FAILED seed {}: {}\n{}\n", seed, outcome.failure, replay);
    std::fflush(stdout);
    ++failed;
  }
  fmt::print("{} of {} seeds failed, in {} writes\n", failed, seeds.last - seeds.first + 1ULL, writes);
  return failed == 0 ? 0 : 1;
}

}  // namespace
}  // namespace berth::simulation

int main(int argc, char** argv) {
  using namespace berth::simulation;
  const std::optional<Seeds> seeds = argc == 1 ? Seeds{} : parse_seeds(argv[1]);
  if (!seeds || argc > 2) {
    fmt::print(stderr, "Usage: {} [SEED | FIRST-LAST]\n", argv[0]);
    return 2;
  }
  for (const int signal : {SIGABRT, SIGSEGV, SIGTERM}) std::signal(signal, say_last_words);
  return run_all(*seeds, argv[0]);
}
