#include "client/secrets.h"

#include <algorithm>
#include <cctype>

#include "api/meta.h"

namespace berth::client {
namespace {

constexpr std::size_t longest_quoted = 400;
// The random part of a bootstrap token, which is the shortest that Kubernetes makes.
constexpr std::ptrdiff_t shortest_unbroken_secret = 16;
constexpr std::size_t shortest_dashed_secret = 32;

bool is_alphanumeric(unsigned char letter) { return std::isalnum(letter) != 0; }
bool is_in_word(unsigned char letter) { return is_alphanumeric(letter) || std::string_view("-_+=~").contains(letter); }

bool could_be_secret(std::string_view word) {
  if (std::ranges::none_of(word, [](unsigned char letter) { return std::isdigit(letter) || std::isupper(letter); })) {
    return false;
  }
  const auto alike = [](char letter, bool wanted) { return is_alphanumeric(letter) == wanted; };
  return word.size() >= shortest_dashed_secret ||
         std::search_n(word.begin(), word.end(), shortest_unbroken_secret, true, alike) != word.end();
}

std::size_t start_of_secret(std::string_view text) {
  for (auto at = text.begin(); at != text.end();) {
    const auto end = std::find_if_not(at, text.end(), is_in_word);
    if (could_be_secret({at, end})) return static_cast<std::size_t>(at - text.begin());
    at = std::find_if(end, text.end(), is_in_word);
  }
  return text.size();
}

}  // namespace

std::string without_secrets(std::string_view text) {
  // A kubeconfig in place of its path holds secrets of any shape.
  const std::size_t safe = std::min({start_of_secret(text), text.find("token:"), text.find("token\":")});
  const std::string_view kept = api::truncate_utf8(text.substr(0, safe), longest_quoted);
  std::string line;
  for (const char letter : kept) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ';
    line += letter == '\n' ? "\\n" : std::string(1, is_control ? ' ' : letter);
  }
  return kept.size() < text.size() ? line + "[the rest is hidden, since it may be secret]" : line;
}

}  // namespace berth::client
