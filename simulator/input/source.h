#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace berth::simulator {

// A file's bytes, a block at a time, and the line that they have reached. UTF-8 byte order marks are left out: files
// that were joined have them in the middle too.
class Source {
 public:
  // Fills as much of the buffer as there is input for, and returns how much that is.
  using Read = std::function<std::size_t(std::span<char>)>;

  explicit Source(Read read) : read_(std::move(read)) {}

  // What comes next: at least `bytes`, unless the input ends sooner. It lasts until the next call.
  std::string_view peek(std::size_t bytes = 1) {
    while (buffer_.size() - at_ < bytes && !ended_) fill();
    return std::string_view(buffer_).substr(at_);
  }
  void skip(std::size_t bytes) {
    for (; bytes > 0; --bytes) line_ += buffer_[at_++] == '\n' ? 1 : 0;
  }
  std::uint32_t line() const { return line_; }

 private:
  void fill();
  void append(std::size_t bytes);

  Read read_;
  std::string buffer_;
  std::size_t at_ = 0;
  std::uint32_t line_ = 1;
  bool ended_ = false;
};

}  // namespace berth::simulator
