#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"
#include "client/tls.h"

namespace berth::controller {

struct ServingCertificate {
  client::KeyPair pair;
  // PEM: what a client must trust.
  std::string authority;

  bool operator==(const ServingCertificate&) const = default;
};

// A new EC P-256 key, and a certificate for `dns_name` that is its own authority and lasts ten years.
ServingCertificate make_certificate(const std::string& dns_name, Time now);

// Why `certificate` cannot serve `dns_name` at that time, if so.
std::optional<std::string> find_flaw(const ServingCertificate& certificate, const std::string& dns_name, Time when);

// The certificates in `pem` that have not expired.
std::string unexpired(std::string_view pem, Time now);
// When the first certificate in `pem` expires. Empty if there is none.
std::optional<Time> expiry_of(std::string_view pem);

}  // namespace berth::controller
