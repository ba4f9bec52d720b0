// Input: a CEL expression, which may read `device`.

#include <array>
#include <memory>
#include <string>

#include "base/cel/common.h"
#include "base/cel/program.h"
#include "test/fuzz/target.h"

namespace berth::fuzz {
namespace {

using cel::Value;
using Outcome = std::expected<Value, std::string>;

// Has no bottom: any field that it does not know is another such map.
class Device final : public cel::Map {
 public:
  std::optional<Value> find(const Value& key) const override {
    if (key.text() == "driver") return "gpu.example.com";
    if (key.text() == "garbage") return "\xff\xc3";
    if (key.text() == "memory") return *Quantity::parse("80Gi");
    if (key.text() == "version") return *cel::Version::parse("1.2.3-rc.1");
    if (key.text().empty()) return std::nullopt;
    return std::make_shared<Device>();
  }
  cel::List keys() const override { return {"driver", "garbage", "memory", "next", "version"}; }
};

Outcome run(const cel::Program& program) {
  return program.evaluate(std::array{cel::Variable{"device", std::make_shared<Device>()}});
}

void check_error(const std::string& message) {
  require(!message.empty() && message.size() < 1000 && is_one_line(message), "an error is one short line", message);
}

void check_same(const Outcome& first, const Outcome& second, std::string_view property) {
  require(first.has_value() == second.has_value(), property);
  if (!first) return require(first.error() == second.error(), property, second.error());
  // NaN is not equal to itself, and a value may be too large to compare.
  cel::Budget for_itself;
  cel::Budget for_both;
  require(!equal(*first, *first, for_itself) || equal(*first, *second, for_both), property);
}

}  // namespace

void check(std::string_view input) {
  const auto program = cel::Program::compile(input);
  if (!program) return check_error(program.error());
  const Outcome outcome = run(*program);
  if (!outcome) check_error(outcome.error());
  require(!outcome || outcome->kind() != cel::Kind::Error, "an error is never a result");
  // Only a limit can refuse the brackets.
  const auto bracketed = cel::Program::compile("(" + std::string(input) + "\n)");
  check_same(outcome, run(bracketed.value_or(*program)), "brackets and a second run change nothing");
}

}  // namespace berth::fuzz
