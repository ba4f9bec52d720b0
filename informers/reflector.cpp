#include "informers/reflector.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "client/backoff.h"

namespace berth::informers {
namespace {

using namespace std::chrono_literals;
namespace status = client::status;

constexpr int min_watch_seconds = 30;
constexpr int max_watch_seconds = 45;
// Only the server enforces a watch's timeout, so one that outlasts it by this much has died in silence.
constexpr Duration watch_slack = 10s;
// A watch that ends sooner has failed, however cleanly.
constexpr Duration shortest_sound_watch = 1s;
// A watch that lasts this long clears the backoff.
constexpr Duration steady_watch = 10s;
// Longer than a sound watch can be quiet.
constexpr Duration stale_after = 1min;
// A watch on a quiet kind proves itself only by ending, so a stale kind's is short.
constexpr int probing_watch_seconds = 2;
constexpr client::Backoff backoff{.initial = 200ms, .max = 10s};
constexpr Duration complaint_interval = 1min;
// One API server may serve a new kind a little before another does.
constexpr Duration expected_kind_interval = 1s;
constexpr Duration expectation_lasts = 3s;
// For a mark to be stored and to come back through the watch.
constexpr Duration proof_patience = 2s;
// A parser keeps buffers of many times its largest document.
constexpr std::size_t max_shared_parser_bytes = 128U << 10U;

api::ObjectKey key_in(Json metadata) { return {metadata["namespace"].name(), metadata["name"].name()}; }

// Empty if the APIResourceList lacks the kind.
Name plural_in(Json resource_list, std::string_view kind) {
  for (const Json resource : resource_list["resources"].items()) {
    if (resource["kind"].text() == kind && !resource["name"].text().contains('/')) return resource["name"].name();
  }
  return {};
}

// Whether a watch that ended so may go on from the same resourceVersion.
bool is_passing(int code) { return code == 0 || code == status::too_many_requests || code >= status::internal_error; }

std::string complaint_about(const api::Kind& kind, const client::Response& response) {
  const std::string what = fmt::format("{} ({})", kind.plural.empty() ? kind.name : kind.plural, kind.api_version);
  switch (response.status) {
    case 0: return response.describe();
    case status::unauthorized: return "the API server does not accept Berth's credentials (HTTP 401)";
    case status::forbidden: return fmt::format("RBAC does not let Berth follow {}: {}", what, response.describe());
    case status::not_found: return fmt::format("the API server does not serve {}: is the CRD installed?", what);
    default: return fmt::format("cannot follow {}: {}", what, response.describe());
  }
}

}  // namespace

void Reflector::sync(std::function<void()> on_synced) {
  operation_.reset();
  on_synced_ = std::move(on_synced);
  resting_ = source_.need == Need::OnDemand && !expected_at_;
  if (resting_) return note_synced();
  const bool may_mark = std::ranges::any_of(context_.marking.kinds, [this](const api::Kind& kind) {
    return kind.collection_path() == source_.kind.collection_path();
  });
  may_mark ? prove() : list();
}

// A large store is kept if its watch shows the mark. Any other is listed, from the API server's cache if there is a
// mark.
void Reflector::prove() {
  listing_.reset();
  const Mark mark{source_.kind,
                  fmt::format("{:x}-{:x}", context_.loop.wall_time().time_since_epoch().count(), context_.random())};
  proof_ = {.mark = mark, .patience = context_.loop.after(proof_patience, [this] { list_from(proof_->version); })};
  const bool is_warm = store().entries().size() >= context_.marking.least_objects;
  const auto take = [this, is_warm, value = mark.value](std::string version) {
    if (!proof_ || proof_->mark.value != value) return;
    if (!is_warm || version.empty()) return list_from(version);
    proof_->version = std::move(version);
  };
  if (!is_warm) return mark_large_kind(context_.api, mark, context_.marking.least_objects, take);
  // A new watch, since the last may have died in silence.
  watch();
  mark_object(context_.api, mark, store().entries().begin()->first, take);
}

void Reflector::expect() {
  expected_at_ = context_.loop.now();
  if (resting_) list();
}

bool Reflector::is_stale() const {
  return source_.need == Need::Required && heard_at_ && failed_at_ > *heard_at_ &&
         context_.loop.now() - *heard_at_ >= stale_after;
}

void Reflector::note_synced() {
  proof_.reset();
  if (!on_synced_) return;
  failures_ = 0;
  std::exchange(on_synced_, nullptr)();
}

std::string Reflector::path(std::string_view query) const {
  std::string path = fmt::format("{}?{}", source_.kind.collection_path(), query);
  if (!source_.field_selector.empty()) path += "&fieldSelector=" + api::percent_encode(source_.field_selector);
  if (!source_.label_selector.empty()) path += "&labelSelector=" + api::percent_encode(source_.label_selector);
  return path;
}

void Reflector::list() { list_from({}); }

// The list is never older than what has been seen or written: it is as of now, or else no older than `floor`, a mark's
// version.
void Reflector::list_from(std::string_view floor) {
  // First, since `floor` may be the proof's.
  const std::string position =
      floor.empty() ? "" : "&resourceVersionMatch=NotOlderThan&resourceVersion=" + api::percent_encode(floor);
  operation_.reset();
  proof_.reset();
  resting_ = false;
  listing_ = std::make_shared<PartialList>();
  if (source_.kind.plural.empty()) return discover_plural();
  request_page(listing_, position);
}

void Reflector::discover_plural() {
  client::Request request{.path = fmt::format("/apis/{}", source_.kind.api_version)};
  context_.api.send(std::move(request), [this, listing = listing_](const client::Response& response) {
    if (listing != listing_) return;
    if (response.outcome() != client::Outcome::Done) return list_failed(response);
    try {
      discovered_plural_ = plural_in(JsonParser().parse(response.body), source_.kind.name);
    } catch (const DecodeError& error) {
      return list_failed({status::bad_request, fmt::format("the list of resources is malformed: {}", error.what())});
    }
    source_.kind.plural = discovered_plural_.str();
    discovered_plural_.empty() ? list_failed({status::not_found, {}}) : list();
  });
}

void Reflector::request_page(const std::shared_ptr<PartialList>& listing, std::string_view position) {
  const std::string query = fmt::format("limit={}{}", page_size_, position);
  context_.api.send({.path = path(query)}, [this, listing](const client::Response& response) {
    if (listing != listing_) return;
    if (response.outcome() != client::Outcome::Done) return list_failed(response);
    try {
      take_page(listing, response);
    } catch (const DecodeError& error) {
      list_failed({status::bad_request, fmt::format("the list is malformed: {}", error.what())});
    }
  });
}

void Reflector::take_page(const std::shared_ptr<PartialList>& listing, const client::Response& response) {
  const Json page = parse_leniently(listing->parser, response.body);
  const Json version = page["metadata"]["resourceVersion"];
  if (version.text().empty()) version.reject("is missing");
  const std::string_view token = page["metadata"]["continue"].text();
  // The server prepares the next page while this one is decoded.
  if (!token.empty()) request_page(listing, "&continue=" + api::percent_encode(token));
  for (const Json item : page["items"].items()) {
    if (auto entry = decode(item, listing->undecodable)) listing->entries.push_back(std::move(*entry));
  }
  if (token.empty()) finish_list(*listing, version.text());
}

void Reflector::finish_list(PartialList& listing, std::string_view version) {
  spdlog::debug("listed {} {}", listing.entries.size(), source_.kind.plural);
  listing_.reset();
  heard_at_ = context_.loop.now();
  version_ = version;
  page_size_ = full_page;
  undecodable_ = std::move(listing.undecodable);
  store().replace(listing.entries);
  watch();
  become(Availability::Listed);
  note_synced();
}

void Reflector::list_failed(const client::Response& response) {
  listing_.reset();
  if (response.status == status::too_large) page_size_ = std::max(page_size_ / 4, 1);
  complain(response);
  const bool is_missing = response.status == status::not_found || response.status == status::forbidden;
  (is_missing && source_.need != Need::Required) ? do_without(response) : retry(&Reflector::list);
}

// The objects of a kind that has become forbidden still exist, so the store keeps what it knows of them.
void Reflector::do_without(const client::Response& response) {
  const bool installed = response.status != status::not_found;
  resting_ = !expected_at_ || context_.loop.now() - *expected_at_ >= expectation_lasts;
  if (installed || !resting_) {
    operation_ = context_.loop.after(resting_ ? missing_kind_interval : expected_kind_interval, [this] { list(); });
  } else if (!std::exchange(awaits_discovery_, true)) {
    context_.discovery.await(source_.kind.api_version, [this] {
      awaits_discovery_ = false;
      if (resting_ && availability() == Availability::NotInstalled) list();
    });
  }
  if (!installed) store().replace({});
  become(installed ? Availability::Forbidden : Availability::NotInstalled);
  note_synced();
}

void Reflector::watch() {
  const int seconds = is_stale() ? probing_watch_seconds
                                 : std::uniform_int_distribution(min_watch_seconds, max_watch_seconds)(context_.random);
  const std::string query = fmt::format("watch=1&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                                        seconds, api::percent_encode(version_));
  watching_since_ = context_.loop.now();
  operation_ = context_.api.watch(
      path(query), std::chrono::seconds{seconds} + watch_slack, [this](std::string_view line) { take_line(line); },
      [this](const client::Response& response) { watch_ended(response); });
}

void Reflector::take_line(std::string_view line) {
  try {
    std::optional<JsonParser> large;
    take_event(parse_leniently(line.size() > max_shared_parser_bytes ? large.emplace() : context_.parser, line));
  } catch (const DecodeError& error) {
    watch_ended({status::bad_request, fmt::format("a watch event is malformed: {}", error.what())});
  }
}

void Reflector::take_event(Json event) {
  const std::string_view type = event["type"].text();
  const Json object = event["object"];
  if (type == "ERROR") {
    const client::Response error{object["code"].int32(status::internal_error), object.dump()};
    complain(error);
    retry(error.status == status::too_many_requests ? &Reflector::watch : &Reflector::list);
    return;
  }
  const Json metadata = object["metadata"];
  const Json version = metadata["resourceVersion"];
  if (version.text().empty()) version.reject("is missing");
  if (type == "ADDED" || type == "MODIFIED") {
    if (const auto entry = decode(object, undecodable_)) {
      store().put(*entry);
    } else {
      store().erase(key_in(metadata));
    }
  } else if (type == "DELETED") {
    const api::ObjectKey key = key_in(metadata);
    undecodable_.erase(key);
    store().erase(key);
  } else if (type != "BOOKMARK") {
    event["type"].reject("is unknown");
  }
  version_ = version.text();
  heard_at_ = context_.loop.now();
  if (proof_ && proof_->mark.is_on(object)) note_synced();
}

void Reflector::watch_ended(const client::Response& response) {
  if (response.status != status::ok) {
    complain(response);
    retry(is_passing(response.status) ? &Reflector::watch : &Reflector::list);
  } else if (watching_since_ > context_.loop.now() - shortest_sound_watch) {
    retry(&Reflector::watch);
  } else {
    failures_ = 0;
    heard_at_ = context_.loop.now();
    watch();
  }
}

std::optional<Store::Entry> Reflector::decode(Json object, Undecodable& undecodable) {
  const Json metadata = object["metadata"];
  const api::ObjectRef ref{source_.kind, key_in(metadata), metadata["uid"].name()};
  const std::string_view version = metadata["resourceVersion"].text();
  const Store::Entry* stored = store().find(ref.key);
  if (stored != nullptr && stored->meta->uid != ref.uid) stored = nullptr;
  if (stored != nullptr && stored->meta->resource_version == version) return *stored;
  try {
    Store::Entry entry = source_.decode(object);
    undecodable.erase(ref.key);
    return entry;
  } catch (const DecodeError& error) {
    const auto reported = undecodable_.find(ref.key);
    if (reported == undecodable_.end() || reported->second != version) context_.on_undecodable(ref, error.what());
    undecodable[ref.key] = version;
    return stored == nullptr ? std::nullopt : std::optional(*stored);
  }
}

void Reflector::complain(const client::Response& response) {
  if (response.status == status::not_found && source_.need != Need::Required) return;
  const Instant now = context_.loop.now();
  std::erase_if(context_.complaints, [&](const auto& logged) { return now - logged.second >= complaint_interval; });
  const std::string complaint = complaint_about(source_.kind, response);
  const bool is_news = response.status != status::gone && context_.complaints.try_emplace(complaint, now).second;
  spdlog::log(is_news ? spdlog::level::warn : spdlog::level::debug, "{}; trying again", complaint);
}

void Reflector::retry(void (Reflector::*step)()) {
  failed_at_ = context_.loop.now();
  const std::optional<Instant> since = std::exchange(watching_since_, std::nullopt);
  if (since && context_.loop.now() - *since >= steady_watch) failures_ = 0;
  const Duration::rep longest = backoff.after(++failures_).count();
  const Duration wait{std::uniform_int_distribution(longest / 2, longest)(context_.random)};
  operation_ = context_.loop.after(wait, [this, step] { (this->*step)(); });
}

}  // namespace berth::informers
