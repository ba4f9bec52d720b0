#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl/context.hpp>
#include <memory>
#include <string>
#include <string_view>

namespace berth::client {

// The TLS state that the connections of one client share.
struct TlsClient {
  boost::asio::ssl::context context{boost::asio::ssl::context::tls_client};
  // Resuming it spares a new connection the reading and checking of the server's certificate.
  std::shared_ptr<SSL_SESSION> session;
};

// A client's TLS connection. Asio's own stream keeps 68 KiB of buffers for as long as it lasts, and every watch has a
// connection. This one keeps buffers only while a record is on its way. Its steps throw system_error, as Asio's would.
class TlsSocket {
 public:
  TlsSocket(boost::asio::io_context& loop, std::shared_ptr<TlsClient> client);

  boost::asio::ip::tcp::socket& tcp() { return socket_; }
  SSL* ssl() const { return ssl_.get(); }
  const std::shared_ptr<TlsClient>& client() const { return client_; }

  // Once `tcp` is connected.
  boost::asio::awaitable<void> handshake();
  boost::asio::awaitable<void> write(std::string_view text);
  // Appends one record to `text`. Returns false once the server has said goodbye.
  boost::asio::awaitable<bool> read_some(std::string& text);

 private:
  // Takes the result of a call to OpenSSL, and returns that call's SSL_ERROR_ code unless it has failed for good.
  int outcome_of(int result) const;
  int read_record(std::string& text);
  boost::asio::awaitable<void> send_output();
  void offer_session();

  std::shared_ptr<TlsClient> client_;
  boost::asio::ip::tcp::socket socket_;
  std::unique_ptr<SSL, void (*)(SSL*)> ssl_;
  bool has_read_ = false;
};

}  // namespace berth::client
