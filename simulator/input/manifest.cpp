#include "simulator/input/manifest.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <span>

namespace berth::simulator {
namespace {

constexpr std::size_t most_notes = 40;

struct Field {
  std::string path;
  Json value;
  std::uint32_t line = 0;
  // How many of the fields that follow lie within it.
  std::size_t descendants = 0;
};

std::string path_of_member(std::string_view parent, std::string_view key) {
  if (key.find_first_of("./") != std::string_view::npos) return fmt::format("{}[{}]", parent, key);
  return fmt::format("{}{}{}", parent, parent.empty() ? "" : ".", key);
}

void flatten(Json value, const std::string& path, const Manifest& manifest, std::vector<Field>& fields) {
  const std::size_t own = fields.size();
  fields.push_back({path, value, manifest.lines.at(own)});
  if (value.is_object()) {
    for (const Json member : value.members()) flatten(member, path_of_member(path, member.key()), manifest, fields);
  } else if (value.is_list()) {
    std::size_t index = 0;
    for (const Json item : value.items()) flatten(item, fmt::format("{}[{}]", path, index++), manifest, fields);
  }
  fields[own].descendants = fields.size() - own - 1;
}

// One spelling for `a.b`, `a[b]` and `a['b']`, ending in a dot.
std::string plain(std::string_view path) {
  std::string dotted(path);
  std::ranges::replace(dotted, '[', '.');
  std::erase_if(dotted, [](char letter) { return letter == ']' || letter == '\''; });
  return dotted.empty() ? dotted : dotted + '.';
}

// Decoders name only the last key, so among fields of that name, this tells the one that they mean.
bool provokes(Json value, std::string_view problem) {
  const std::initializer_list<std::function<void()>> readings{
      [&] { value.text(); }, [&] { value.boolean(); }, [&] { value.int32(); },  [&] { value.quantity(); },
      [&] { value.time(); }, [&] { value.items(); },   [&] { value.members(); }};
  return std::ranges::any_of(readings, [&](const auto& read) {
    try {
      read();
    } catch (const DecodeError& error) {
      return problem == error.what();
    }
    return false;
  });
}

// The field within `scope` that `name` stands for. Null if it is missing.
const Field* find_field(const Field& scope, std::string_view name, std::string_view problem) {
  const std::span<const Field> within(&scope + 1, scope.descendants);
  const auto first = [&](auto test) {
    const auto found = std::ranges::find_if(within, test);
    return found == within.end() ? nullptr : &*found;
  };
  const std::string path = plain(scope.path) + plain(name);
  const auto is_named = [&](const Field& field) { return field.value.key() == name; };
  // A list has its items' key, and is no object either.
  const auto is_culprit = [&](const Field& field) {
    return is_named(field) && field.value && !field.value.is_list() && provokes(field.value, problem);
  };
  if (const Field* found = first(is_culprit)) return found;
  if (const Field* found = first([&](const Field& field) { return plain(field.path) == path; })) return found;
  return problem.ends_with("is required") ? nullptr : first(is_named);
}

const Field& nearest_to(std::span<const Field> fields, std::string_view path) {
  const std::string wanted = plain(path);
  const Field* nearest = &fields.front();
  for (const Field& field : fields) {
    if (wanted.starts_with(plain(field.path))) nearest = &field;
  }
  return *nearest;
}

std::string title_of(const Manifest& manifest, Json object) {
  const Json name = object["metadata"].is_object() ? object["metadata"]["name"] : Json();
  const std::string_view kind = manifest.kind.empty() ? "object" : manifest.kind.str();
  return name.is_text() ? fmt::format("{} {}", kind, name.text()) : std::string(kind);
}

}  // namespace

InputError::InputError(const Name& file, std::uint32_t line, std::string_view problem)
    : std::runtime_error(fmt::format("{}:{}: {}", file.str(), line, problem)) {}

bool is_full(const Notes& notes) { return notes.size() > most_notes; }

void add_note(Notes& notes, std::string note) {
  if (std::ranges::count(notes, note) > 0) return;
  if (!is_full(notes)) notes.push_back(notes.size() < most_notes ? std::move(note) : "further notes are left out");
}

std::string Manifest::place() const { return fmt::format("{}:{}", file.str(), lines.front()); }

std::string Manifest::locate(std::string_view problem) const {
  JsonParser parser;
  std::vector<Field> fields;
  flatten(parser.parse(json), "", *this, fields);

  const Field* field = &fields.front();
  std::string path;
  // As in `spec.template: cpu: must be a quantity`.
  for (std::size_t end = problem.find(' '); end != std::string_view::npos && end > 0 && problem[end - 1] == ':';
       end = problem.find(' ')) {
    const std::string_view name = problem.substr(0, end - 1);
    const Field* found = find_field(*field, name, problem);
    problem.remove_prefix(end + 1);
    if (found == nullptr) {
      path = fmt::format("{}{}{}", path, path.empty() ? "" : ".", name);
      field = &nearest_to(fields, path);
      break;
    }
    field = found;
    path = field->path;
  }
  return fmt::format("{}:{}: {}: {}{}{}", file.str(), field->line, title_of(*this, fields.front().value), path,
                     path.empty() ? "" : ": ", problem);
}

}  // namespace berth::simulator
