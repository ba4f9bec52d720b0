#include <algorithm>

#include "base/cel/characters.h"
#include "base/cel/functions.h"

namespace berth::cel {
namespace {

// At worst, a search compares the second argument at every byte of the first.
bool pay_for_search(const Call& call) { return call.budget.spend(call.text(0).size() * call.text(1).size() / 128); }

Value bad_index(std::int64_t index) { return error("index out of range: {}", index); }

// The optional count of `split` or `replace`. A negative one means all.
std::size_t count_at(const Call& call, std::size_t i) {
  return call.has(i) && call.integer(i) >= 0 ? static_cast<std::size_t>(call.integer(i)) : SIZE_MAX;
}

template <char (*Convert)(char)>
Value change_case(const Call& call) {
  std::string text(call.text(0));
  for (char& letter : text) letter = Convert(letter);
  return text;
}

Value character_at(const Call& call) {
  const auto offset = offset_of(call.text(0), call.integer(1));
  return offset ? first_character(call.text(0).substr(*offset)) : bad_index(call.integer(1));
}

Value position_in_text(const Call& call) {
  const std::string_view text = call.text(0);
  const bool forward = call.name == ".indexOf";
  const std::int64_t start = call.has(2) ? call.integer(2) : 0;
  if (start < 0) return bad_index(start);
  const std::size_t from = call.has(2) || forward ? offset_of(text, start).value_or(text.size()) : text.size();
  // The API server finds nothing past the end, where the specification has an error.
  if (call.has(2) && from == text.size() && !call.text(1).empty()) return -1;
  if (!pay_for_search(call)) return {};
  const std::size_t found = forward ? text.find(call.text(1), from) : text.rfind(call.text(1), from);
  return found == std::string_view::npos ? -1 : count_characters(text.substr(0, found));
}

Value substring(const Call& call) {
  const std::string_view text = call.text(0);
  const auto start = offset_of(text, call.integer(1));
  const auto end = call.has(2) ? offset_of(text, call.integer(2)) : text.size();
  if (!start || !end) return bad_index(call.integer(start ? 2 : 1));
  if (*start > *end) return error("invalid range: {} to {}", call.integer(1), call.integer(2));
  return text.substr(*start, *end - *start);
}

Value split(const Call& call) {
  if (!pay_for_search(call)) return {};
  std::string_view text = call.text(0);
  // More pieces than this could not be paid for.
  const std::size_t most = std::min(count_at(call, 2), most_cost);
  std::vector<std::string_view> pieces;
  if (call.text(1).empty()) {
    for (; !text.empty() && pieces.size() < most; text.remove_prefix(pieces.back().size()))
      pieces.push_back(pieces.size() + 1 == most ? text : first_character(text));
  } else {
    pieces = pieces_of(text, call.text(1), most);
  }
  if (!call.budget.spend_on_new_values(pieces.size())) return {};
  return List(pieces.begin(), pieces.end());
}

Value replace(const Call& call) {
  if (!pay_for_search(call)) return {};
  std::string_view rest = call.text(0);
  const std::string_view old = call.text(1);
  std::string result;
  for (std::size_t done = 0; done < count_at(call, 3); ++done) {
    // Empty text is found before each character, and at the end.
    if (old.empty() && done > 0 && rest.empty()) break;
    const std::size_t found = old.empty() && done > 0 ? first_character(rest).size() : rest.find(old);
    if (found == std::string_view::npos || !call.budget.spend(1 + call.text(2).size() / 8)) break;
    result.append(rest.substr(0, found)).append(call.text(2));
    rest.remove_prefix(found + old.size());
  }
  return std::move(result.append(rest));
}

Value join(const Call& call) {
  std::string result;
  std::string_view separator;
  for (const Value& item : call.list(0)) {
    if (item.kind() != Kind::String) return error("join() needs strings, found {}", type_name(item.kind()));
    if (!call.budget.spend(1 + (separator.size() + item.text().size()) / 8)) break;
    result.append(separator).append(item.text());
    if (call.has(1)) separator = call.text(1);
  }
  return result;
}

Value quote(const Call& call) {
  constexpr std::string_view meant = "\a\b\f\n\r\t\v\\\"";
  constexpr std::string_view written = "abfnrtv\\\"";
  std::string result = "\"";
  for (const char letter : call.text(0)) {
    if (meant.contains(letter)) result += '\\';
    result += meant.contains(letter) ? written[meant.find(letter)] : letter;
  }
  return result + '"';
}

Value reverse_text(const Call& call) {
  std::string_view rest = call.text(0);
  std::string result(rest.size(), '\0');
  while (!rest.empty()) {
    const std::string_view character = first_character(rest);
    rest.remove_prefix(character.size());
    character.copy(result.data() + rest.size(), character.size());
  }
  return result;
}

}  // namespace

void add_strings(Library& library) {
  library.add("<string>.contains(string)",
              [](const Call& call) -> Value { return pay_for_search(call) && call.text(0).contains(call.text(1)); });
  library.add("<string>.startsWith(string)",
              [](const Call& call) -> Value { return call.text(0).starts_with(call.text(1)); });
  library.add("<string>.endsWith(string)",
              [](const Call& call) -> Value { return call.text(0).ends_with(call.text(1)); });
  library.add("<string>.lowerAscii()", change_case<to_lower>);
  library.add("<string>.upperAscii()", change_case<to_upper>);
  library.add("<string>.charAt(int)", character_at);
  library.add("<string>.indexOf(string, int?)", position_in_text);
  library.add("<string>.lastIndexOf(string, int?)", position_in_text);
  library.add("<string>.substring(int, int?)", substring);
  library.add("<string>.split(string, int?)", split);
  library.add("<string>.replace(string, string, int?)", replace);
  library.add("<string>.trim()", [](const Call& call) -> Value { return trimmed(call.text(0)); });
  library.add("<string>.reverse()", reverse_text);
  library.add("<list>.join(string?)", join);
  library.add("strings.quote(string)", quote);
}

}  // namespace berth::cel
