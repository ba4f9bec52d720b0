#include <set>

#include "test/simulation/cluster/stand_in.h"
#include "test/simulation/fill.h"

namespace berth::simulation {
namespace {

constexpr Actor garbage_collector_actor = "gc";

class GarbageCollector final : public StandIn {
 public:
  explicit GarbageCollector(World& world) : StandIn(world) {}

 private:
  bool notice(const Change& change) override {
    if (!change.after) gone_.insert(change.before->uid);
    const Pod* pod = change.now<Pod>();
    if (pod != nullptr && is_stranded(*pod)) return true;
    return !change.after || change.after->deleted || has_lost_its_owners(*change.after);
  }

  void sync() override {
    const std::vector<Ptr<Object>> objects = world_.store.everything();
    for (const Ptr<Object>& object : objects) {
      if (has_lost_its_owners(*object)) remove(*object);
      if (object->deleted && !object->finalizers.empty()) finalize(*object, objects);
    }
    for (const Ptr<Pod>& pod : world_.store.all<Pod>()) {
      if (is_stranded(*pod)) world_.clock.later(world_.dice.up_to(40s), [this, pod] { remove_stranded(*pod); });
    }
  }

  bool has_lost_its_owners(const Object& object) const {
    return !object.owners.empty() && std::ranges::all_of(object.owners, [&](auto& uid) { return gone_.contains(uid); });
  }

  bool is_stranded(const Pod& pod) const {
    return !pod.node.empty() && !pod.has_ended() && !world_.store.find<Node>("", pod.node);
  }

  void remove(const Object& object) {
    if (!object.deleted) world_.store.remove(garbage_collector_actor, object.key, object.uid);
  }

  void remove_stranded(const Pod& seen) {
    const auto pod = std::static_pointer_cast<const Pod>(world_.store.latest(seen));
    if (!pod || !is_stranded(*pod)) return;
    world_.store.patch(garbage_collector_actor, pod->key,
                       {.body = R"({"status": {"phase": "Failed"}})", .of_status = true});
    world_.store.remove(garbage_collector_actor, pod->key, pod->uid, true);
  }

  // A Job or a namespace has at most one finalizer, which says what becomes of all that belongs to it.
  void finalize(const Object& object, const std::vector<Ptr<Object>>& objects) {
    const bool is_namespace = object.key.resource == "namespaces";
    if (!is_namespace && object.key.resource != Job::resource) return;
    bool any_left = false;
    for (const Ptr<Object>& other : objects) {
      if (is_namespace ? other->key.ns != object.key.name : !other->is_owned_by(object)) continue;
      any_left = true;
      object.has_finalizer("orphan") ? clear(*other, "ownerReferences") : remove(*other);
    }
    if (!any_left || object.has_finalizer("orphan")) clear(object, "finalizers");
  }

  void clear(const Object& object, std::string_view list) {
    world_.store.patch(garbage_collector_actor, object.key, {.body = fill(R"({"metadata": {"$": null}})", list)});
  }

  // UIDs.
  std::set<std::string> gone_;
};

}  // namespace

std::unique_ptr<StandIn> make_garbage_collector(World& world) { return std::make_unique<GarbageCollector>(world); }

}  // namespace berth::simulation
