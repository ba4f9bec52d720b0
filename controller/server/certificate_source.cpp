#include "controller/server/certificate_source.h"

#include <spdlog/spdlog.h>

#include <stdexcept>
#include <utility>

#include "config/load.h"

namespace berth::controller {
namespace {

constexpr Duration reading_interval = std::chrono::seconds{2};

client::KeyPair read_pair(const std::filesystem::path& folder) {
  const auto certificate = config::read_file(folder / "tls.crt");
  const auto key = config::read_file(folder / "tls.key");
  if (!certificate || !key) throw std::runtime_error(certificate ? key.error() : certificate.error());
  return {*certificate, *key};
}

}  // namespace

void CertificateFiles::start() {
  read();
  next_reading_ = loop_.after(reading_interval, [this] { start(); });
}

void CertificateFiles::read() {
  try {
    const client::KeyPair pair = read_pair(folder_);
    if (!served_.empty() && pair == served_) return;
    if (const auto flaw = client::find_flaw(pair)) throw std::runtime_error(std::string(*flaw));
    callbacks_.serve(pair);
    last_problem_.clear();
    spdlog::info("serving the certificate in {}", folder_.string());
    if (std::exchange(served_, pair).empty()) callbacks_.trusted();
  } catch (const std::runtime_error& problem) {
    if (std::exchange(last_problem_, problem.what()) == problem.what()) return;
    spdlog::warn("cannot use the certificate in {}: {}", folder_.string(), problem.what());
  }
}

}  // namespace berth::controller
