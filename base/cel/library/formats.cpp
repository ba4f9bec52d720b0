// Kubernetes' named formats, such as `format.dns1123Label()`. A format is stored as its name.

#include <map>

#include "base/cel/functions.h"
#include "base/cel/patterns.h"
#include "base/time.h"

namespace berth::cel {
namespace {

using Validator = std::function<bool(std::string_view, Budget&)>;

Validator shaped(std::string_view source, std::size_t longest = SIZE_MAX) {
  return [longest, pattern = compile_pattern(source).pattern](std::string_view text, Budget& /*budget*/) {
    return text.size() <= longest && matches_whole(*pattern, text);
  };
}

// A prefix may end in a dash. Kubernetes checks it with its last two characters replaced by one letter.
Validator prefix_for(const Validator& whole) {
  return [whole](std::string_view text, Budget& budget) {
    if (text.size() < 2 || !text.ends_with('-')) return whole(text, budget);
    return whole(std::string(text.substr(0, text.size() - 2)) + 'a', budget);
  };
}

Validator qualified(const Validator& domain, const Validator& name) {
  return [domain, name](std::string_view text, Budget& budget) {
    const std::size_t slash = text.find('/');
    if (slash == std::string_view::npos) return name(text, budget);
    return domain(text.substr(0, slash), budget) && name(text.substr(slash + 1), budget);
  };
}

bool is_uri(std::string_view text, Budget& budget) { return is(call_function("isURL", {text}, budget), true); }

bool is_date(std::string_view text, Budget& /*budget*/) {
  return text.size() == 10 && parse_time(std::string(text) + "T00:00:00Z");
}

bool is_date_and_time(std::string_view text, Budget& /*budget*/) {
  std::string upper(text);
  for (char& letter : upper) letter = letter == 't' ? 'T' : letter == 'z' ? 'Z' : letter;
  return parse_time(upper).has_value();
}

using Validators = std::map<std::string_view, Validator>;

Validators make_validators() {
  const Validator label = shaped("[a-z0-9]([-a-z0-9]*[a-z0-9])?", 63);
  const Validator lettered_label = shaped("[a-z]([-a-z0-9]*[a-z0-9])?", 63);
  const Validator subdomain = shaped(R"([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*)", 253);
  return {
      {"dns1123Label", label},
      {"dns1123LabelPrefix", prefix_for(label)},
      {"dns1035Label", lettered_label},
      {"dns1035LabelPrefix", prefix_for(lettered_label)},
      {"dns1123Subdomain", subdomain},
      {"dns1123SubdomainPrefix", prefix_for(subdomain)},
      {"qualifiedName", qualified(subdomain, shaped(R"(([[:alnum:]][-.\w]*)?[[:alnum:]])", 63))},
      {"labelValue", shaped(R"((([[:alnum:]][-.\w]*)?[[:alnum:]])?)", 63)},
      {"uri", is_uri},
      {"uuid", shaped("[[:xdigit:]]{8}(-?[[:xdigit:]]{4}){3}-?[[:xdigit:]]{12}")},
      {"byte", shaped("([[:alnum:]+/]{4})*([[:alnum:]+/]{2}==|[[:alnum:]+/]{3}=|[[:alnum:]+/]{4})")},
      {"date", is_date},
      {"datetime", is_date_and_time},
  };
}

const Validators& validators() {
  static const Validators all = make_validators();
  return all;
}

Value format_named(const Call& call) {
  return validators().contains(call.text(0)) ? Value::some({Kind::Format, std::string(call.text(0))}) : Value::none();
}

// Empty for valid text, and otherwise a list of the problems.
Value validate(const Call& call) {
  if (validators().at(call.text(0))(call.text(1), call.budget)) return Value::none();
  return Value::some(List{fmt::format("is no valid {}", call.text(0))});
}

}  // namespace

void add_formats(Library& library) {
  for (const auto& validator : validators()) {
    library.add(fmt::format("format.{}()", validator.first), [](const Call& call) {
      return Value(Kind::Format, std::string(call.name.substr(call.name.find('.') + 1)));
    });
  }
  library.add("format.named(string)", format_named);
  library.add("<format>.validate(string)", validate);
}

}  // namespace berth::cel
