#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "api/meta.h"
#include "controller/framework/controller_context.h"

namespace berth::controller {

// The writes that the API server keeps refusing, one for each key. It finds out by dry runs when one would be taken
// again, so that nothing is reserved or evicted just to try. I/O thread only.
class Refusals {
 public:
  // Makes the refused patch, for the object as it now is.
  using Patch = std::function<client::Request()>;

  struct Refusal {
    std::string why;
    // The object is too large, or has been refused for longer than a passing fault would explain.
    bool is_lasting = false;
  };

  // `changed` is called when a key's refusal becomes lasting, and when a dry run ends it.
  Refusals(ControllerContext& ctx, std::function<void(const api::ObjectKey&)> changed);

  // For every response to the write. `patch` is kept until the key is forgotten.
  void note(const api::ObjectKey& key, const client::Response& response, Patch patch);
  // The object has changed or gone. No dry run meets etcd's size limit, so only this ends a refusal for size.
  void forget(const api::ObjectKey& key) { records_.erase(key); }

  // Null unless the write is refused, and no earlier attempt whose reply was lost can still be stored.
  const Refusal* find(const api::ObjectKey& key) const;
  bool is_lasting(const api::ObjectKey& key) const;

 private:
  struct Record {
    std::optional<Instant> last_lost_reply;
    std::optional<Refusal> refusal;
    Instant since;
    Patch patch;
    std::shared_ptr<client::Operation> next_dry_run;
  };

  void plan_dry_run(const api::ObjectKey& key);
  void dry_run(const api::ObjectKey& key);

  ControllerContext& ctx_;
  std::function<void(const api::ObjectKey&)> changed_;
  std::unordered_map<api::ObjectKey, Record> records_;
};

}  // namespace berth::controller
