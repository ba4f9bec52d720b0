#include "controller/metrics/process.h"

#include <sys/resource.h>
#include <unistd.h>

#include <ctime>
#include <filesystem>
#include <fstream>

#include "controller/metrics/own.h"

namespace berth::controller::metrics {
namespace {

void read_memory(Sheet& sheet) {
  double mapped_pages = 0;
  double resident_pages = 0;
  if (std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages) {
    sheet.set(own::memory, {}, resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE)));
  }
}

void read_files(Sheet& sheet) {
  if (rlimit limit{}; getrlimit(RLIMIT_NOFILE, &limit) == 0) {
    sheet.set(own::max_files, {}, static_cast<double>(limit.rlim_cur));
  }
  std::error_code error;
  const std::filesystem::directory_iterator files("/proc/self/fd", error);
  if (!error) sheet.set(own::open_files, {}, static_cast<double>(std::distance(files, {})));
}

}  // namespace

void read_process(Sheet& sheet) {
  sheet.set(own::cpu, {}, static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  read_memory(sheet);
  read_files(sheet);
}

}  // namespace berth::controller::metrics
