#include <algorithm>

#include "base/cel/characters.h"
#include "base/cel/functions.h"

namespace berth::cel {
namespace {

std::optional<std::uint64_t> version_number(std::string_view text) {
  return text.size() > 1 && text.starts_with('0') ? std::nullopt : read_number<std::uint64_t>(text);
}

bool is_numeric(std::string_view text) { return std::ranges::all_of(text, is_digit); }

bool is_identifier(std::string_view text) {
  return !text.empty() &&
         std::ranges::all_of(text, [](char letter) { return is_digit(letter) || is_letter(letter) || letter == '-'; });
}

// Numbers come before words, and have no leading zeros, so a shorter one is smaller.
std::strong_ordering compare_identifiers(const std::string& left, const std::string& right) {
  const auto rank = [](const std::string& text) { return is_numeric(text) ? text.size() : SIZE_MAX; };
  return rank(left) != rank(right) ? rank(left) <=> rank(right) : left <=> right;
}

// Drops a `v` and leading zeros, and fills in a missing minor and patch.
std::optional<Version> parse_loosely(std::string_view text) {
  if (text.starts_with('v')) text.remove_prefix(1);
  const auto parts = pieces_of(text, ".", 3);
  if (parts.size() < 3 && parts.back().find_first_of("+-") != std::string_view::npos) return std::nullopt;
  std::string strict;
  for (std::size_t i = 0; i < 3; ++i) {
    std::string_view part = i < parts.size() ? parts[i] : "0";
    while (part.size() > 1 && part[0] == '0' && is_digit(part[1])) part.remove_prefix(1);
    // Kubernetes also reads a missing number before a suffix as zero.
    strict.append(i > 0 ? "." : "").append(part.size() > 1 && !is_digit(part[0]) ? "0" : "").append(part);
  }
  return Version::parse(strict);
}

Value version_from_string(const Call& call) {
  // A comparison pays for a version's identifiers but not for their text, so the text needs a bound.
  constexpr std::size_t longest = 1024;
  const std::string_view text = call.text(0);
  if (text.size() > longest) return error("a version is longer than {} bytes", longest);
  call.budget.spend(text.size());
  auto version = call.has(1) && is(call[1], true) ? parse_loosely(text) : Version::parse(text);
  return version ? *std::move(version) : invalid("version", text);
}

int compare_versions(const Call& call) {
  call.budget.spend(call[0].as<Version>()->prerelease.size());
  const std::strong_ordering ordering = *call[0].as<Version>() <=> *call[1].as<Version>();
  return ordering < 0 ? -1 : ordering > 0 ? 1 : 0;
}

template <std::uint64_t Version::* Part>
Value version_part(const Call& call) {
  return static_cast<std::int64_t>(call[0].as<Version>()->*Part);
}

}  // namespace

std::optional<Version> Version::parse(std::string_view text) {
  const auto around_plus = pieces_of(text, "+", 2);
  if (around_plus.size() == 2 && !std::ranges::all_of(pieces_of(around_plus[1], "."), is_identifier))
    return std::nullopt;
  const auto around_dash = pieces_of(around_plus[0], "-", 2);
  const auto core = pieces_of(around_dash[0], ".", 3);
  if (core.size() != 3) return std::nullopt;
  for (const std::string_view part : core) {
    if (!version_number(part)) return std::nullopt;
  }
  Version version{*version_number(core[0]), *version_number(core[1]), *version_number(core[2]), {}};
  if (around_dash.size() == 1) return version;
  for (const std::string_view part : pieces_of(around_dash[1], ".")) {
    if (!is_identifier(part) || (is_numeric(part) && !version_number(part))) return std::nullopt;
    version.prerelease.emplace_back(part);
  }
  return version;
}

std::strong_ordering Version::operator<=>(const Version& other) const {
  if (major != other.major) return major <=> other.major;
  if (minor != other.minor) return minor <=> other.minor;
  if (patch != other.patch) return patch <=> other.patch;
  if (prerelease.empty() || other.prerelease.empty()) return prerelease.empty() <=> other.prerelease.empty();
  return std::lexicographical_compare_three_way(prerelease.begin(), prerelease.end(), other.prerelease.begin(),
                                                other.prerelease.end(), compare_identifiers);
}

void add_versions(Library& library) {
  library.add("semver(string, bool?)", version_from_string);
  library.add("isSemver(string, bool?)", [](const Call& call) -> Value { return !failed(version_from_string(call)); });
  library.add("<semver>.compareTo(semver)", [](const Call& call) -> Value { return compare_versions(call); });
  library.add("<semver>.isGreaterThan(semver)", [](const Call& call) -> Value { return compare_versions(call) > 0; });
  library.add("<semver>.isLessThan(semver)", [](const Call& call) -> Value { return compare_versions(call) < 0; });
  library.add("<semver>.major()", version_part<&Version::major>);
  library.add("<semver>.minor()", version_part<&Version::minor>);
  library.add("<semver>.patch()", version_part<&Version::patch>);
}

}  // namespace berth::cel
