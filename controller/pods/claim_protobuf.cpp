#include "controller/pods/claim_protobuf.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <stdexcept>

namespace berth::controller::pods::protobuf {
namespace {

using Tag = protozero::pbf_tag_type;

constexpr std::string_view magic{"k8s\0", 4};

// The numbers of fields, from Kubernetes' `generated.proto` files.
namespace tag {
constexpr Tag envelope_object = 2;
constexpr Tag metadata = 1, status = 3;
constexpr Tag resource_version = 6, finalizer = 14;
constexpr Tag reserved_for = 2;
constexpr Tag consumer_group = 1, consumer_resource = 3, consumer_name = 4, consumer_uid = 5;
}  // namespace tag

std::string field(Tag tag, std::string_view value) {
  std::string encoded;
  protozero::pbf_writer(encoded).add_bytes(tag, value.data(), value.size());
  return encoded;
}

struct Split {
  // Of the last field that has the tag.
  std::string value;
  // Every field that has another tag, as it was.
  std::string others;
};

Split split(std::string_view message, Tag tag) {
  Split parts;
  protozero::pbf_reader reader(message.data(), message.size());
  while (reader.next()) {
    const bool is_wanted = reader.tag() == tag && reader.has_wire_type(protozero::pbf_wire_type::length_delimited);
    is_wanted ? void(parts.value = reader.get_bytes()) : reader.skip();
    const std::size_t size = message.size() - reader.length();
    if (!is_wanted) parts.others += message.substr(0, size);
    message.remove_prefix(size);
  }
  return parts;
}

// A field that is appended to a message replaces a single value, and extends a list.
client::Request put(const api::ResourceClaim& claim, std::string_view subresource, std::string_view stored,
                    const auto& edit) {
  if (!stored.starts_with(magic)) throw std::runtime_error("the API server did not send the claim as protobuf");
  const auto [object, envelope] = split(stored.substr(magic.size()), tag::envelope_object);
  const auto [metadata, rest] = split(object, tag::metadata);
  const std::string edited = edit(metadata + field(tag::resource_version, claim.meta.resource_version), rest);
  return {.method = client::Method::Put,
          .path = api::ResourceClaim::kind.path(claim.meta.key, subresource),
          .body = std::string(magic) + envelope + field(tag::envelope_object, edited),
          .content_type = client::content_type::protobuf,
          .urgency = client::Urgency::Binding};
}

}  // namespace

client::Request get_claim(const api::ResourceClaim& claim) {
  return {.path = api::ResourceClaim::kind.path(claim.meta.key),
          .urgency = client::Urgency::Binding,
          .accept = client::content_type::protobuf};
}

client::Request protect_claim(const api::ResourceClaim& claim, std::string_view stored) {
  return put(claim, "", stored, [](const std::string& metadata, const std::string& rest) {
    return field(tag::metadata, metadata + field(tag::finalizer, api::claim_finalizer.str())) + rest;
  });
}

client::Request reserve_claim(const api::ResourceClaim& claim, std::string_view stored,
                              std::span<const api::ClaimConsumer> consumers) {
  return put(claim, "status", stored, [&](const std::string& metadata, const std::string& rest) {
    const auto [old_status, spec] = split(rest, tag::status);
    std::string status = split(old_status, tag::reserved_for).others;
    for (const api::ClaimConsumer& each : consumers) {
      status +=
          field(tag::reserved_for,
                field(tag::consumer_group, each.api_group.str()) + field(tag::consumer_resource, each.resource.str()) +
                    field(tag::consumer_name, each.name.str()) + field(tag::consumer_uid, each.uid.str()));
    }
    return field(tag::metadata, metadata) + spec + field(tag::status, status);
  });
}

}  // namespace berth::controller::pods::protobuf
