#include "client/kubeconfig.h"

#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "api/meta.h"
#include "base/yaml_field.h"
#include "client/proxy.h"
#include "client/secrets.h"

namespace berth::client {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_impersonation_bytes = 64U << 10U;

// To client-go, an empty string is one that was left out.
bool is_set(const YamlField& field) { return field && !(field.node().is_scalar() && field.node().text.empty()); }
std::string text_or_empty(const YamlField& field) { return field.text().value_or(""); }
bool is_true(const YamlField& field) { return is_set(field) && *field.boolean(); }

std::string required_text(const YamlField& field) {
  if (!is_set(field)) field.reject("is missing");
  return *field.text();
}

std::vector<std::string> texts_or_empty(const YamlField& list) {
  std::vector<std::string> texts;
  for (const YamlField& item : list.items()) texts.push_back(text_or_empty(item));
  return texts;
}

// A relative path starts at the kubeconfig's folder.
std::string path_in(const YamlField& field) {
  return is_set(field) ? (fs::absolute(field.file_name()).parent_path() / *field.text()).string() : "";
}

// Calls `read`, and names `field` in any AccessError that it throws.
auto blaming(const YamlField& field, auto read) {
  try {
    return read();
  } catch (const AccessError& error) {
    field.reject(error.what());
  }
}

[[noreturn]] void refuse_kubeconfig(std::string_view file, std::uint32_t line, std::string_view problem) {
  throw AccessError(fmt::format("kubeconfig {}: {}{}", file, line > 0 ? fmt::format("line {}: ", line) : "", problem));
}

// Several kubeconfigs as one. The earliest file that has an entry gives all of it.
class Merged {
 public:
  Merged(const std::vector<std::string>& paths, const Environment& environment) {
    for (const std::string& path : paths) {
      try {
        const std::string text = environment.read_file(path);
        files_.push_back({.name = path, .root = parse_yaml(text, YamlExtras::Ignore), .is_secret = true});
      } catch (const YamlRemark& remark) {
        // The remark's key is left out: a password that starts with * reads as an alias.
        refuse_kubeconfig(path, remark.line, remark.problem);
      }
      if (const YamlField root(files_.back()); root && root.node().kind != YamlNode::Kind::Map)
        refuse_kubeconfig(path, 0, "must be a mapping with clusters, users and contexts");
      names_ += (names_.empty() ? "" : ":") + path;
    }
  }

  YamlField current_context() {
    for (YamlFile& file : files_) {
      if (const YamlField name = YamlField(file)["current-context"]; is_set(name))
        return entry("context", *name.text());
    }
    refuse_kubeconfig(names_, 0, "current-context is not set");
  }

  YamlField entry(const std::string& type, const std::string& name) {
    for (YamlFile& file : files_) {
      for (const YamlField& item : YamlField(file)[type + "s"].items()) {
        if (text_or_empty(item["name"]) == name) return item[type];
      }
    }
    refuse_kubeconfig(names_, 0, fmt::format("there is no {} named \"{}\"", type, without_secrets(name)));
  }

 private:
  std::vector<YamlFile> files_;
  std::string names_;
};

// The PEM in the file named by `key`, or in `key`-data.
std::string read_pem(const YamlField& section, const std::string& key, const Environment& environment) {
  const std::string data_key = key + "-data";
  if (is_set(section[key]) && is_set(section[data_key]))
    section[key].reject("cannot be given together with " + data_key);
  if (is_set(section[key])) return blaming(section[key], [&] { return environment.read_file(path_in(section[key])); });
  const auto pem = decode_base64(text_or_empty(section[data_key]));
  if (!pem) section[data_key].reject("is not base64");
  return *pem;
}

std::optional<Proxy> proxy_of_environment(const ServerUrl& server, const Environment& environment) {
  if (environment.https_proxy.empty() || bypasses_proxy(server, environment.no_proxy)) return std::nullopt;
  try {
    return parse_proxy(environment.https_proxy);
  } catch (const AccessError& error) {
    throw AccessError(fmt::format("HTTPS_PROXY: {}", error.what()));
  }
}

ClusterEndpoint read_cluster(const YamlField& section, const Environment& environment) {
  const std::string server = required_text(section["server"]);
  ClusterEndpoint cluster{.url = blaming(section["server"], [&] { return ServerUrl::parse(server); }),
                          .authorities = read_pem(section, "certificate-authority", environment),
                          .tls_server_name = text_or_empty(section["tls-server-name"]),
                          .skip_verification = is_true(section["insecure-skip-tls-verify"]),
                          .authorities_file = path_in(section["certificate-authority"])};
  const YamlField proxy = section["proxy-url"];
  cluster.proxy = is_set(proxy) ? blaming(proxy, [&] { return parse_proxy(*proxy.text()); })
                                : proxy_of_environment(cluster.url, environment);
  if (is_set(section["certificate-authority"]) || is_set(section["certificate-authority-data"])) {
    if (cluster.skip_verification) {
      section["insecure-skip-tls-verify"].reject("cannot be given together with a certificate-authority");
    }
    if (read_certificates(cluster.authorities).empty()) {
      section["certificate-authority"].reject("holds no PEM certificate");
    }
  }
  return cluster;
}

NamedValues read_impersonation(const YamlField& section) {
  NamedValues headers;
  std::size_t bytes = 0;
  const auto add = [&](std::string_view key, const std::string& header, const std::string& value) {
    if (!is_set(section["as"])) section[key].reject("needs a user in `as`");
    if (!fits_header(value)) section[key].reject("holds a control character");
    bytes += header.size() + value.size();
    if (bytes > max_impersonation_bytes) section[key].reject("needs more than 64 KiB of headers");
    headers.emplace_back("Impersonate-" + header, value);
  };
  if (is_set(section["as"])) add("as", "User", text_or_empty(section["as"]));
  if (is_set(section["as-uid"])) add("as-uid", "Uid", text_or_empty(section["as-uid"]));
  for (const std::string& group : texts_or_empty(section["as-groups"])) add("as-groups", "Group", group);
  for (const YamlField& extra : section["as-user-extra"].members()) {
    for (const std::string& value : texts_or_empty(extra))
      add("as-user-extra", "Extra-" + api::percent_encode(extra.key()), value);
  }
  return headers;
}

nlohmann::json extension_as_json(const YamlField& field) {
  if (!field) return nullptr;
  const YamlNode& node = field.node();
  if (node.is_scalar()) {
    const auto typed = nlohmann::json::parse(node.text, nullptr, false);
    const bool is_typed = node.kind == YamlNode::Kind::Plain && (typed.is_number() || typed.is_boolean());
    return is_typed ? typed : nlohmann::json(node.text);
  }
  const bool is_map = node.kind == YamlNode::Kind::Map;
  nlohmann::json json = is_map ? nlohmann::json::object() : nlohmann::json::array();
  for (const YamlField& child : is_map ? field.members() : field.items())
    (is_map ? json[child.key()] : json.emplace_back()) = extension_as_json(child);
  return json;
}

nlohmann::json describe_cluster(const YamlField& section, const Environment& environment) {
  const ClusterEndpoint cluster = read_cluster(section, environment);
  nlohmann::json json = {{"server", text_or_empty(section["server"])}};
  if (!cluster.authorities.empty()) json["certificate-authority-data"] = encode_base64(cluster.authorities);
  if (!cluster.tls_server_name.empty()) json["tls-server-name"] = cluster.tls_server_name;
  if (is_set(section["proxy-url"])) json["proxy-url"] = text_or_empty(section["proxy-url"]);
  if (cluster.skip_verification) json["insecure-skip-tls-verify"] = true;
  for (const YamlField& extension : section["extensions"].items()) {
    if (text_or_empty(extension["name"]) != "client.authentication.k8s.io/exec") continue;
    json["config"] = extension_as_json(extension["extension"]);
  }
  return json;
}

ExecPlugin read_exec(const YamlField& section, const YamlField& cluster, const Environment& environment) {
  const std::string command = required_text(section["command"]);
  ExecPlugin exec{.api_version = required_text(section["apiVersion"]),
                  .command = command.contains('/') ? path_in(section["command"]) : command,
                  .args = texts_or_empty(section["args"]),
                  .install_hint = text_or_empty(section["installHint"])};
  if (exec.api_version != "client.authentication.k8s.io/v1" &&
      exec.api_version != "client.authentication.k8s.io/v1beta1") {
    section["apiVersion"].reject("must be client.authentication.k8s.io/v1 or v1beta1");
  }
  if (text_or_empty(section["interactiveMode"]) == "Always") {
    section["interactiveMode"].reject("cannot be Always: Berth gives the plugin no terminal");
  }
  for (const YamlField& entry : section["env"].items())
    exec.env.emplace_back(required_text(entry["name"]), text_or_empty(entry["value"]));

  nlohmann::json info = {{"apiVersion", exec.api_version}, {"kind", "ExecCredential"}};
  info["spec"]["interactive"] = false;
  if (is_true(section["provideClusterInfo"])) info["spec"]["cluster"] = describe_cluster(cluster, environment);
  exec.exec_info = info.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return exec;
}

User read_user(const YamlField& section, const YamlField& cluster, const Environment& environment) {
  if (is_set(section["auth-provider"])) section["auth-provider"].reject("is not supported: use an exec plugin");
  if (is_set(section["username"])) section["username"].reject("is not supported: use a token or a client certificate");
  User user{.token = text_or_empty(section["token"]),
            .token_file = path_in(section["tokenFile"]),
            .client_pair = {read_pem(section, "client-certificate", environment),
                            read_pem(section, "client-key", environment)},
            .certificate_file = path_in(section["client-certificate"]),
            .key_file = path_in(section["client-key"]),
            .impersonation = read_impersonation(section)};
  if (!user.client_pair.empty()) {
    if (const auto flaw = find_flaw(user.client_pair)) section["client-certificate and client-key"].reject(*flaw);
  } else if (is_set(section["exec"]) && user.token.empty() && user.token_file.empty()) {
    user.exec = read_exec(section["exec"], cluster, environment);
  }
  return user;
}

Access read_context(Merged& merged, const YamlField& context, const Environment& environment) {
  const YamlField cluster = merged.entry("cluster", required_text(context["cluster"]));
  Access access{.cluster = read_cluster(cluster, environment)};
  if (is_set(context["user"]))
    access.user = read_user(merged.entry("user", text_or_empty(context["user"])), cluster, environment);
  return access;
}

// Merges the files, and calls `read` on the result.
auto read_kubeconfigs(const std::vector<std::string>& paths, const Environment& environment, auto read) {
  Merged merged(paths, environment);
  try {
    return read(merged);
  } catch (const YamlRemark& remark) {
    refuse_kubeconfig(remark.file, remark.line, fmt::format("{}: {}", without_secrets(remark.key), remark.problem));
  }
}

Access read_service_account(const Environment& environment) {
  const std::string& host = environment.service_host;
  const std::string& folder = environment.service_account_folder;
  try {
    const std::string url = ServerUrl{.host = host}.bracketed_host() + ":" + environment.service_port;
    const std::string file = folder + "/ca.crt";
    ClusterEndpoint cluster{
        .url = ServerUrl::parse(url), .authorities = environment.read_file(file), .authorities_file = file};
    if (read_certificates(cluster.authorities).empty()) throw AccessError(file + " holds no PEM certificate");
    cluster.proxy = proxy_of_environment(cluster.url, environment);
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
  const auto either = [&](const char* name, const char* other) {
    return variable(variable(name).empty() ? other : name);
  };
  return {.service_host = variable("KUBERNETES_SERVICE_HOST"),
          .service_port = variable("KUBERNETES_SERVICE_PORT"),
          .kubeconfig = variable("KUBECONFIG"),
          .home = variable("HOME"),
          .https_proxy = either("HTTPS_PROXY", "https_proxy"),
          .no_proxy = either("NO_PROXY", "no_proxy")};
}

Access find_access(const std::string& kubeconfig, const Environment& environment) {
  const auto read_current = [&](Merged& merged) { return read_context(merged, merged.current_context(), environment); };
  if (!kubeconfig.empty()) return read_kubeconfigs({kubeconfig}, environment, read_current);
  if (!environment.service_host.empty() && !environment.service_port.empty()) return read_service_account(environment);
  const std::string paths = usual_paths(environment);
  const std::vector<std::string> files = existing_files(paths);
  if (files.empty()) {
    throw AccessError(
        fmt::format("not in a cluster, and there is no kubeconfig at {}: pass --kubeconfig", without_secrets(paths)));
  }
  return read_kubeconfigs(files, environment, read_current);
}

UserContext find_user_context(const std::string& kubeconfig, const std::string& context,
                              const Environment& environment) {
  const std::vector<std::string> files =
      kubeconfig.empty() ? existing_files(usual_paths(environment)) : std::vector{kubeconfig};
  if (files.empty()) {
    if (!context.empty()) throw AccessError("there is no kubeconfig to find that context in: pass --kubeconfig");
    return {find_access({}, environment), environment.read_file(environment.service_account_folder + "/namespace")};
  }
  return read_kubeconfigs(files, environment, [&](Merged& merged) {
    const YamlField chosen = context.empty() ? merged.current_context() : merged.entry("context", context);
    return UserContext{read_context(merged, chosen, environment),
                       is_set(chosen["namespace"]) ? text_or_empty(chosen["namespace"]) : "default"};
  });
}

}  // namespace berth::client
