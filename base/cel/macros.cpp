#include <algorithm>
#include <array>

#include "base/cel/syntax.h"

namespace berth::cel {
namespace {

struct Macro {
  std::string_view name;
  // Neither count includes the receiver.
  std::size_t arguments;
  std::size_t variables;
  Form form;
};

constexpr auto macros = std::to_array<Macro>({
    {".all", 2, 1, Form::All},
    {".all", 3, 2, Form::All},
    {".exists", 2, 1, Form::Exists},
    {".exists", 3, 2, Form::Exists},
    {".exists_one", 2, 1, Form::ExistsOne},
    {".exists_one", 3, 2, Form::ExistsOne},
    {".existsOne", 2, 1, Form::ExistsOne},
    {".existsOne", 3, 2, Form::ExistsOne},
    {".filter", 2, 1, Form::Filter},
    {".map", 2, 1, Form::ToList},
    {".map", 3, 1, Form::ToList},
    {".transformList", 3, 2, Form::ToList},
    {".transformList", 4, 2, Form::ToList},
    {".transformMap", 3, 2, Form::ToMap},
    {".transformMap", 4, 2, Form::ToMap},
    {".transformMapEntry", 3, 2, Form::ToEntries},
    {".transformMapEntry", 4, 2, Form::ToEntries},
    {".sortBy", 2, 1, Form::SortBy},
    {".optMap", 2, 1, Form::OptMap},
    {".optFlatMap", 2, 1, Form::OptFlatMap},
    {".or", 1, 0, Form::OrOptional},
    {".orValue", 1, 0, Form::OrValue},
    {".bind", 3, 1, Form::Bind},
});

bool expand_has(Node& call) {
  Node field = std::move(call.operands.front());
  if (field.form != Form::Index || !field.is_field) return false;
  call = std::move(field);
  call.form = Form::Has;
  return true;
}

// Turns the first argument into a variable that the macro declares.
bool declare_first_argument(Node& call) {
  const Node& argument = call.operands[1];
  if (argument.form != Form::Variable || argument.name.starts_with('.')) return false;
  if (!call.declared.empty() && call.declared.front() == argument.name) return false;
  call.declared.push_back(argument.name);
  call.operands.erase(call.operands.begin() + 1);
  return true;
}

}  // namespace

bool expand_macro(Node& call) {
  if (call.name == "has" && call.operands.size() == 1) return expand_has(call);
  const auto* macro = std::ranges::find_if(macros, [&](const Macro& known) {
    return known.name == call.name && known.arguments + 1 == call.operands.size();
  });
  if (macro == macros.end()) return true;
  const bool binds = macro->form == Form::Bind;
  if (binds && (call.operands.front().form != Form::Variable || call.operands.front().name != "cel")) return true;
  call.form = macro->form;
  while (call.declared.size() < macro->variables) {
    if (!declare_first_argument(call)) return false;
  }
  if (binds) call.operands.erase(call.operands.begin());
  return true;
}

}  // namespace berth::cel
