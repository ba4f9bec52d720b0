// Which proxy leads to the API server, by kubectl's rules, and how a connection gets through it.
#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <string_view>

#include "client/access.h"

namespace berth::client {

// Reads `http://` or `socks5://`, then `[USER:PASSWORD@]HOST[:PORT]`. Throws AccessError, which quotes none of it.
Proxy parse_proxy(std::string_view url);

// Whether HTTPS_PROXY is not for this server: it is on loopback, or an entry of `no_proxy` covers it.
bool bypasses_proxy(const ServerUrl& server, std::string_view no_proxy);

// Has the proxy, to which `socket` is connected, pass the connection on to `server`. Throws AccessError if it will not,
// and system_error if the connection breaks.
boost::asio::awaitable<void> tunnel(boost::asio::ip::tcp::socket& socket, const Proxy& proxy, const ServerUrl& server);

}  // namespace berth::client
