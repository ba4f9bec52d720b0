#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "test/simulation/server/store.h"

namespace berth::simulation {

// A request's path and query.
struct Target {
  static Target parse(std::string_view url);

  // Empty if the query lacks it.
  std::string parameter(std::string_view name) const;
  bool selects(const Object& object) const;

  // Without a name for a collection.
  Key key;
  std::string subresource;
  Strings query;
};

// The line that a watch of `target` gets for the change that made `version`, if any.
std::optional<std::string> watch_event(const Target& target, const Change& change, std::size_t version);

// Turns requests into the Store's calls. Every resource is served, if only as empty.
// A request that it does not understand throws, so that a new kind of write cannot pass untested.
class Rest {
 public:
  // A page may be shorter than the client asks for.
  Rest(Store& store, std::size_t page_size) : store_(store), page_size_(page_size) {}

  client::Response serve(Actor actor, const client::Request& request);

 private:
  // What is left of a list, as it was at the first page.
  struct Listing {
    std::size_t version = 0;
    std::vector<Ptr<Object>> objects;
  };

  client::Response list(const Target& target);
  Listing oldest_listing(const Target& target) const;

  Store& store_;
  std::size_t page_size_;
  // The token of a page is an index.
  std::vector<Listing> listings_;
};

}  // namespace berth::simulation
