#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"

namespace berth::simulator {

// Input that cannot be used. The message starts with `file:line`, and may hold any character of the input.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  InputError(const Name& file, std::uint32_t line, std::string_view problem);
};

// What the user should know of input that can be used, a line each.
using Notes = std::vector<std::string>;

// Past a screenful, one last note says that the rest are left out.
void add_note(Notes& notes, std::string note);
bool is_full(const Notes& notes);

// One object as it was written, in JSON. Its keys are sorted, and it has no null fields.
struct Manifest {
  bool is(const api::Kind& other) const { return kind.str() == other.name && api_version.str() == other.api_version; }
  // `file:line`.
  std::string place() const;
  // `file:line: Kind name: full.path: what is wrong`, for a problem that starts with a field's path or bare name.
  std::string locate(std::string_view problem) const;
  [[noreturn]] void reject(std::string_view problem) const { throw InputError(locate(problem)); }

  Name file;
  Name api_version;
  Name kind;
  std::string json;
  // The line of each value, in the order in which the values begin in `json`.
  std::vector<std::uint32_t> lines;
};

}  // namespace berth::simulator
