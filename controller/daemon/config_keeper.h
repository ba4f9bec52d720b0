#pragma once

#include <expected>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/reload.h"
#include "controller/daemon/installation.h"
#include "controller/daemon/last_good.h"
#include "controller/framework/controller_context.h"
#include "controller/framework/events.h"

namespace berth::controller {

// The file that a Daemon's Configuration comes from.
struct ConfigSource {
  std::string path;
  LastGood last_good;
  config::InForce texts;
};

// A Configuration cannot be served with, and there is an earlier one that could.
struct Fallback {
  // One line, which names the keys.
  std::string why;
  config::InForce last_good;
};

// Stores the Configuration in force once this replica has become ready with it. Until then, a Configuration that
// differs from the last good one is on trial: it fails if it does not fit the manifests as that one did, or if the
// replica stays unready. The keeper belongs to the thread of its ControllerContext, and lives until that loop has
// stopped.
class ConfigKeeper {
 public:
  // `fall_back` is called at most once.
  ConfigKeeper(ControllerContext& ctx, std::optional<ConfigSource> source, std::function<void(Fallback)> fall_back);

  // `proceed` runs once the Configuration is seen to fit, so that it can do no harm to other replicas' certificate.
  void start(std::function<void()> proceed);
  void note_certificate() { awaiting_certificate_.reset(); }
  void note_ready();
  void note_reload(const std::string& text);
  // The last good one is about to matter, and may have been deleted along with the file.
  void note_rejection();

  const Installation& installation() const { return installation_; }

 private:
  using Take = std::function<void(const client::Response&)>;

  void read(const client::Request& request, const Take& take);
  void judge();
  void await(std::unique_ptr<client::Operation>& timer, Duration limit, const std::string& why);
  void fail(const std::string& why);
  void store();

  ControllerContext& ctx_;
  std::optional<ConfigSource> source_;
  std::function<void(Fallback)> fall_back_;
  std::function<void()> proceed_;
  Installation installation_;
  // The reads that have had no answer yet, by path, each with its pause before the next try.
  std::map<std::string, std::unique_ptr<client::Operation>> reading_;
  // As far as this replica knows.
  std::optional<config::InForce> stored_;
  std::unique_ptr<client::Operation> awaiting_certificate_;
  std::unique_ptr<client::Operation> awaiting_readiness_;
  bool is_ready_ = false;
  bool has_failed_ = false;
  bool is_storing_ = false;
  int failed_stores_ = 0;
  std::unique_ptr<client::Operation> next_store_;
};

// Says what became of a changed Configuration: in the log, and in an event on the ConfigMap in Berth's namespace.
void report_reload(const std::expected<config::Reload, std::string>& outcome, const Name& own_namespace,
                   EventSink& events);

}  // namespace berth::controller
