#include "client/kubeconfig.h"

#include <fmt/core.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/yaml.h>

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "api/meta.h"
#include "base/yaml_text.h"
#include "client/secrets.h"

namespace berth::client {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_merged_maps = 64;
constexpr std::size_t max_expanded_bytes = 64U << 20U;
constexpr std::size_t bytes_per_value = 128;
constexpr int max_depth = 32;
constexpr std::size_t max_impersonation_bytes = 64U << 10U;

constexpr const char* too_deep = "values are nested too deeply, or an alias refers to the value that holds it";

// A mapping in a kubeconfig, which knows where it is for the sake of errors and relative paths.
class Section {
 public:
  Section(const YAML::Node& node, fs::path file, std::string place, const Environment& environment)
      : file_(std::move(file)), place_(std::move(place)), environment_(&environment) {
    if (node.IsNull()) return;
    maps_.push_back(node);
    for (std::size_t i = 0; i < maps_.size(); ++i) follow_merge_key(YAML::Node(maps_[i]));
  }

  [[noreturn]] void reject(std::string_view key, std::string_view problem) const {
    throw AccessError(fmt::format("kubeconfig {}: {}{}: {}", file_.string(), place_, without_secrets(key), problem));
  }

  YAML::Node node(const std::string& key) const {
    for (const YAML::Node& map : maps_) {
      if (const YAML::Node found = map[key]) return found;
    }
    return {};
  }

  bool has(const std::string& key) const {
    const YAML::Node found = node(key);
    return !found.IsNull() && !(found.IsScalar() && found.Scalar().empty());
  }

  std::string text(const std::string& key) const { return scalar(node(key), key); }

  std::string required(const std::string& key) const {
    if (!has(key)) reject(key, "is missing");
    return text(key);
  }

  bool flag(const std::string& key) const {
    bool value = false;
    if (has(key) && !YAML::convert<bool>::decode(node(key), value)) reject(key, "must be true or false");
    return value;
  }

  // A relative one starts at the file's folder.
  std::string path(const std::string& key) const {
    return has(key) ? (fs::absolute(file_).parent_path() / text(key)).string() : "";
  }

  std::string contents_of_file(const std::string& key) const {
    const std::string file = path(key);
    return at(key, [&] { return environment_->read_file(file); });
  }

  std::vector<std::string> texts(const std::string& key) const {
    std::vector<std::string> values;
    for (const YAML::Node& item : list(key)) values.push_back(scalar(item, key));
    return values;
  }

  Section section(const std::string& key) const { return child(node(key), key, fmt::format("{}{}.", place_, key)); }

  std::vector<Section> sections(const std::string& key) const {
    std::vector<Section> items;
    for (const YAML::Node& item : list(key)) {
      items.push_back(child(item, key, fmt::format("{}{}[{}].", place_, key, items.size())));
    }
    return items;
  }

  std::vector<std::string> keys() const {
    std::vector<std::string> names;
    for (const YAML::Node& map : maps_) {
      for (const auto& member : map) {
        if (member.first.Scalar() != "<<") names.push_back(member.first.Scalar());
      }
    }
    return names;
  }

  // What `read` returns. Its AccessError is given the key's place.
  template <typename Read>
  std::invoke_result_t<Read> at(std::string_view key, Read read) const {
    try {
      return read();
    } catch (const AccessError& error) {
      reject(key, error.what());
    }
  }

 private:
  void follow_merge_key(const YAML::Node& map) {
    if (!map.IsMap() || maps_.size() > max_merged_maps) reject("<<", "must merge a few mappings");
    const YAML::Node merged = map["<<"];
    if (!merged) return;
    if (!merged.IsSequence()) return maps_.push_back(merged);
    for (const YAML::Node& item : merged) maps_.push_back(item);
  }

  std::string scalar(const YAML::Node& value, std::string_view key) const {
    if (!value.IsNull() && !value.IsScalar()) reject(key, "must be a string");
    return value.IsNull() ? "" : value.Scalar();
  }

  YAML::Node list(const std::string& key) const {
    const YAML::Node value = node(key);
    if (!value.IsNull() && !value.IsSequence()) reject(key, "must be a list");
    return value;
  }

  Section child(const YAML::Node& value, std::string_view key, std::string place) const {
    if (!value.IsNull() && !value.IsMap()) reject(key, "must be a mapping");
    return {value, file_, std::move(place), *environment_};
  }

  // The mapping itself, then those that it merges.
  std::vector<YAML::Node> maps_;
  fs::path file_;
  std::string place_;
  const Environment* environment_;
};

// Aliases can make a small file describe a huge or endless tree. Past this, the tree is safe to walk and to copy.
void check_expansion(const YAML::Node& node, int depth, std::size_t& bytes) {
  bytes += bytes_per_value + node.Scalar().size();
  if (bytes > max_expanded_bytes) throw AccessError("aliases expand to more than 64 MiB");
  if (depth > max_depth) throw AccessError(too_deep);
  for (const auto& child : node) {
    if (node.IsMap()) check_expansion(child.first, depth + 1, bytes);
    check_expansion(node.IsMap() ? child.second : static_cast<const YAML::Node&>(child), depth + 1, bytes);
  }
}

YAML::Node parse_yaml(const std::string& text) {
  if (const auto excess = find_excess_in_yaml(text)) throw AccessError(std::string(*excess));
  try {
    return YAML::Load(with_line_feeds(text));
  } catch (const YAML::DeepRecursion&) {
    throw AccessError(too_deep);
  } catch (const YAML::Exception& error) {
    // After a colon, yaml-cpp quotes the file.
    const std::string problem = error.msg.substr(0, error.msg.find(':'));
    throw AccessError(fmt::format("line {}: not YAML: {}", error.mark.line + 1, problem));
  }
}

Section parse_file(const std::string& path, const Environment& environment) {
  const std::string text = environment.read_file(path);
  YAML::Node root;
  try {
    root = parse_yaml(text);
    if (!root.IsMap() && !root.IsNull()) throw AccessError("must be a mapping with clusters, users and contexts");
    std::size_t bytes = 0;
    check_expansion(root, 0, bytes);
  } catch (const AccessError& error) {
    throw AccessError(fmt::format("kubeconfig {}: {}", path, error.what()));
  }
  return {root, path, "", environment};
}

// Several kubeconfigs as one. The earliest file that has an entry gives all of it.
class Merged {
 public:
  Merged(const std::vector<std::string>& paths, const Environment& environment) {
    for (const std::string& path : paths) {
      files_.push_back(parse_file(path, environment));
      names_ += (names_.empty() ? "" : ":") + path;
    }
  }

  Section current_context() const {
    for (const Section& file : files_) {
      if (file.has("current-context")) return entry("context", file.text("current-context"));
    }
    throw AccessError(fmt::format("kubeconfig {}: current-context is not set", names_));
  }

  Section entry(const std::string& type, const std::string& name) const {
    for (const Section& file : files_) {
      for (const Section& item : file.sections(type + "s")) {
        if (item.text("name") == name) return item.section(type);
      }
    }
    throw AccessError(fmt::format("kubeconfig {}: there is no {} named \"{}\"", names_, type, without_secrets(name)));
  }

 private:
  std::vector<Section> files_;
  std::string names_;
};

// The PEM in the file named by `key`, or in `key`-data.
std::string read_pem(const Section& section, const std::string& key) {
  const std::string data_key = key + "-data";
  if (section.has(key) && section.has(data_key)) section.reject(key, "cannot be given together with " + data_key);
  if (section.has(key)) return section.contents_of_file(key);
  const auto pem = decode_base64(section.text(data_key));
  if (!pem) section.reject(data_key, "is not base64");
  return *pem;
}

ClusterEndpoint read_cluster(const Section& section) {
  if (section.has("proxy-url")) section.reject("proxy-url", "is not supported: Berth connects directly");
  const std::string server = section.required("server");
  ClusterEndpoint cluster{.url = section.at("server", [&] { return ServerUrl::parse(server); }),
                          .authorities = read_pem(section, "certificate-authority"),
                          .tls_server_name = section.text("tls-server-name"),
                          .skip_verification = section.flag("insecure-skip-tls-verify")};
  if (section.has("certificate-authority") || section.has("certificate-authority-data")) {
    if (cluster.skip_verification) {
      section.reject("insecure-skip-tls-verify", "cannot be given together with a certificate-authority");
    }
    if (read_certificates(cluster.authorities).empty()) {
      section.reject("certificate-authority", "holds no PEM certificate");
    }
  }
  return cluster;
}

NamedValues read_impersonation(const Section& section) {
  NamedValues headers;
  std::size_t bytes = 0;
  const auto add = [&](std::string_view key, const std::string& header, const std::string& value) {
    if (!section.has("as")) section.reject(key, "needs a user in `as`");
    if (!fits_header(value)) section.reject(key, "holds a control character");
    bytes += header.size() + value.size();
    if (bytes > max_impersonation_bytes) section.reject(key, "needs more than 64 KiB of headers");
    headers.emplace_back("Impersonate-" + header, value);
  };
  if (section.has("as")) add("as", "User", section.text("as"));
  if (section.has("as-uid")) add("as-uid", "Uid", section.text("as-uid"));
  for (const std::string& group : section.texts("as-groups")) add("as-groups", "Group", group);
  const Section extra = section.section("as-user-extra");
  for (const std::string& key : extra.keys()) {
    for (const std::string& value : extra.texts(key)) add("as-user-extra", "Extra-" + api::percent_encode(key), value);
  }
  return headers;
}

nlohmann::json to_json(const YAML::Node& node) {
  if (node.IsNull()) return nullptr;
  if (node.IsScalar()) {
    const auto plain = nlohmann::json::parse(node.Scalar(), nullptr, false);
    const bool quoted = node.Tag() == "!";
    return !quoted && (plain.is_number() || plain.is_boolean()) ? plain : nlohmann::json(node.Scalar());
  }
  nlohmann::json json = node.IsMap() ? nlohmann::json::object() : nlohmann::json::array();
  for (const auto& child : node) {
    if (node.IsMap()) {
      json[child.first.Scalar()] = to_json(child.second);
    } else {
      json.push_back(to_json(child));
    }
  }
  return json;
}

nlohmann::json describe_cluster(const Section& section) {
  const ClusterEndpoint cluster = read_cluster(section);
  nlohmann::json json = {{"server", section.text("server")}};
  if (!cluster.authorities.empty()) json["certificate-authority-data"] = encode_base64(cluster.authorities);
  if (!cluster.tls_server_name.empty()) json["tls-server-name"] = cluster.tls_server_name;
  if (cluster.skip_verification) json["insecure-skip-tls-verify"] = true;
  for (const Section& extension : section.sections("extensions")) {
    if (extension.text("name") != "client.authentication.k8s.io/exec") continue;
    json["config"] = to_json(extension.node("extension"));
  }
  return json;
}

ExecPlugin read_exec(const Section& section, const Section& cluster) {
  const std::string command = section.required("command");
  ExecPlugin exec{.api_version = section.required("apiVersion"),
                  .command = command.contains('/') ? section.path("command") : command,
                  .args = section.texts("args"),
                  .install_hint = section.text("installHint")};
  if (exec.api_version != "client.authentication.k8s.io/v1" &&
      exec.api_version != "client.authentication.k8s.io/v1beta1") {
    section.reject("apiVersion", "must be client.authentication.k8s.io/v1 or v1beta1");
  }
  if (section.text("interactiveMode") == "Always") {
    section.reject("interactiveMode", "cannot be Always: Berth gives the plugin no terminal");
  }
  for (const Section& entry : section.sections("env"))
    exec.env.emplace_back(entry.required("name"), entry.text("value"));

  nlohmann::json info = {{"apiVersion", exec.api_version}, {"kind", "ExecCredential"}};
  info["spec"]["interactive"] = false;
  if (section.flag("provideClusterInfo")) info["spec"]["cluster"] = describe_cluster(cluster);
  exec.exec_info = info.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return exec;
}

User read_user(const Section& section, const Section& cluster) {
  if (section.has("auth-provider")) section.reject("auth-provider", "is not supported: use an exec plugin");
  if (section.has("username")) section.reject("username", "is not supported: use a token or a client certificate");
  User user{.token = section.text("token"),
            .token_file = section.path("tokenFile"),
            .client_pair = {read_pem(section, "client-certificate"), read_pem(section, "client-key")},
            .certificate_file = section.path("client-certificate"),
            .key_file = section.path("client-key"),
            .impersonation = read_impersonation(section)};
  if (!user.client_pair.empty()) {
    if (const auto flaw = find_flaw(user.client_pair)) section.reject("client-certificate and client-key", *flaw);
  } else if (section.has("exec") && user.token.empty() && user.token_file.empty()) {
    user.exec = read_exec(section.section("exec"), cluster);
  }
  return user;
}

Access read_context(const Merged& merged, const Section& context) {
  const Section cluster = merged.entry("cluster", context.required("cluster"));
  return {read_cluster(cluster),
          context.has("user") ? read_user(merged.entry("user", context.text("user")), cluster) : User{}};
}

Access read_kubeconfigs(const std::vector<std::string>& paths, const Environment& environment) {
  const Merged merged(paths, environment);
  return read_context(merged, merged.current_context());
}

Access read_service_account(const Environment& environment) {
  const std::string& host = environment.service_host;
  const std::string& folder = environment.service_account_folder;
  try {
    const std::string url = (host.contains(':') ? "[" + host + "]" : host) + ":" + environment.service_port;
    ClusterEndpoint cluster{.url = ServerUrl::parse(url), .authorities = environment.read_file(folder + "/ca.crt")};
    if (read_certificates(cluster.authorities).empty()) throw AccessError(folder + "/ca.crt holds no PEM certificate");
    return {std::move(cluster), {.token_file = folder + "/token"}};
  } catch (const AccessError& error) {
    throw AccessError(fmt::format("in-cluster credentials: {}", error.what()));
  }
}

std::string usual_paths(const Environment& environment) {
  return environment.kubeconfig.empty() ? environment.home + "/.kube/config" : environment.kubeconfig;
}

std::vector<std::string> existing_files(std::string_view paths) {
  std::vector<std::string> found;
  while (!paths.empty()) {
    const std::string_view path = paths.substr(0, paths.find(':'));
    paths.remove_prefix(std::min(path.size() + 1, paths.size()));
    // A path that cannot be examined is kept, so that reading it says why.
    std::error_code error;
    if (!path.empty() && (fs::exists(path, error) || (error && error != std::errc::filename_too_long)))
      found.emplace_back(path);
  }
  return found;
}

}  // namespace

Environment Environment::of_process() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing changes the environment.
    return std::string(value == nullptr ? "" : value);
  };
  return {.service_host = variable("KUBERNETES_SERVICE_HOST"),
          .service_port = variable("KUBERNETES_SERVICE_PORT"),
          .kubeconfig = variable("KUBECONFIG"),
          .home = variable("HOME")};
}

Access find_access(const std::string& kubeconfig, const Environment& environment) {
  if (!kubeconfig.empty()) return read_kubeconfigs({kubeconfig}, environment);
  if (!environment.service_host.empty() && !environment.service_port.empty()) return read_service_account(environment);
  const std::string paths = usual_paths(environment);
  const std::vector<std::string> files = existing_files(paths);
  if (files.empty()) {
    throw AccessError(
        fmt::format("not in a cluster, and there is no kubeconfig at {}: pass --kubeconfig", without_secrets(paths)));
  }
  return read_kubeconfigs(files, environment);
}

UserContext find_user_context(const std::string& kubeconfig, const std::string& context,
                              const Environment& environment) {
  const std::vector<std::string> files =
      kubeconfig.empty() ? existing_files(usual_paths(environment)) : std::vector{kubeconfig};
  if (files.empty()) {
    if (!context.empty()) throw AccessError("there is no kubeconfig to find that context in: pass --kubeconfig");
    return {find_access({}, environment), environment.read_file(environment.service_account_folder + "/namespace")};
  }
  const Merged merged(files, environment);
  const Section chosen = context.empty() ? merged.current_context() : merged.entry("context", context);
  return {read_context(merged, chosen), chosen.has("namespace") ? chosen.text("namespace") : "default"};
}

}  // namespace berth::client
