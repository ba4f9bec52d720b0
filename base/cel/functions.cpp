#include "base/cel/functions.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <utility>

#include "base/cel/characters.h"

namespace berth::cel {
namespace {

std::optional<Kind> parameter_named(std::string_view name) {
  constexpr auto short_names = std::to_array<std::pair<std::string_view, Kind>>({
      {"optional", Kind::Optional},
      {"quantity", Kind::Quantity},
      {"semver", Kind::Version},
      {"timestamp", Kind::Timestamp},
      {"duration", Kind::Duration},
      {"url", Kind::Url},
      {"ip", Kind::Ip},
      {"cidr", Kind::Cidr},
      {"format", Kind::Format},
  });
  for (const auto& [written, kind] : short_names) {
    if (written == name) return kind;
  }
  assert(name == "any" || kind_named(name));
  return kind_named(name);
}

bool fits(const Overload& overload, const Call& call) {
  if (overload.parameters.size() != call.arguments.size()) return false;
  for (std::size_t i = 0; call.has(i); ++i) {
    if (overload.parameters[i] && *overload.parameters[i] != call[i].kind()) return false;
  }
  return true;
}

Library whole_library() {
  Library library;
  for (const auto add : {add_operators, add_conversions, add_optionals, add_strings, add_interpolation, add_patterns,
                         add_lists, add_quantities, add_versions, add_times, add_addresses, add_urls, add_formats})
    add(library);
  return library;
}

}  // namespace

void Library::add(std::string_view signature, Function function) {
  Overload overload{.function = function};
  if (const std::size_t end = signature.find(">."); end != std::string_view::npos) {
    overload.parameters.push_back(parameter_named(signature.substr(1, end - 1)));
    signature.remove_prefix(end + 1);
  }
  signature.remove_suffix(1);
  const auto halves = pieces_of(signature, "(");
  std::vector<Overload>& overloads = by_name_[std::string(halves[0])];
  for (std::string_view parameter : pieces_of(halves[1], ", ")) {
    if (parameter.ends_with('?')) {
      overloads.push_back(overload);
      parameter.remove_suffix(1);
    }
    if (!parameter.empty()) overload.parameters.push_back(parameter_named(parameter));
  }
  assert(overload.parameters.size() <= most_arguments);
  overloads.push_back(std::move(overload));
}

std::span<const Overload> Library::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return {};
  return found->second;
}

std::span<const Overload> overloads_of(std::string_view name) {
  static const Library library = whole_library();
  return library.find(name);
}

Value apply_overload(std::span<const Overload> overloads, const Call& call) {
  if (overloads.empty()) return error("no such function: {}", excerpt(call.name.substr(call.name.starts_with('.'))));
  for (const Overload& overload : overloads) {
    if (!fits(overload, call)) continue;
    for (const Value& argument : call.arguments) call.budget.spend_on_text(argument.text().size());
    if (call.budget.exhausted()) return {Kind::Error, ""};
    Value result = overload.function(call);
    call.budget.spend_on_text(result.text().size());
    return result;
  }
  return no_overload(call);
}

Value no_overload(const Call& call) {
  const auto type = [&](std::size_t i) { return type_name(call[i].kind()); };
  const bool method = call.name.starts_with('.');
  const bool infix = !method && call.arguments.size() == 2 && (call.name == "in" || !is_letter(call.name.front()));
  if (infix) return error("no such overload: {} {} {}", type(0), call.name, type(1));
  std::string types;
  for (std::size_t i = method ? 1 : 0; call.has(i); ++i) types.append(types.empty() ? "" : ", ").append(type(i));
  return error("no such overload: {}{}({})", method ? type(0) : "", call.name, types);
}

Value call_function(std::string_view name, const List& arguments, Budget& budget) {
  return apply_overload(overloads_of(name), {name, arguments, budget});
}

}  // namespace berth::cel
