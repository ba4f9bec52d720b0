#include "simulator/input/source.h"

#include <utility>

namespace berth::simulator {

void Source::append(std::size_t bytes) {
  const std::size_t kept = buffer_.size();
  buffer_.resize(kept + bytes);
  const std::size_t got = read_(std::span(buffer_).subspan(kept));
  buffer_.resize(kept + got);
  ended_ = got < bytes;
}

void Source::fill() {
  constexpr std::size_t block = 64U << 10U;
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  buffer_.erase(0, std::exchange(at_, 0));
  append(block);
  while (!ended_ && (buffer_.ends_with(mark[0]) || buffer_.ends_with(mark.substr(0, 2)))) append(1);
  for (std::size_t at = buffer_.find(mark); at != std::string::npos; at = buffer_.find(mark, at))
    buffer_.erase(at, mark.size());
}

}  // namespace berth::simulator
