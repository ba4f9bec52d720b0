// What libFuzzer calls. Most changes to the bytes of a document only break its syntax, so most here change a value.

#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "test/fuzz/target.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace berth::fuzz {
namespace {

using std::string_view;

constexpr auto awkward_values = std::to_array<string_view>({"null",
                                                            "true",
                                                            "false",
                                                            "0",
                                                            "1",
                                                            "-1",
                                                            "2147483647",
                                                            "-2147483648",
                                                            "9223372036854775807",
                                                            "1e999",
                                                            "0.5",
                                                            "[]",
                                                            "{}",
                                                            "[null]",
                                                            "[{}]",
                                                            R"("")",
                                                            R"("-1")",
                                                            R"("9e99")",
                                                            R"("2147483647")",
                                                            R"("a/b~\n\u0000")"});

// Places in JSON, or in anything like it.
struct Outline {
  // Strings and bare words, without quotes.
  std::vector<string_view> words;
  std::vector<string_view> values;
  // Each is empty, and just inside a bracket.
  std::vector<string_view> openings;
};

Outline outline_of(string_view text) {
  constexpr string_view separators = "{}[],:\" \n";
  Outline outline;
  std::vector<std::size_t> open;
  for (std::size_t at = 0, end = 0; at < text.size(); at = end) {
    end = at + 1;
    const bool quoted = text[at] == '"';
    if (text[at] == '{' || text[at] == '[') {
      open.push_back(at);
      outline.openings.push_back(text.substr(end, 0));
    } else if ((text[at] == '}' || text[at] == ']') && !open.empty()) {
      outline.values.push_back(text.substr(open.back(), end - open.back()));
      open.pop_back();
    } else if (quoted || !separators.contains(text[at])) {
      const std::size_t stop = std::min(text.find_first_of(quoted ? "\"" : separators, end), text.size());
      const std::size_t start = quoted ? at + 1 : at;
      end = quoted ? stop + 1 : stop;
      outline.words.push_back(text.substr(start, stop - start));
      if (end >= text.size() || text[end] != ':') outline.values.push_back(text.substr(at, end - at));
    }
  }
  return outline;
}

// From nothing, libFuzzer tends to give a word of its dictionary, or one that the target compared against.
std::string mutated(string_view word) {
  std::string bytes(word);
  bytes.resize(word.size() + 64);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<std::uint8_t*>(bytes.data()), word.size(), bytes.size()));
  return bytes;
}

std::optional<std::string> with_one_edit(string_view text, std::minstd_rand& random) {
  const Outline outline = outline_of(text);
  if (outline.openings.empty() || outline.values.empty() || outline.words.empty()) return std::nullopt;
  const auto any = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const auto replace = [&](string_view part, string_view by) {
    return std::string(text).replace(static_cast<std::size_t>(part.data() - text.data()), part.size(), by);
  };
  const string_view value = random() % 2 == 0 ? any(awkward_values) : any(outline.values);
  const string_view word = any(outline.words);
  const string_view opening = any(outline.openings);
  switch (random() % 6) {
    case 0:
    case 1: return replace(any(outline.values), value);
    case 2: return replace(word, mutated(word));
    case 3: return replace(word, mutated(""));
    case 4: {
      const std::string key = opening.data()[-1] == '{' ? '"' + mutated("") + "\":" : "";
      return replace(opening, key + std::string(value) + ',');
    }
    default: return std::nullopt;
  }
}

}  // namespace
}  // namespace berth::fuzz

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  const auto edited = berth::fuzz::with_one_edit({reinterpret_cast<const char*>(data), size}, random);
  if (!edited || edited->size() > room) return LLVMFuzzerMutate(data, size, room);
  return edited->copy(reinterpret_cast<char*>(data), room);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  berth::fuzz::check({reinterpret_cast<const char*>(data), size});
  return 0;
}
