#include "base/cel/common.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/text.h"

namespace berth::cel {
namespace {

bool is_integer(const Value& value) { return value.kind() == Kind::Int || value.kind() == Kind::Uint; }

// Whole numbers share a rank, so that 1, 1u and 1.0 find the same entry.
std::pair<Kind, __int128> rank_of(const Value& key) {
  if (const auto whole = whole_number(key)) return {Kind::Int, *whole};
  return {key.kind(), is(key, true) ? 1 : 0};
}

bool key_before(const Value& left, const Value& right) {
  const auto first = rank_of(left);
  const auto second = rank_of(right);
  return first == second ? left.text() < right.text() : first < second;
}

class SortedMap final : public Map {
 public:
  explicit SortedMap(Entries entries) : entries_(std::move(entries)) {}

  std::optional<Value> find(const Value& key) const override {
    const auto found = std::partition_point(entries_.begin(), entries_.end(),
                                            [&](const auto& entry) { return key_before(entry.first, key); });
    if (found == entries_.end() || key_before(key, found->first)) return std::nullopt;
    return found->second;
  }

  List keys() const override {
    List all;
    for (const auto& entry : entries_) all.push_back(entry.first);
    return all;
  }

 private:
  Entries entries_;
};

bool equal_within(const Value& left, const Value& right, Budget& budget, int levels);

bool equal_maps(const Map& left, const Map& right, Budget& budget, int levels) {
  const List keys = keys_of(left, budget);
  return keys.size() == keys_of(right, budget).size() && std::ranges::all_of(keys, [&](const Value& key) {
           const auto ours = look_up(left, key, budget);
           const auto theirs = look_up(right, key, budget);
           return ours && theirs && right.contains(key) && equal_within(*ours, *theirs, budget, levels);
         });
}

bool equal_within(const Value& left, const Value& right, Budget& budget, int levels) {
  // A host's map does not declare its depth, and may have no bottom.
  if (levels < 0) budget.spend(most_cost);
  if (!budget.spend(1) || !budget.spend_on_text(std::min(left.text().size(), right.text().size()))) return false;
  if (const auto ordering = order(left, right)) return *ordering == 0;
  if (left.kind() != right.kind()) return false;
  const auto same = [&](const Value& ours, const Value& theirs) {
    return equal_within(ours, theirs, budget, levels - 1);
  };
  switch (left.kind()) {
    case Kind::List: return std::ranges::equal(*left.as<List>(), *right.as<List>(), same);
    case Kind::Map: return equal_maps(*left.as<Map>(), *right.as<Map>(), budget, levels - 1);
    case Kind::Optional:
      if (left.content() == nullptr || right.content() == nullptr) return left.content() == right.content();
      return same(*left.content(), *right.content());
    case Kind::Quantity: return *left.as<Quantity>() == *right.as<Quantity>();
    case Kind::Version:
      return budget.spend(left.as<Version>()->prerelease.size()) && *left.as<Version>() == *right.as<Version>();
    default: return left.text() == right.text();
  }
}

}  // namespace

std::string excerpt(std::string_view text) {
  constexpr std::size_t longest = 100;
  return printable(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

Value invalid(std::string_view noun, std::string_view text) { return error("invalid {}: '{}'", noun, excerpt(text)); }

std::string describe(const Value& value) {
  switch (value.kind()) {
    case Kind::String: return excerpt(value.text());
    case Kind::Bool: return is(value, true) ? "true" : "false";
    case Kind::Int: return std::to_string(*value.as<std::int64_t>());
    case Kind::Uint: return std::to_string(*value.as<std::uint64_t>());
    case Kind::Double: return fmt::format("{}", *value.as<double>());
    default: return fmt::format("a value of type {}", type_name(value.kind()));
  }
}

std::optional<__int128> whole_number(const Value& value) {
  if (const auto* whole = value.as<std::int64_t>()) return *whole;
  if (const auto* natural = value.as<std::uint64_t>()) return *natural;
  const auto* real = value.as<double>();
  if (real == nullptr || std::trunc(*real) != *real || std::abs(*real) >= 0x1p64) return std::nullopt;
  return static_cast<__int128>(*real);
}

std::optional<double> real_number(const Value& value) {
  if (const auto* real = value.as<double>()) return *real;
  if (is_integer(value)) return static_cast<double>(*whole_number(value));
  return std::nullopt;
}

bool equal(const Value& left, const Value& right, Budget& budget) {
  return equal_within(left, right, budget, deepest_nesting);
}

std::optional<std::partial_ordering> order(const Value& left, const Value& right) {
  if (is_integer(left) && is_integer(right)) return *whole_number(left) <=> *whole_number(right);
  if (real_number(left) && real_number(right)) return *real_number(left) <=> *real_number(right);
  if (left.kind() != right.kind()) return std::nullopt;
  switch (left.kind()) {
    case Kind::Bool: return *left.as<bool>() <=> *right.as<bool>();
    case Kind::String:
    case Kind::Bytes: return left.text() <=> right.text();
    case Kind::Timestamp:
    case Kind::Duration: return left.nanos() <=> right.nanos();
    default: return std::nullopt;
  }
}

Value make_map(Entries entries, Budget& budget) {
  int depth = 0;
  for (const auto& [key, value] : entries) {
    if (!is_integer(key) && key.kind() != Kind::Bool && key.kind() != Kind::String)
      return error("unsupported key type: {}", type_name(key.kind()));
    if (!budget.spend((1 + key.text().size() / 8) * std::bit_width(entries.size()))) return {};
    depth = std::max(depth, value.depth());
  }
  std::sort(entries.begin(), entries.end(),
            [](const auto& left, const auto& right) { return key_before(left.first, right.first); });
  for (std::size_t i = 1; i < entries.size(); ++i) {
    if (!key_before(entries[i - 1].first, entries[i].first))
      return error("repeated key: {}", describe(entries[i].first));
  }
  return {std::make_shared<SortedMap>(std::move(entries)), depth};
}

std::optional<Value> look_up(const Map& map, const Value& key, Budget& budget) {
  return budget.spend_on_text(key.text().size()) ? map.find(key) : std::nullopt;
}

List keys_of(const Map& map, Budget& budget) {
  List keys = map.keys();
  budget.spend(keys.size());
  return keys;
}

}  // namespace berth::cel
