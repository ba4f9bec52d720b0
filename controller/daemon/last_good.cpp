#include "controller/daemon/last_good.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <functional>
#include <memory>
#include <nlohmann/json.hpp>

#include "client/connection.h"

namespace berth::controller {
namespace {

using namespace std::chrono_literals;

// A key is also part of a field manager's name, which may have 128 characters.
constexpr std::size_t longest_key = 100;
constexpr Duration fetch_patience = 3s;
constexpr Duration fetch_pause = 250ms;

std::string key_for(const std::string& file) {
  std::error_code ignored;
  std::string key = std::filesystem::absolute(file, ignored).lexically_normal();
  key.erase(0, key.size() - std::min(key.size(), longest_key - 1));
  std::ranges::replace_if(
      key, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '.' && letter != '-'; }, '_');
  return key.starts_with('_') ? key : "_" + key;
}

}  // namespace

LastGood::LastGood(const Name& ns, const std::string& file) : config_map_{ns, "berth-last-good"}, key_(key_for(file)) {}

client::Request LastGood::reading() const { return {.path = api::config_maps.path(config_map_)}; }

std::optional<config::InForce> LastGood::found_in(const client::Response& response) const {
  if (response.outcome() != client::Outcome::Done) return std::nullopt;
  try {
    JsonParser parser;
    const Json data = parser.parse(response.body)["data"];
    config::InForce texts{data[key_].string(), data[reloaded_key()].string()};
    return config::restore(texts, key_) ? std::optional(std::move(texts)) : std::nullopt;
  } catch (const DecodeError&) {
    return std::nullopt;
  }
}

// Each file has a field manager of its own, so that applying one leaves the keys of the others.
client::Request LastGood::writing(const config::InForce& texts) const {
  nlohmann::json body{{"apiVersion", api::config_maps.api_version}, {"kind", api::config_maps.name}};
  body["metadata"]["name"] = config_map_.name.str();
  body["data"][key_] = texts.started;
  if (!texts.reloaded.empty()) body["data"][reloaded_key()] = texts.reloaded;
  return {client::Method::Patch, api::config_maps.path(config_map_) + "?force=true&fieldManager=berth" + key_,
          body.dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace),
          client::content_type::apply_patch};
}

std::optional<config::InForce> LastGood::fetch(const client::Access& access, std::string_view version) const {
  client::AsioLoop loop;
  client::Connection connection(loop, access, version);
  std::optional<config::InForce> found;
  std::unique_ptr<client::Operation> pause;
  std::function<void()> read = [&] {
    connection.api.send(reading(), [&](const client::Response& response) {
      if (response.outcome() == client::Outcome::Unknown) {
        pause = loop.after(fetch_pause, read);
        return;
      }
      found = found_in(response);
      loop.stop();
    });
  };
  const auto deadline = loop.after(fetch_patience, [&] { loop.stop(); });
  read();
  loop.run();
  return found;
}

}  // namespace berth::controller
