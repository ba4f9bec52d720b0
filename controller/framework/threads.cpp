#include "controller/framework/threads.h"

#include <cstdlib>
#include <utility>

#include <pthread.h>
#include <spdlog/spdlog.h>

namespace berth::controller {

void give_up(std::string_view why) {
  spdlog::critical("exiting: {}", why);
  std::_Exit(EXIT_FAILURE);
}

std::jthread start_thread(const char* name, std::function<void(const std::stop_token&)> work) {
  return std::jthread([name, work = std::move(work)](const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), name);
    try {
      work(stop);
    } catch (const std::exception& error) {
      give_up(fmt::format("the thread {} failed: {}", name, error.what()));
    }
  });
}

std::jthread start_thread(const char* name, client::AsioLoop& loop) {
  return start_thread(name, [&loop](const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [&loop] { loop.stop(); });
    loop.run();
  });
}

}  // namespace berth::controller
