#include "client/fence.h"

#include <utility>

namespace berth::client {

void Fence::exchange(const Request& request, const SharedCredential& credential, OnReply on_reply) {
  if (request.method == Method::Get) return inner_.exchange(request, credential, std::move(on_reply));
  // Counted first, so that whoever closes the fence and then finds none out has missed none.
  ++writes_out_;
  if (closed_ || loop_.now() >= end_.load()) {
    --writes_out_;
    if (!closed_) on_overdue_();
    return;
  }
  inner_.exchange(request, credential, [this, on_reply = std::move(on_reply)](Reply reply) mutable {
    if (reply.response.outcome() == Outcome::Unknown) last_doubt_ = loop_.now();
    --writes_out_;
    on_reply(std::move(reply));
  });
}

std::unique_ptr<Operation> Fence::stream(const std::string& path, const SharedCredential& credential, Duration deadline,
                                         ApiServer::OnLine on_line, OnReply ended) {
  return inner_.stream(path, credential, deadline, std::move(on_line), std::move(ended));
}

}  // namespace berth::client
