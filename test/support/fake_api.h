#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "client/api_server.h"

namespace berth::test {

// An API server that answers only when the test does. It must outlive its watches.
class FakeApi final : public client::ApiServer {
 public:
  struct Watch {
    std::string path;
    Duration deadline;
    OnLine on_line;
    OnResponse ended;
  };

  void send(client::Request request, OnResponse done) override {
    pending_.emplace_back(std::move(request), std::move(done));
  }

  std::unique_ptr<client::Operation> watch(std::string path, Duration deadline, OnLine on_line,
                                           OnResponse ended) override {
    watches_.push_back(std::make_shared<Watch>(std::move(path), deadline, std::move(on_line), std::move(ended)));
    return std::make_unique<Handle>(*this, watches_.back());
  }

  std::size_t pending() const { return pending_.size(); }
  // The oldest request without an answer.
  const client::Request& next() const { return pending_.at(0).first; }

  void answer(int status, std::string body = "{}") {
    OnResponse done = std::move(pending_.at(0).second);
    pending_.pop_front();
    done({status, std::move(body)});
  }

  std::size_t watches() const { return watches_.size(); }
  // Of those that are open, oldest first.
  const Watch& open_watch(std::size_t index = 0) const { return *watches_.at(index); }
  void emit(std::string_view line, std::size_t index = 0) { std::shared_ptr(watches_.at(index))->on_line(line); }
  void end_watch(int status) { std::shared_ptr(watches_.at(0))->ended({status, "ended"}); }

 private:
  class Handle final : public client::Operation {
   public:
    Handle(FakeApi& api, std::shared_ptr<Watch> watch) : api_(api), watch_(std::move(watch)) {}
    ~Handle() override { std::erase(api_.watches_, watch_); }

   private:
    FakeApi& api_;
    std::shared_ptr<Watch> watch_;
  };

  std::deque<std::pair<client::Request, OnResponse>> pending_;
  std::vector<std::shared_ptr<Watch>> watches_;
};

}  // namespace berth::test
