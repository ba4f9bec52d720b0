#include "informers/marks.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <optional>
#include <utility>

#include "api/mark.h"

namespace berth::informers {
namespace {

client::Request annotating(const api::Kind& kind, const api::ObjectKey& key, std::string_view json_value) {
  return {client::Method::Patch, kind.path(key),
          fmt::format(R"({{"metadata":{{"annotations":{{"{}":{}}}}}}})", api::annotation::mark.str(), json_value),
          client::content_type::merge_patch};
}

// The result of `read` on a good reply, or an empty result for any other reply.
template <typename Read>
auto read_reply(const client::Response& response, Read read) -> decltype(read(Json{})) {
  if (response.outcome() != client::Outcome::Done) return {};
  try {
    JsonParser parser;
    return read(parse_leniently(parser, response.body));
  } catch (const DecodeError&) {
    return {};
  }
}

}  // namespace

bool Mark::is_on(Json object) const {
  return object["metadata"]["annotations"][api::annotation::mark.str()].text() == value;
}

void mark_object(client::ApiServer& api, const Mark& mark, const api::ObjectKey& key, OnMarked done) {
  const auto take = [&api, mark, key, done = std::move(done)](const client::Response& response) {
    const client::Outcome outcome = response.outcome();
    if (outcome != client::Outcome::Done)
      spdlog::info("listing all {}, since {} could not be marked: {}", mark.kind.plural, key.string(),
                   response.describe());
    if (outcome == client::Outcome::Done || outcome == client::Outcome::Unknown)
      api.send(annotating(mark.kind, key, "null"), [](const client::Response& /*response*/) {});
    // A webhook may have dropped the annotation, and a write that changes nothing keeps the object's old version.
    done(read_reply(response, [&](Json stored) {
      return mark.is_on(stored) ? stored["metadata"]["resourceVersion"].string() : "";
    }));
  };
  api.send(annotating(mark.kind, key, fmt::format(R"("{}")", mark.value)), take);
}

void mark_large_kind(client::ApiServer& api, const Mark& mark, std::size_t least_objects, OnMarked done) {
  const auto first_of_many = [least_objects](Json page) -> std::optional<api::ObjectKey> {
    const std::size_t listed = page["items"].size();
    if (listed == 0 || listed + page["metadata"]["remainingItemCount"].integer() < least_objects) return std::nullopt;
    return api::decode_meta(*page["items"].items()).key;
  };
  api.send({.path = mark.kind.collection_path() + "?limit=1"},
           [&api, mark, first_of_many, done = std::move(done)](const client::Response& response) {
             const std::optional<api::ObjectKey> first = read_reply(response, first_of_many);
             first ? mark_object(api, mark, *first, done) : done({});
           });
}

}  // namespace berth::informers
