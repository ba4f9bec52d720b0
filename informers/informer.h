#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/meta.h"
#include "base/json.h"
#include "client/api_server.h"
#include "client/event_loop.h"
#include "informers/store.h"

namespace berth::informers {

class Reflector;
struct ReflectorContext;

enum class Need : std::uint8_t {
  // The set is not synced until the kind has been listed.
  Required,
  // The same, unless the API server does not serve the kind, or forbids it. Then it is asked again once a minute.
  Optional,
  // Like `Optional`, but nothing is asked until the kind is first expected.
  OnDemand,
};

// What the last list came to. Only while a kind is `Listed` is an object that the store lacks likely to be gone.
enum class Availability : std::uint8_t { Unlisted, Listed, NotInstalled, Forbidden };

// A later stage lists only once all earlier ones have synced. A source without one lists beside them all.
using Stage = std::optional<int>;

// Which objects to follow, and how to read them.
struct Source {
  // Without a plural, that is asked of the API server.
  api::Kind kind;
  std::string field_selector;
  std::string label_selector;
  Stage stage = 0;
  // Throws DecodeError.
  std::function<Store::Entry(Json)> decode;
  Need need = Need::Required;
};

// One source's store, and how well that follows the API server.
class Subscription {
 public:
  virtual ~Subscription() = default;

  Store& store() { return store_; }
  Availability availability() const { return availability_; }
  // The handler runs after the store's own.
  void on_availability(std::function<void()> handler) { handlers_.push_back(std::move(handler)); }
  virtual void expect() = 0;

 protected:
  void become(Availability availability);

 private:
  Store store_;
  Availability availability_ = Availability::Unlisted;
  std::vector<std::function<void()>> handlers_;
};

// Which kinds may be proved current by a mark (informers/marks.h), in place of a list from etcd.
struct Marking {
  std::vector<api::Kind> kinds;
  // Listing fewer objects costs too little to be worth a write.
  std::size_t least_objects = 500;
};

// Lists and then watches for all informers, and owns their stores. It belongs to its loop's thread, and takes no locks.
class InformerSet {
 public:
  // Called once for each version of an object that cannot be decoded. The store keeps that object's last good version.
  using OnUndecodable = std::function<void(const api::ObjectRef& object, std::string_view problem)>;

  // `seed` decides the jitter of watches and retries. Without one, it differs from process to process.
  InformerSet(client::EventLoop& loop, client::ApiServer& api, OnUndecodable on_undecodable,
              std::optional<std::uint32_t> seed = {});
  ~InformerSet();

  // Only before `start`.
  Subscription& add(Source source);
  // `on_all_synced` runs once, when every store holds a complete list and its handlers have seen it.
  // Until then, and after any failure, the set keeps trying.
  void start(std::function<void()> on_all_synced);
  // Marks or lists each kind, stage by stage. `done` runs once the stores hold all that was written before this call.
  // Only once synced, and not while another call is under way.
  void catch_up(std::function<void()> done);
  // Lets `start` and `catch_up` write. Call it only for a replica that leads.
  void allow(Marking marking);
  // The plural of a required kind whose watch has been dead for a minute. Empty if there is none.
  std::string_view stale_kind() const;

 private:
  void start_next_stage();
  void note_synced(Stage stage);

  std::unique_ptr<ReflectorContext> context_;
  std::function<void()> on_all_synced_;
  std::vector<std::unique_ptr<Reflector>> reflectors_;
  std::size_t started_ = 0;
  std::size_t unsynced_ = 0;
  std::size_t unsynced_in_stage_ = 0;
};

// A typed store that follows the API server. `T` has a static `kind`, a static `decode(Json)` and a `meta`.
// The store belongs to the I/O thread. Its objects never change, so a Ptr may go to any thread.
template <typename T>
class Informer {
 public:
  using Ptr = std::shared_ptr<const T>;

  struct Options {
    // In query form, not yet percent-encoded. An object that stops matching counts as deleted.
    std::string field_selector;
    std::string label_selector;
    Stage stage = 0;
    // In place of `T::decode`.
    std::function<T(Json)> decode;
    Need need = Need::Required;
    // In place of `T::kind`. Its text must outlive the set.
    std::optional<api::Kind> kind;
  };

  // Only before the set starts.
  explicit Informer(InformerSet& set, Options options = {})
      : subscription_(set.add(source_of(std::move(options)))), store_(subscription_.store()) {}

  // A null `before` means added, and a null `after` deleted. The store is updated first, and handlers run in the order
  // of their registration. The same name with a new UID is a delete and then an add. A relist may skip any number of
  // versions, and calls nothing for an unchanged one.
  void on_change(std::function<void(const Ptr& before, const Ptr& after)> handler) {
    store_.on_change([handler = std::move(handler)](const Store::Entry& before, const Store::Entry& after) {
      handler(typed(before), typed(after));
    });
  }

  // Null when there is no such object.
  Ptr get(const api::ObjectKey& key) const {
    const Store::Entry* entry = store_.find(key);
    return entry == nullptr ? nullptr : typed(*entry);
  }

  // Calls `visit(const Ptr&)` for each object, in no particular order.
  template <typename Visit>
  void for_each(const Visit& visit) const {
    for (const auto& [key, entry] : store_.entries()) visit(typed(entry));
  }

  std::size_t size() const { return store_.entries().size(); }

  // Stores another reading of an object's present version, for a kind whose decoding depends on other objects.
  void overwrite(T object) { store_.overwrite(entry_of(std::move(object))); }

  Availability availability() const { return subscription_.availability(); }
  void on_availability(std::function<void()> handler) { subscription_.on_availability(std::move(handler)); }
  // There is a sign that the kind exists, so unless it is listed already, that is tried now. Cheap to repeat.
  void expect() { subscription_.expect(); }

 private:
  static Ptr typed(const Store::Entry& entry) { return std::static_pointer_cast<const T>(entry.object); }

  static Store::Entry entry_of(T decoded) {
    Ptr object = std::make_shared<const T>(std::move(decoded));
    const api::ObjectMeta* meta = &object->meta;
    return {std::move(object), meta};
  }

  static Source source_of(Options options) {
    if constexpr (requires(Json json) { T::decode(json); }) {
      if (!options.decode) options.decode = [](Json json) { return T::decode(json); };
    }
    if constexpr (requires { api::Kind{T::kind}; }) {
      if (!options.kind) options.kind = T::kind;
    }
    return {options.kind.value(),
            std::move(options.field_selector),
            std::move(options.label_selector),
            options.stage,
            [decode = std::move(options.decode)](Json json) { return entry_of(decode(json)); },
            options.need};
  }

  Subscription& subscription_;
  Store& store_;
};

}  // namespace berth::informers
