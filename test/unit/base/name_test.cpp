#include <catch2/catch.hpp>
#include <optional>

#include "base/name.h"

namespace berth::name_test {
namespace {

TEST_CASE("a name's text lives as long as its last user") {
  const std::size_t before = Name::interned();
  std::optional<Name> first = "seen nowhere else";
  std::optional<Name> second = "seen nowhere else";
  CHECK(first == second);
  first.reset();
  CHECK(Name::interned() == before + 1);
  second.reset();
  CHECK(Name::interned() == before);
}

}  // namespace
}  // namespace berth::name_test
