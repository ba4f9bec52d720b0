#pragma once

// libyaml refuses some things that editors and people write and whose meaning is clear, such as a comment in Latin-1 or
// a tab on an empty line. These functions respell them. A byte that libyaml must not see becomes a stand-in: a
// character for private use.

#include <cstddef>
#include <string>
#include <string_view>

#include "base/yaml.h"

namespace berth {

// Where and why libyaml stopped. Lines and characters count from zero.
struct YamlStop {
  std::size_t line = 0;
  std::size_t column = 0;
  std::string_view problem;
  bool in_brackets = false;
};

// `file`, which may be UTF-16 or UTF-32, as UTF-8 with line feeds, stand-ins and no byte order marks.
std::string with_stand_ins(std::string_view file);
void remove_stand_ins(YamlNode& node);

// Respells the place in `text`, which with_stand_ins made. False if the place holds a real mistake.
bool mend_yaml(std::string& text, const YamlStop& stop);

}  // namespace berth
