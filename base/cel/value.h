#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/quantity.h"

namespace berth::cel {

class Value;
using List = std::vector<Value>;

// A read-only map. A host can implement it lazily.
class Map {
 public:
  virtual ~Map() = default;
  // Serves `.name`, `[key]`, `has()` and `.?name`. The key may be of any kind.
  virtual std::optional<Value> find(const Value& key) const = 0;
  // Serves `size()`, the macros and `==`. Results and costs are only as repeatable as this order.
  virtual std::vector<Value> keys() const = 0;
  // Serves `in`. By default, whether `find` has a value.
  virtual bool contains(const Value& key) const;
};

// A semantic version. Build metadata is dropped, since no comparison reads it.
struct Version {
  // Strictly semver 2.0. Empty when malformed, or when a number passes 64 bits.
  static std::optional<Version> parse(std::string_view text);

  bool operator==(const Version&) const = default;
  // By precedence, so a pre-release comes before its release.
  std::strong_ordering operator<=>(const Version& other) const;

  std::uint64_t major = 0;
  std::uint64_t minor = 0;
  std::uint64_t patch = 0;
  std::vector<std::string> prerelease;
};

enum class Kind : std::uint8_t {
  Null,
  Bool,
  Int,
  Uint,
  Double,
  List,
  Map,
  Optional,
  Quantity,
  Version,
  Timestamp,
  Duration,
  // The remaining kinds are stored as text.
  String,
  Bytes,
  Type,
  Url,
  Ip,
  Cidr,
  Format,
  // Only inside an evaluation, where `&&` and `||` may yet ignore it.
  Error,
};

// Immutable, and cheap to copy: copies share whatever is larger than a number.
class Value {
 public:
  Value() = default;
  Value(bool truth) : kind_(Kind::Bool), scalar_{.truth = truth} {}
  Value(int whole) : Value(std::int64_t{whole}) {}
  Value(std::int64_t whole) : kind_(Kind::Int), scalar_{.whole = whole} {}
  Value(std::uint64_t natural) : kind_(Kind::Uint), scalar_{.natural = natural} {}
  Value(double real) : kind_(Kind::Double), scalar_{.real = real} {}
  Value(std::string text) : Value(Kind::String, std::move(text)) {}
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(Quantity quantity);
  Value(Version version);
  Value(std::vector<Value> items);
  // `map` is not null. `depth` is that of its deepest value, where known.
  template <std::derived_from<Map> Derived>
  Value(std::shared_ptr<Derived> map, int depth = 0)
      : kind_(Kind::Map), depth_(depth + 1), shared_(std::shared_ptr<const Map>(std::move(map))) {}
  // For a kind that is stored as text.
  Value(Kind kind, std::string text);
  // For a timestamp, which counts from 1970, or a duration.
  static Value of_nanos(Kind kind, __int128 nanos);
  static Value some(Value content);
  static Value none();

  Kind kind() const { return kind_; }
  // How many containers are nested here.
  int depth() const { return depth_; }

  // Null unless the value is a T. `kind_of` lists the types that T may be.
  template <typename T>
  const T* as() const {
    if (kind_ != kind_of(static_cast<const T*>(nullptr))) return nullptr;
    return static_cast<const T*>(std::is_arithmetic_v<T> ? &scalar_ : shared_.get());
  }
  // Empty unless the kind is stored as text.
  std::string_view text() const;
  // Only for a timestamp or a duration.
  __int128 nanos() const;
  // Null unless the value is an optional that holds something.
  const Value* content() const;

 private:
  static constexpr Kind kind_of(const bool*) { return Kind::Bool; }
  static constexpr Kind kind_of(const std::int64_t*) { return Kind::Int; }
  static constexpr Kind kind_of(const std::uint64_t*) { return Kind::Uint; }
  static constexpr Kind kind_of(const double*) { return Kind::Double; }
  static constexpr Kind kind_of(const std::string*) { return Kind::String; }
  static constexpr Kind kind_of(const List*) { return Kind::List; }
  static constexpr Kind kind_of(const Map*) { return Kind::Map; }
  static constexpr Kind kind_of(const Quantity*) { return Kind::Quantity; }
  static constexpr Kind kind_of(const Version*) { return Kind::Version; }

  // Not a std::variant: one of twenty alternatives would slow the build of every file that includes this.
  Kind kind_ = Kind::Null;
  int depth_ = 0;
  union {
    bool truth;
    std::int64_t whole;
    std::uint64_t natural;
    double real;
  } scalar_{};
  std::shared_ptr<const void> shared_;
};

// The name that `type()` gives.
std::string_view type_name(Kind kind);
std::optional<Kind> kind_named(std::string_view name);

}  // namespace berth::cel
