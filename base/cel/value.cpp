#include "base/cel/value.h"

#include <algorithm>
#include <cassert>

namespace berth::cel {

bool Map::contains(const Value& key) const { return find(key).has_value(); }

Value::Value(Quantity quantity) : kind_(Kind::Quantity), shared_(std::make_shared<Quantity>(quantity)) {}

Value::Value(Version version) : kind_(Kind::Version), shared_(std::make_shared<Version>(std::move(version))) {}

Value::Value(std::vector<Value> items) : kind_(Kind::List), depth_(1) {
  for (const Value& item : items) depth_ = std::max(depth_, item.depth_ + 1);
  shared_ = std::make_shared<List>(std::move(items));
}

Value::Value(Kind kind, std::string text) : kind_(kind), shared_(std::make_shared<std::string>(std::move(text))) {
  assert(kind >= Kind::String);
}

Value Value::of_nanos(Kind kind, __int128 nanos) {
  assert(kind == Kind::Timestamp || kind == Kind::Duration);
  Value value;
  value.kind_ = kind;
  value.shared_ = std::make_shared<__int128>(nanos);
  return value;
}

Value Value::some(Value content) {
  Value value = none();
  value.depth_ = content.depth_ + 1;
  value.shared_ = std::make_shared<Value>(std::move(content));
  return value;
}

Value Value::none() {
  Value value;
  value.kind_ = Kind::Optional;
  return value;
}

std::string_view Value::text() const {
  if (kind_ < Kind::String) return "";
  return *static_cast<const std::string*>(shared_.get());
}

__int128 Value::nanos() const {
  assert(kind_ == Kind::Timestamp || kind_ == Kind::Duration);
  return *static_cast<const __int128*>(shared_.get());
}

const Value* Value::content() const {
  return kind_ == Kind::Optional ? static_cast<const Value*>(shared_.get()) : nullptr;
}

std::string_view type_name(Kind kind) {
  switch (kind) {
    case Kind::Null: return "null_type";
    case Kind::Bool: return "bool";
    case Kind::Int: return "int";
    case Kind::Uint: return "uint";
    case Kind::Double: return "double";
    case Kind::List: return "list";
    case Kind::Map: return "map";
    case Kind::Optional: return "optional_type";
    case Kind::Quantity: return "kubernetes.Quantity";
    case Kind::Version: return "kubernetes.Semver";
    case Kind::Timestamp: return "google.protobuf.Timestamp";
    case Kind::Duration: return "google.protobuf.Duration";
    case Kind::String: return "string";
    case Kind::Bytes: return "bytes";
    case Kind::Type: return "type";
    case Kind::Url: return "kubernetes.URL";
    case Kind::Ip: return "net.IP";
    case Kind::Cidr: return "net.CIDR";
    case Kind::Format: return "kubernetes.NamedFormat";
    case Kind::Error: return "error";
  }
  std::unreachable();
}

std::optional<Kind> kind_named(std::string_view name) {
  for (Kind kind = Kind::Null; kind != Kind::Error; kind = static_cast<Kind>(std::to_underlying(kind) + 1)) {
    if (type_name(kind) == name) return kind;
  }
  return std::nullopt;
}

}  // namespace berth::cel
