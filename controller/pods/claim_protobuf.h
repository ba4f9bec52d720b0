// The writes to a ResourceClaim that has a driver's opaque parameters.
//
// The API server compares those byte for byte, in the spec and in the allocation, and refuses any change. Every patch,
// and every reply in JSON, spells them anew. So such a claim is read as protobuf, and put back with those bytes
// untouched.
#pragma once

#include <span>

#include "api/core/resource_claim.h"
#include "client/api_server.h"

namespace berth::controller::pods::protobuf {

client::Request get_claim(const api::ResourceClaim& claim);

// `stored` is the reply to `get_claim`. Both writes name the version of `claim`, and throw if `stored` is malformed.
client::Request protect_claim(const api::ResourceClaim& claim, std::string_view stored);
client::Request reserve_claim(const api::ResourceClaim& claim, std::string_view stored,
                              std::span<const api::ClaimConsumer> consumers);

}  // namespace berth::controller::pods::protobuf
