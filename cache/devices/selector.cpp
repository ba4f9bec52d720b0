#include "cache/devices/selector.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <vector>

namespace berth::cache {
namespace {

// Far more than a selector usually costs.
constexpr std::int64_t credit_per_device = 1000;

// The device that an expression is looking at.
struct Inspection {
  const api::Device& device;
  bool has_read_an_identifier = false;
};

cel::Value to_cel(const api::AttributeValue& value) {
  const std::string_view text = value.text.str();
  switch (value.type) {
    case api::AttributeValue::Type::Int: {
      std::int64_t number = 0;
      std::from_chars(text.begin(), text.end(), number);
      return cel::Value(number);
    }
    case api::AttributeValue::Type::Bool: return cel::Value(text == "true");
    case api::AttributeValue::Type::Version:
      if (auto version = cel::Version::parse(text)) return cel::Value(*std::move(version));
      break;
    case api::AttributeValue::Type::String: break;
  }
  return cel::Value(std::string(text));
}

template <typename View, typename... Arguments>
cel::Value view(Arguments&&... arguments) {
  return cel::Value(std::shared_ptr<const cel::Map>(std::make_shared<View>(std::forward<Arguments>(arguments)...)));
}

enum class Facts : std::uint8_t { Attributes, Capacities };

std::vector<std::string_view> qualified_names(const api::DeviceTraits& traits, Facts facts) {
  std::vector<std::string_view> names;
  if (facts == Facts::Attributes) {
    for (const api::DeviceAttribute& each : traits.attributes) names.push_back(each.name.str());
  } else {
    for (const api::DeviceCapacity& each : traits.capacities) names.push_back(each.qualified_name.str());
  }
  return names;
}

// `device.attributes[domain]`, or `device.capacity[domain]`.
class DomainView final : public cel::Map {
 public:
  DomainView(Inspection& inspection, Facts facts, const std::string& domain)
      : inspection_(inspection), facts_(facts), prefix_(domain + "/") {}

  std::optional<cel::Value> find(const cel::Value& key) const override {
    const auto* name = key.as<std::string>();
    if (name == nullptr) return std::nullopt;
    const api::DeviceTraits& traits = *inspection_.device.traits;
    const std::vector<std::string_view> names = qualified_names(traits, facts_);
    const auto index = static_cast<std::size_t>(std::ranges::find(names, prefix_ + *name) - names.begin());
    if (index == names.size()) return std::nullopt;
    if (facts_ == Facts::Capacities) return cel::Value(Quantity::from_millis(traits.capacities[index].value));
    inspection_.has_read_an_identifier |= traits.attributes[index].is_identifier;
    return inspection_.device.attribute(traits.attributes[index].name).transform(to_cel);
  }

  std::vector<cel::Value> keys() const override {
    std::vector<cel::Value> keys;
    for (const std::string_view name : qualified_names(*inspection_.device.traits, facts_)) {
      if (name.starts_with(prefix_)) keys.emplace_back(std::string(name.substr(prefix_.size())));
    }
    return keys;
  }

 private:
  Inspection& inspection_;
  Facts facts_;
  std::string prefix_;
};

// `device.attributes`, or `device.capacity`. A domain that the device lacks reads as empty.
class DomainsView final : public cel::Map {
 public:
  DomainsView(Inspection& inspection, Facts facts) : inspection_(inspection), facts_(facts) {}

  std::optional<cel::Value> find(const cel::Value& key) const override {
    const auto* domain = key.as<std::string>();
    return domain == nullptr ? std::nullopt : std::optional(view<DomainView>(inspection_, facts_, *domain));
  }

  std::vector<cel::Value> keys() const override {
    std::vector<std::string_view> domains;
    for (const std::string_view name : qualified_names(*inspection_.device.traits, facts_)) {
      const std::string_view domain = name.substr(0, name.find('/'));
      if (std::ranges::count(domains, domain) == 0) domains.push_back(domain);
    }
    std::vector<cel::Value> keys;
    keys.reserve(domains.size());
    for (const std::string_view domain : domains) keys.emplace_back(std::string(domain));
    return keys;
  }

  bool contains(const cel::Value& key) const override {
    const auto* domain = key.as<std::string>();
    return domain != nullptr && !DomainView(inspection_, facts_, *domain).keys().empty();
  }

 private:
  Inspection& inspection_;
  Facts facts_;
};

class DeviceView final : public cel::Map {
 public:
  explicit DeviceView(Inspection& inspection) : inspection_(inspection) {}

  std::optional<cel::Value> find(const cel::Value& key) const override {
    const auto* field = key.as<std::string>();
    if (field == nullptr) return std::nullopt;
    if (*field == "driver") return cel::Value(inspection_.device.traits->driver.string());
    if (*field == "attributes") return view<DomainsView>(inspection_, Facts::Attributes);
    if (*field == "capacity") return view<DomainsView>(inspection_, Facts::Capacities);
    if (*field == "allowMultipleAllocations") return cel::Value(inspection_.device.traits->is_shareable);
    return std::nullopt;
  }

  std::vector<cel::Value> keys() const override {
    std::vector<cel::Value> keys;
    for (const char* field : {"driver", "attributes", "capacity", "allowMultipleAllocations"})
      keys.emplace_back(std::string(field));
    return keys;
  }

 private:
  Inspection& inspection_;
};

DeviceSelector::Verdict evaluate(const cel::Program& program, Inspection& inspection, cel::Budget& budget) {
  const auto result = program.evaluate(std::array{cel::Variable{"device", view<DeviceView>(inspection)}}, budget);
  if (!result) return {.error = result.error()};
  const bool* selects = result->as<bool>();
  return selects != nullptr ? DeviceSelector::Verdict{*selects} : DeviceSelector::Verdict{.error = "not a boolean"};
}

}  // namespace

const DeviceSelector::Verdict& DeviceSelector::test_further(const api::Device& device) {
  std::size_t hash = device.traits->hash;
  for (const Name& identifier : device.identifiers) hash = mix_hash(hash, identifier.hash());
  if (const auto known = by_device_.find(hash); known != by_device_.end()) return known->second;

  ++evaluations_;
  Inspection inspection{device};
  cel::Budget budget;
  Verdict verdict{.error = program_ ? "it costs too much to evaluate on so many devices" : program_.error()};
  if (program_ && credit_ > 0) {
    verdict = evaluate(*program_, inspection, budget);
    credit_ += credit_per_device - static_cast<std::int64_t>(budget.spent());
  }
  has_failed_ |= !verdict.error.empty();
  return (inspection.has_read_an_identifier ? by_device_[hash] : by_traits_[device.traits->hash]) = std::move(verdict);
}

void DeviceSelector::forget() {
  by_traits_ = {};
  by_device_ = {};
  credit_ = cel::most_cost;
}

}  // namespace berth::cache
