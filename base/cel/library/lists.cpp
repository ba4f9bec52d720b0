#include <algorithm>
#include <bit>

#include "base/cel/functions.h"

namespace berth::cel {
namespace {

bool holds(const List& items, const Value& sought, Budget& budget) {
  return !budget.exhausted() &&
         std::ranges::any_of(items, [&](const Value& item) { return equal(sought, item, budget); });
}

bool holds_all(const List& items, const List& sought, Budget& budget) {
  return std::ranges::all_of(sought, [&](const Value& item) { return holds(items, item, budget); });
}

Value intersects(const Call& call) {
  return call.budget.spend(call.list(0).size()) &&
         std::ranges::any_of(call.list(0), [&](const Value& item) { return holds(call.list(1), item, call.budget); });
}

// Pays for one comparison of `item`. An error unless it can be ordered against `first`.
Value check_order(const Value& first, const Value& item, Budget& budget) {
  if (!budget.spend(1 + item.text().size() / 8)) return {Kind::Error, ""};
  const auto ordering = order(first, item);
  if (!ordering) return error("cannot order {} and {}", type_name(first.kind()), type_name(item.kind()));
  return *ordering == std::partial_ordering::unordered ? error("NaN has no order") : Value();
}

Value extreme(const Call& call) {
  if (call.list(0).empty()) return error("{}() of an empty list", call.name.substr(1));
  const auto better = call.name == ".min" ? std::partial_ordering::less : std::partial_ordering::greater;
  const Value* best = call.list(0).data();
  for (const Value& item : call.list(0)) {
    if (Value problem = check_order(*best, item, call.budget); failed(problem)) return problem;
    if (order(item, *best) == better) best = &item;
  }
  return *best;
}

Value in_order(const Call& call) {
  const List& items = call.list(0);
  for (std::size_t i = 1; i < items.size(); ++i) {
    if (Value problem = check_order(items[i - 1], items[i], call.budget); failed(problem)) return problem;
    if (*order(items[i - 1], items[i]) > 0) return false;
  }
  return true;
}

Value sum(const Call& call) {
  const List& items = call.list(0);
  if (items.empty()) return 0;
  Value total = items.front();
  if (!real_number(total) && total.kind() != Kind::Duration) return error("cannot sum {}", type_name(total.kind()));
  for (std::size_t i = 1; i < items.size() && !failed(total) && call.budget.spend(1); ++i)
    total = call_function("+", {total, items[i]}, call.budget);
  return total;
}

Value position_in_list(const Call& call) {
  const List& items = call.list(0);
  for (std::size_t step = 0; step < items.size(); ++step) {
    const std::size_t i = call.name == ".indexOf" ? step : items.size() - 1 - step;
    if (equal(items[i], call[1], call.budget)) return static_cast<std::int64_t>(i);
  }
  return -1;
}

Value slice(const Call& call) {
  const std::int64_t start = call.integer(1);
  const std::int64_t end = call.integer(2);
  if (start < 0 || start > end || end > std::ssize(call.list(0))) return error("invalid range: {} to {}", start, end);
  if (!call.budget.spend(static_cast<std::size_t>(end - start))) return {};
  return List(call.list(0).begin() + start, call.list(0).begin() + end);
}

void flatten_into(List& flat, const List& items, std::int64_t levels, Budget& budget) {
  if (!budget.spend(items.size())) return;
  for (const Value& item : items) {
    if (levels > 0 && item.kind() == Kind::List) {
      flatten_into(flat, *item.as<List>(), levels - 1, budget);
    } else {
      flat.push_back(item);
    }
  }
}

Value flatten(const Call& call) {
  const std::int64_t levels = call.has(1) ? call.integer(1) : 1;
  if (levels < 0) return error("negative depth: {}", levels);
  List flat;
  flatten_into(flat, call.list(0), levels, call.budget);
  return flat;
}

Value distinct(const Call& call) {
  List kept;
  for (const Value& item : call.list(0)) {
    if (call.budget.spend(1) && !holds(kept, item, call.budget)) kept.push_back(item);
  }
  return kept;
}

Value reverse_list(const Call& call) {
  if (!call.budget.spend(call.list(0).size())) return {};
  return List(call.list(0).rbegin(), call.list(0).rend());
}

Value sort_list(const Call& call) {
  if (!call.budget.spend(2 * call.list(0).size())) return {};
  Entries entries;
  for (const Value& item : call.list(0)) entries.emplace_back(item, item);
  return sorted_by(std::move(entries), call.budget);
}

Value count_up(const Call& call) {
  if (call.integer(0) < 0) return List();
  if (!call.budget.spend(static_cast<std::size_t>(call.integer(0)))) return {};
  List items;
  items.reserve(static_cast<std::size_t>(call.integer(0)));
  for (std::int64_t i = 0; i < call.integer(0); ++i) items.emplace_back(i);
  return items;
}

// For a device's attribute, which in newer Kubernetes may be one value or a list.
Value includes(const Call& call) {
  return call[0].kind() == Kind::List ? holds(call.list(0), call[1], call.budget)
                                      : equal(call[0], call[1], call.budget);
}

}  // namespace

Value sorted_by(Entries entries, Budget& budget) {
  for (const auto& entry : entries) {
    const Value& first = entries.front().second;
    const Value& key = entry.second;
    // Across types, rounding would make the order of large numbers inconsistent.
    if (key.kind() != first.kind())
      return error("cannot sort {} with {}", type_name(first.kind()), type_name(key.kind()));
    if (Value problem = check_order(first, key, budget); failed(problem)) return problem;
    if (!budget.spend((1 + key.text().size() / 8) * std::bit_width(entries.size()))) return {};
  }
  // Ties keep their places. std::stable_sort would do that, but libstdc++ 12's calls a function that C++17 deprecates.
  std::vector<std::size_t> places(entries.size());
  for (std::size_t i = 0; i < places.size(); ++i) places[i] = i;
  std::sort(places.begin(), places.end(), [&](std::size_t left, std::size_t right) {
    const std::partial_ordering ordering = *order(entries[left].second, entries[right].second);
    return ordering == 0 ? left < right : ordering < 0;
  });
  List items;
  for (const std::size_t place : places) items.push_back(std::move(entries[place].first));
  return items;
}

void add_lists(Library& library) {
  library.add("<list>.sum()", sum);
  library.add("<list>.min()", extreme);
  library.add("<list>.max()", extreme);
  library.add("<list>.isSorted()", in_order);
  library.add("<list>.indexOf(any)", position_in_list);
  library.add("<list>.lastIndexOf(any)", position_in_list);
  library.add("<list>.sort()", sort_list);
  library.add("<list>.slice(int, int)", slice);
  library.add("<list>.flatten(int?)", flatten);
  library.add("<list>.distinct()", distinct);
  library.add("<list>.reverse()", reverse_list);
  library.add("<any>.includes(any)", includes);
  library.add("lists.range(int)", count_up);
  library.add("sets.contains(list, list)",
              [](const Call& call) -> Value { return holds_all(call.list(0), call.list(1), call.budget); });
  library.add("sets.intersects(list, list)", intersects);
  library.add("sets.equivalent(list, list)", [](const Call& call) -> Value {
    return holds_all(call.list(0), call.list(1), call.budget) && holds_all(call.list(1), call.list(0), call.budget);
  });
}

}  // namespace berth::cel
