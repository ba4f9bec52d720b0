#include "base/cel/patterns.h"

#include <re2/re2.h>

#include <algorithm>
#include <optional>

#include "base/cel/characters.h"
#include "base/cel/functions.h"

namespace berth::cel {

struct Pattern : re2::RE2 {
  using RE2::RE2;
};

namespace {

// Pays for RE2's worst case, in which every instruction meets every byte.
bool pay_for_match(const Pattern& pattern, std::size_t bytes, Budget& budget) {
  return budget.spend(1 + bytes * static_cast<std::size_t>(pattern.ProgramSize()) / 32);
}

std::optional<std::string_view> first_match(const Pattern& pattern, std::string_view text, std::size_t from,
                                            Budget& budget) {
  if (!pay_for_match(pattern, text.size() - from, budget)) return std::nullopt;
  re2::StringPiece match;
  if (!pattern.Match({text.data(), text.size()}, from, text.size(), re2::RE2::UNANCHORED, &match, 1))
    return std::nullopt;
  return std::string_view(match.data(), match.size());
}

Value matches(const Call& call, const Pattern& pattern) {
  const std::string_view text = call.text(0);
  return pay_for_match(pattern, text.size(), call.budget) &&
         re2::RE2::PartialMatch({text.data(), text.size()}, pattern);
}

Value find_first(const Call& call, const Pattern& pattern) {
  return first_match(pattern, call.text(0), 0, call.budget).value_or("");
}

Value find_all(const Call& call, const Pattern& pattern) {
  const std::string_view text = call.text(0);
  const std::int64_t most = call.has(2) ? call.integer(2) : -1;
  List found;
  std::size_t last_end = std::string_view::npos;
  for (std::size_t from = 0; from <= text.size() && std::ssize(found) != most;) {
    const auto match = first_match(pattern, text, from, call.budget);
    if (!match || !call.budget.spend_on_new_values(1)) break;
    const auto end = static_cast<std::size_t>(match->end() - text.begin());
    // As in Go, an empty match right after another match does not count.
    if (end != last_end) found.emplace_back(*match);
    last_end = end;
    from = match->empty() ? end + std::max<std::size_t>(first_character(text.substr(end)).size(), 1) : end;
  }
  return found;
}

template <Value (*Use)(const Call&, const Pattern&)>
Value with_pattern(const Call& call) {
  if (call.pattern != nullptr) return Use(call, *call.pattern);
  // Three bytes, such as `\pL`, can stand for hundreds of ranges.
  if (!call.budget.spend(100 * (1 + call.text(1).size()))) return {};
  const CompiledPattern compiled = compile_pattern(call.text(1));
  // A refused pattern may have filled its memory first.
  call.budget.spend(4 * (compiled.pattern ? compiled.size : most_pattern_size));
  return compiled.pattern ? Use(call, *compiled.pattern) : Value(Kind::Error, compiled.problem);
}

}  // namespace

CompiledPattern compile_pattern(std::string_view source) {
  re2::RE2::Options options(re2::RE2::Quiet);
  options.set_max_mem(most_pattern_memory);
  auto pattern = std::make_shared<const Pattern>(re2::StringPiece(source.data(), source.size()), options);
  if (!pattern->ok())
    return {.problem = fmt::format("invalid pattern '{}': {}", excerpt(source), excerpt(pattern->error()))};
  const auto size = static_cast<std::size_t>(pattern->ProgramSize());
  return {.pattern = std::move(pattern), .size = size};
}

bool matches_whole(const Pattern& pattern, std::string_view text) {
  return re2::RE2::FullMatch({text.data(), text.size()}, pattern);
}

bool takes_pattern(std::string_view function) {
  return function == "matches" || function == ".matches" || function == ".find" || function == ".findAll";
}

void add_patterns(Library& library) {
  library.add("matches(string, string)", with_pattern<matches>);
  library.add("<string>.matches(string)", with_pattern<matches>);
  library.add("<string>.find(string)", with_pattern<find_first>);
  library.add("<string>.findAll(string, int?)", with_pattern<find_all>);
}

}  // namespace berth::cel
