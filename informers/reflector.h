#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

#include "informers/discovery.h"
#include "informers/informer.h"
#include "informers/marks.h"

namespace berth::informers {

// The state that the reflectors of one set share.
struct ReflectorContext {
  client::EventLoop& loop;
  client::ApiServer& api;
  InformerSet::OnUndecodable on_undecodable;
  Discovery discovery{loop, api};
  Marking marking{};
  // For watch events of ordinary size.
  JsonParser parser{};
  std::minstd_rand random{std::random_device{}()};
  // When each complaint of the last minute was logged.
  std::map<std::string, Instant> complaints{};
};

// Keeps one store in step with the API server: a paged list, then watches from its resourceVersion.
// A Reflector must live until the loop has stopped.
class Reflector final : public Subscription {
 public:
  Reflector(ReflectorContext& context, Source source) : context_(context), source_(std::move(source)) {}

  Stage stage() const { return source_.stage; }
  // `on_synced` runs once: when the store has all that was written before this call, or there is no list to wait for.
  void sync(std::function<void()> on_synced);
  void expect() override;
  // Whether the kind is required, its last attempt failed, and the API server has sent nothing of it for a minute.
  bool is_stale() const;
  std::string_view plural() const { return source_.kind.plural; }

 private:
  // The resourceVersion of each object that could not be decoded.
  using Undecodable = std::unordered_map<api::ObjectKey, std::string>;

  struct PartialList {
    JsonParser parser;
    std::vector<Store::Entry> entries;
    Undecodable undecodable;
  };

  // A mark that is being waited for.
  struct Proof {
    Mark mark;
    // Empty until the mark is known to be stored.
    std::string version;
    std::unique_ptr<client::Operation> patience;
  };

  static constexpr int full_page = 250;

  std::string path(std::string_view query) const;

  void prove();
  void list();
  void list_from(std::string_view floor);
  void discover_plural();
  void request_page(const std::shared_ptr<PartialList>& listing, std::string_view position);
  void take_page(const std::shared_ptr<PartialList>& listing, const client::Response& response);
  void finish_list(PartialList& listing, std::string_view version);
  void list_failed(const client::Response& response);
  void do_without(const client::Response& response);
  void note_synced();

  void watch();
  void take_line(std::string_view line);
  void take_event(Json event);
  void watch_ended(const client::Response& response);

  // The store's entry for `object`: itself, or else its last good version, or else nothing.
  std::optional<Store::Entry> decode(Json object, Undecodable& undecodable);
  void complain(const client::Response& response);
  void retry(void (Reflector::*step)());

  ReflectorContext& context_;
  Source source_;
  Name discovered_plural_;
  std::function<void()> on_synced_;
  Undecodable undecodable_;
  std::string version_;
  int page_size_ = full_page;
  // The list under way. Pages of any other are ignored.
  std::shared_ptr<PartialList> listing_;
  std::optional<Proof> proof_;
  // The watch, or the wait before the next attempt.
  std::unique_ptr<client::Operation> operation_;
  std::optional<Instant> watching_since_;
  int failures_ = 0;
  // When the API server last sent a list or an event, or ended a watch properly. Empty before the first list.
  std::optional<Instant> heard_at_;
  Instant failed_at_;
  // Nothing is under way but, at most, the long wait before the next look for a kind that is missing.
  bool resting_ = false;
  bool awaits_discovery_ = false;
  std::optional<Instant> expected_at_;
};

}  // namespace berth::informers
