#include "client/tls_socket.h"

#include <openssl/err.h>
#include <openssl/ssl.h>

#include <array>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <utility>

namespace berth::client {

namespace asio = boost::asio;
using asio::awaitable;
using asio::use_awaitable;
using boost::system::system_error;

namespace {

// A copy, since OpenSSL spoils the session of a connection that is closed without a goodbye.
std::shared_ptr<SSL_SESSION> copy_of(const SSL_SESSION* session) {
  return {SSL_SESSION_dup(session), SSL_SESSION_free};
}

}  // namespace

TlsSocket::TlsSocket(asio::io_context& loop, std::shared_ptr<TlsClient> client)
    : client_(std::move(client)), socket_(loop), ssl_(SSL_new(client_->context.native_handle()), SSL_free) {
  if (!ssl_) throw std::bad_alloc();
  SSL_set_mode(ssl(), SSL_MODE_RELEASE_BUFFERS);
  SSL_set_read_ahead(ssl(), 1);
}

awaitable<void> TlsSocket::handshake() {
  socket_.non_blocking(true);
  // Asio sends the output, since OpenSSL's own writes would raise SIGPIPE.
  SSL_set_bio(ssl(), BIO_new_socket(socket_.native_handle(), BIO_NOCLOSE), BIO_new(BIO_s_mem()));
  if (client_->session) SSL_set_session(ssl(), copy_of(client_->session.get()).get());
  for (;;) {
    if (!socket_.is_open()) throw system_error(asio::error::operation_aborted);
    ERR_clear_error();
    const int outcome = outcome_of(SSL_connect(ssl()));
    if (outcome == SSL_ERROR_ZERO_RETURN) throw system_error(asio::error::eof);
    co_await send_output();
    if (outcome == SSL_ERROR_NONE) co_return;
    co_await socket_.async_wait(asio::socket_base::wait_read, use_awaitable);
  }
}

awaitable<void> TlsSocket::write(std::string_view text) {
  if (!socket_.is_open()) throw system_error(asio::error::operation_aborted);
  ERR_clear_error();
  if (outcome_of(SSL_write(ssl(), text.data(), static_cast<int>(text.size()))) != SSL_ERROR_NONE)
    throw system_error(asio::error::eof);
  return send_output();
}

// Waiting first saves a read that would find nothing, and lets the loop's other tasks run during a long reply.
awaitable<bool> TlsSocket::read_some(std::string& text) {
  int outcome = SSL_has_pending(ssl()) == 1 ? read_record(text) : SSL_ERROR_WANT_READ;
  while (outcome == SSL_ERROR_WANT_READ) {
    // A server that renews its keys or renegotiates waits for an answer.
    if (BIO_ctrl_pending(SSL_get_wbio(ssl())) > 0) co_await send_output();
    co_await socket_.async_wait(asio::socket_base::wait_read, use_awaitable);
    outcome = read_record(text);
  }
  co_return outcome == SSL_ERROR_NONE;
}

int TlsSocket::read_record(std::string& text) {
  // The descriptor of a closed socket may be another's by now.
  if (!socket_.is_open()) throw system_error(asio::error::operation_aborted);
  std::array<char, SSL3_RT_MAX_PLAIN_LENGTH> record;  // NOLINT(cppcoreguidelines-pro-type-member-init): filled next.
  ERR_clear_error();
  const int size = SSL_read(ssl(), record.data(), record.size());
  if (size <= 0) return outcome_of(size);
  text.append(record.data(), size);
  // The server's ticket comes after the handshake, and before any reply.
  if (!std::exchange(has_read_, true)) offer_session();
  return SSL_ERROR_NONE;
}

void TlsSocket::offer_session() {
  const SSL_SESSION* session = SSL_get_session(ssl());
  if (session != nullptr && SSL_SESSION_is_resumable(session) == 1) client_->session = copy_of(session);
}

int TlsSocket::outcome_of(int result) const {
  const int system_code = errno;
  const int outcome = SSL_get_error(ssl(), result);
  if (outcome == SSL_ERROR_NONE || outcome == SSL_ERROR_WANT_READ || outcome == SSL_ERROR_ZERO_RETURN) return outcome;
  const unsigned long code = ERR_get_error();
  if (outcome == SSL_ERROR_SYSCALL && system_code != 0)
    throw system_error(system_code, boost::system::system_category());
  if (code == 0 || ERR_GET_REASON(code) == SSL_R_UNEXPECTED_EOF_WHILE_READING)
    throw system_error(asio::ssl::error::stream_truncated);
  throw system_error(static_cast<int>(code), asio::error::get_ssl_category());
}

awaitable<void> TlsSocket::send_output() {
  BIO* output = SSL_get_wbio(ssl());
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(output, &bytes);
  if (size > 0) co_await asio::async_write(socket_, asio::buffer(bytes, size), use_awaitable);
  // Emptying a buffer clears all of it, so a large request's is not kept.
  size > SSL3_RT_MAX_PLAIN_LENGTH ? SSL_set0_wbio(ssl(), BIO_new(BIO_s_mem())) : void(BIO_reset(output));
}

}  // namespace berth::client
