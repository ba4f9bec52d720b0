#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "controller/server/http_server.h"

namespace berth::controller {

// The page of `berth dashboard` and its data, on loopback. Whoever can ask it has the user's rights, so it answers only
// to its own host names, to its own origin, and under a secret path.
class Dashboard {
 public:
  // Both may throw, with one line for the user.
  struct Source {
    std::function<std::string()> board;
    // Gets the request's query.
    std::function<std::string(const api::Query&)> explain;
  };

  // A port of zero takes any that is free. Throws std::runtime_error if it cannot listen.
  Dashboard(client::AsioLoop& loop, std::uint16_t port, Source source);

  std::string url() const;
  // For a command line, which other accounts can read: it leads to `url` once, and then nowhere.
  std::string single_use_url();

 private:
  HttpReply answer(const HttpRequest& request);
  bool is_own(std::string_view host) const;

  Source source_;
  // As `/SECRET/`.
  std::string root_;
  // Empty unless it is waiting to be used.
  std::string single_use_path_;
  HttpServer http_;
};

}  // namespace berth::controller
