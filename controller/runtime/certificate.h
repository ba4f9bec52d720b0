#pragma once

#include <optional>
#include <string>

#include "api/time.h"
#include "client/tls.h"

namespace berth::controller {

struct ServingCertificate {
  client::KeyPair pair;
  // PEM: what a client must trust.
  std::string authority;

  bool operator==(const ServingCertificate&) const = default;
};

// A new EC P-256 key, and a certificate for `dns_name` that is its own authority and lasts ten years.
ServingCertificate make_certificate(const std::string& dns_name, api::Time now);

// Why `certificate` cannot serve `dns_name` from `now` until a month later, if so.
std::optional<std::string> find_flaw(const ServingCertificate& certificate, const std::string& dns_name, api::Time now);

}  // namespace berth::controller
