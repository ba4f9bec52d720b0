#include "controller/runtime/certificate_files.h"

#include <spdlog/spdlog.h>

#include <expected>
#include <utility>

#include "config/load.h"

namespace berth::controller {
namespace {

constexpr api::Duration reading_interval = std::chrono::seconds{2};

std::expected<client::KeyPair, std::string> read_pair(const std::filesystem::path& folder) {
  const auto certificate = config::read_file(folder / "tls.crt");
  const auto key = config::read_file(folder / "tls.key");
  if (!certificate || !key) return std::unexpected(certificate ? key.error() : certificate.error());
  return client::KeyPair{*certificate, *key};
}

}  // namespace

void CertificateFiles::start() {
  read();
  next_reading_ = loop_.after(reading_interval, [this] { start(); });
}

void CertificateFiles::read() {
  auto pair = read_pair(folder_);
  if (pair && !served_.empty() && *pair == served_) return;
  if (const std::string problem{pair ? client::find_flaw(*pair).value_or("") : pair.error()}; !problem.empty()) {
    if (std::exchange(last_problem_, problem) != problem) {
      spdlog::warn("cannot use the certificate in {}: {}", folder_.string(), problem);
    }
    return;
  }
  last_problem_.clear();
  spdlog::info("serving the certificate in {}", folder_.string());
  const bool is_first = std::exchange(served_, std::move(*pair)).empty();
  callbacks_.serve(served_);
  if (is_first) callbacks_.trusted();
}

}  // namespace berth::controller
