#pragma once

#include <expected>
#include <string>

#include "config/reload.h"
#include "controller/runtime/events.h"

namespace berth::controller {

// Says what became of a changed Configuration: in the log, and in an event on the ConfigMap in Berth's namespace.
void report_reload(const std::expected<config::Reload, std::string>& outcome, const Name& own_namespace,
                   EventSink& events);

}  // namespace berth::controller
