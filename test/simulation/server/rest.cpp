#include "test/simulation/server/rest.h"

#include <stdexcept>

#include "base/json.h"
#include "test/simulation/fill.h"
#include "test/simulation/server/patches.h"

namespace berth::simulation {
namespace {

using client::Method;
using client::Response;

// Removes and returns what stands before the first `separator`.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view front = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(text.size(), front.size() + 1));
  return front;
}

std::string percent_decode(std::string_view text) {
  std::string plain(take_until(text, '%'));
  while (!text.empty()) {
    const std::string_view piece = take_until(text, '%');
    plain += static_cast<char>(std::stoi(std::string(piece.substr(0, 2)), nullptr, 16));
    plain += piece.substr(2);
  }
  return plain;
}

// `key` or `key=value`.
bool matches_labels(std::string_view selector, const Object& object) {
  if (selector.empty()) return true;
  const auto label = object.labels.find(take_until(selector, '='));
  return label != object.labels.end() && (selector.empty() || label->second == selector);
}

bool matches_fields(std::string_view selector, const Object& object) {
  constexpr std::string_view other_phase = "status.phase!=";
  constexpr std::string_view named = "metadata.name=";
  if (selector.starts_with(named)) return object.key.name == selector.substr(named.size());
  if (selector == "status.phase=Failed") return dynamic_cast<const Pod&>(object).phase == "Failed";
  while (!selector.empty()) {
    const std::string_view term = take_until(selector, ',');
    if (!term.starts_with(other_phase)) throw std::logic_error(fill("unknown field selector $", term));
    if (dynamic_cast<const Pod&>(object).phase == term.substr(other_phase.size())) return false;
  }
  return true;
}

}  // namespace

Target Target::parse(std::string_view url) {
  std::string_view path = take_until(url, '?');
  Target target;
  while (!url.empty()) {
    std::string_view pair = take_until(url, '&');
    const std::string_view name = take_until(pair, '=');
    target.query.emplace(name, percent_decode(pair));
  }
  // Past `/api/VERSION` or `/apis/GROUP/VERSION`.
  for (int skipped = path.starts_with("/apis/") ? 0 : 1; skipped < 4; ++skipped) take_until(path, '/');
  target.key.resource = take_until(path, '/');
  if (target.key.resource == "namespaces" && path.contains('/')) {
    target.key.ns = take_until(path, '/');
    target.key.resource = take_until(path, '/');
  }
  target.key.name = take_until(path, '/');
  target.subresource = path;
  return target;
}

std::string Target::parameter(std::string_view name) const {
  const auto found = query.find(name);
  return found == query.end() ? "" : found->second;
}

bool Target::selects(const Object& object) const {
  return object.key.resource == key.resource && matches_labels(parameter("labelSelector"), object) &&
         matches_fields(parameter("fieldSelector"), object);
}

std::optional<std::string> watch_event(const Target& target, const Change& change, std::size_t version) {
  constexpr std::string_view event = R"({"type": "$", "object": $})";
  const bool was = change.before && target.selects(*change.before);
  if (change.after && target.selects(*change.after)) return fill(event, was ? "MODIFIED" : "ADDED", change.after->text);
  if (!was) return std::nullopt;
  return fill(event, "DELETED",
              with_merge_patch(change.before->text, fill(R"({"metadata": {"resourceVersion": "$"}})", version)));
}

Response Rest::serve(Actor actor, const client::Request& request) {
  const Target target = Target::parse(request.path);
  const Key& key = target.key;
  if (request.method == Method::Get) {
    if (key.name.empty()) return list(target);
    const Ptr<Object> object = store_.find(key);
    return object ? Response{client::status::ok, object->text} : Response{client::status::not_found, "not found"};
  }
  if (request.method == Method::Patch) {
    return store_.patch(
        actor, key,
        {request.body, request.content_type, target.subresource == "status", target.parameter("fieldManager")});
  }
  if (request.method == Method::Put) return store_.patch(actor, key, {.body = request.body});
  if (request.method == Method::Post && key.name.empty()) {
    const std::string object = with_merge_patch(request.body, fill(R"({"metadata": {"namespace": "$"}})", key.ns));
    return store_.create(actor, object, !target.parameter("dryRun").empty());
  }

  JsonParser parser;
  const Json body = parser.parse(request.body);
  if (request.method == Method::Delete) {
    const Json version = body["preconditions"]["resourceVersion"];
    const Ptr<Object> stored = store_.find(key);
    JsonParser other;
    if (version && stored && other.parse(stored->text)["metadata"]["resourceVersion"].text() != version.text())
      return {client::status::conflict, "the object has been modified"};
    return store_.remove(actor, key, body["preconditions"]["uid"].text());
  }
  if (target.subresource != "binding") throw std::logic_error(fill("unknown request to $", request.path));
  return store_.bind(actor, key, body["metadata"]["uid"].text(), body["target"]["name"].text());
}

Response Rest::list(const Target& target) {
  const std::string token = target.parameter("continue");
  Listing rest = token.empty() ? oldest_listing(target) : listings_.at(std::stoul(token));
  std::erase_if(rest.objects, [&](const Ptr<Object>& object) { return !target.selects(*object); });
  const std::size_t size = std::min({rest.objects.size(), page_size_, std::stoul(target.parameter("limit"))});
  std::string items;
  for (std::size_t i = 0; i < size; ++i) items.append(i == 0 ? "" : ",").append(rest.objects[i]->text);
  rest.objects.erase(rest.objects.begin(), rest.objects.begin() + static_cast<std::ptrdiff_t>(size));

  const std::string next = rest.objects.empty() ? "" : std::to_string(listings_.size());
  if (!next.empty()) listings_.push_back(rest);
  return {client::status::ok,
          fill(R"({"metadata": {"resourceVersion": "$", "continue": "$", "remainingItemCount": $}, "items": [$]})",
               rest.version, next, rest.objects.size(), items)};
}

// A list that names a resourceVersion comes from a cache which is as far behind as that allows.
Rest::Listing Rest::oldest_listing(const Target& target) const {
  const std::vector<Change>& history = store_.history();
  const std::string floor = target.parameter("resourceVersion");
  Listing listing{history.size(), store_.all(target.key.resource)};
  while (!floor.empty() && listing.version > std::stoul(floor)) {
    const Change& undone = history[--listing.version];
    if (undone.object().key.resource != target.key.resource) continue;
    std::erase(listing.objects, undone.after);
    if (undone.before) listing.objects.push_back(undone.before);
  }
  return listing;
}

}  // namespace berth::simulation
