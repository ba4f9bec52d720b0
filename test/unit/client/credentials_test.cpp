#include "client/credentials.h"

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/json.h"
#include "client/asio_loop.h"
#include "client/kubeconfig.h"
#include "controller/server/certificate.h"
#include "test/support/fake_loop.h"

namespace berth::client::credentials_test {
namespace {

using namespace std::chrono_literals;
using Catch::Contains;
namespace fs = std::filesystem;

class Folder {
 public:
  Folder() { REQUIRE(mkdtemp(path_.data()) != nullptr); }
  Folder(const Folder&) = delete;
  ~Folder() { fs::remove_all(path_); }

  const std::string& path() const { return path_; }

  std::string write(const std::string& name, std::string_view text) const {
    const fs::path file = fs::path(path_) / name;
    fs::create_directories(file.parent_path());
    std::ofstream(file, std::ios::binary) << text;
    return file;
  }

 private:
  std::string path_ = fs::temp_directory_path() / "berth-test-XXXXXX";
};

KeyPair new_pair() { return controller::make_certificate("someone", test::FakeLoop::start_time).pair; }

std::string kubeconfig(std::string_view cluster, std::string_view user) {
  return fmt::format(
      "current-context: x\ncontexts: [{{name: x, context: {{cluster: c, user: u}}}}]\n"
      "clusters: [{{name: c, cluster: {{{}}}}}]\nusers: [{{name: u, user: {{{}}}}}]\n",
      cluster, user);
}

std::string repeated(std::string_view part, int times) {
  std::string text;
  while (times-- > 0) text += part;
  return text;
}

Access load(std::string_view text) { return find_access(Folder().write("config", text), {}); }

std::string token_of(Credentials& credentials, bool refuse = false) {
  std::string token;
  credentials.get([&](const Credentials::Result& result) {
    token = result.value()->token;
    if (refuse) credentials.refused(*result);
  });
  return token;
}

ExecPlugin shell(const std::string& script) {
  return {.api_version = "v", .command = "sh", .args = {"-c", script}, .env = {{"NAME", "env"}}, .exec_info = "info"};
}

std::string printing(std::string_view status) {
  return fmt::format(R"(echo '{{"apiVersion": "v", "kind": "ExecCredential", "status": {{{}}}}}')", status);
}

TEST_CASE("a server's URL is taken apart") {
  const auto [text, want, authority] = GENERATE(table<std::string, ServerUrl, std::string>({
      {"https://api.test", {"api.test", 443, ""}, "api.test"},
      {"api.test:6443", {"api.test", 6443, ""}, "api.test:6443"},
      {"https://api.test:1/k8s/a:b/", {"api.test", 1, "/k8s/a:b"}, "api.test:1"},
      {"https://[::1]:6443/", {"::1", 6443, ""}, "[::1]:6443"},
      {"https://[::1]", {"::1", 443, ""}, "[::1]"},
  }));
  CHECK(ServerUrl::parse(text) == want);
  CHECK(want.authority() == authority);
}

TEST_CASE("base64 goes both ways, and malformed text is refused") {
  for (const std::string bytes : {"", "a", "ab", "abc", "\xFF\x01\xFE\x02"}) {
    CHECK(decode_base64(encode_base64(bytes)) == bytes);
  }
  CHECK(decode_base64("YW\r\nJj") == "abc");
  for (const char* text : {"YWJ", "Y===", "YQ=a", "YQ==YQ==", "!!!!"}) CHECK_FALSE(decode_base64(text));
}

TEST_CASE("a kubeconfig loads the same however it was saved") {
  const std::string clean = kubeconfig("server: 'https://a:1'", "token: t");
  std::string windows = "\xEF\xBB\xBF---\r\n# A comment.\r\n";
  for (const char c : clean) windows += c == '\n' ? "\r\n" : std::string(1, c);
  const std::string anchored = "x: &base {server: 'https://a:1'}\n" + kubeconfig("<<: *base", "token: t, exec: null");
  const std::string json = R"({"current-context": "x", "users": [{"name": "u", "user": {"token": "t"}}],
      "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
      "clusters": [{"name": "c", "cluster": {"server": "https://a:1"}}]})";
  std::string old_mac = clean;
  std::ranges::replace(old_mac, '\n', '\r');
  const std::string other = kubeconfig("server: other", "token: other");
  for (const std::string& text : {clean, windows, old_mac, anchored, json, clean + other, clean + "---\n" + other,
                                  clean + "preferences: {<<: 1}"}) {
    CAPTURE(text);
    const Access access = load(text);
    CHECK(access.cluster.url.string() == "https://a:1");
    CHECK(access.user.token == "t");
  }
}

TEST_CASE("what a kubeconfig gets wrong, or Berth lacks, is named") {
  const std::string exec = "apiVersion: client.authentication.k8s.io/v1, command: c";
  const std::string certificate = encode_base64(new_pair().certificate);
  const std::vector<std::pair<std::string, std::string>> rows = {
      {"", "current-context is not set"},
      {"a: [", "is not valid YAML"},
      {"just words", "must be a mapping"},
      {"current-context: x", "no context named \"x\""},
      {"current-context: x\ncontexts: 3", "contexts: must be a list"},
      {"&a {<<: *a}", "an alias refers to the value that holds it"},
      {"<<: 1", "line 1: <<: must refer to a map"},
      {"users: []\npassword: *secret", "line 2: is not valid YAML: the referenced anchor is not defined"},
      {"a: " + repeated("[", 100) + repeated("]", 100), "nested too deeply"},
      {repeated("[", 5000) + repeated("]", 5000), "nested too deeply"},
      {"a: &a " + repeated("x", 70'000) + "\nb: [" + repeated("*a, ", 1000) + "]",
       "larger than 64 MiB, with its aliases expanded"},
      {repeated("- ", 200'001), "more than 200,000 line ends and punctuation marks"},
      {std::string((16U << 20U) + 1, 'x'), "larger than 16 MiB"},
      {kubeconfig("server: a", "as: " + repeated("x", 70'000)), "more than 64 KiB of headers"},
      {kubeconfig("", ""), "clusters[0].cluster.server: is missing"},
      {kubeconfig("server: [a]", ""), "line 3: clusters[0].cluster.server: must be text"},
      {kubeconfig("server: 'http://a'", ""), "only https://"},
      {kubeconfig("server: 'a:99999'", ""), "port"},
      {kubeconfig("server: 'me:secret@a'", ""), "must have the form"},
      {kubeconfig("server: a, proxy-url: 'ftp://me:secret@b'", ""), "proxy-url: only http:// and socks5://"},
      {kubeconfig("server: a, insecure-skip-tls-verify: secret", ""), "must be true or false"},
      {kubeconfig("server: a, certificate-authority: gone", ""), "/gone: No such file"},
      {kubeconfig("server: a, certificate-authority-data: '!'", ""), "is not base64"},
      {kubeconfig("server: a, certificate-authority-data: YWJj", ""), "holds no PEM"},
      {kubeconfig("server: a, certificate-authority: b, certificate-authority-data: YWJj", ""), "together"},
      {kubeconfig("server: a, insecure-skip-tls-verify: true, certificate-authority-data: " + certificate, ""),
       "together"},
      {kubeconfig("server: a", "auth-provider: {name: oidc}"), "auth-provider: is not supported"},
      {kubeconfig("server: a", "username: me, password: secret"), "username: is not supported"},
      {kubeconfig("server: a", "client-certificate-data: " + certificate), "the key is missing"},
      {kubeconfig("server: a", fmt::format("client-certificate-data: {}, client-key-data: {}", certificate,
                                           encode_base64(new_pair().key))),
       "does not belong"},
      {kubeconfig("server: a", "exec: secret"), "users[0].user.exec: must be a map"},
      {kubeconfig("server: a", "as-groups: [admins]"), "needs a user"},
      {kubeconfig("server: a", R"(as: "me\r\nX: y")"), "control character"},
      {kubeconfig("server: a", "exec: {command: c, apiVersion: v0}"), "exec.apiVersion"},
      {kubeconfig("server: a", "exec: {interactiveMode: Always, " + exec + "}"), "no terminal"},
      {kubeconfig("server: a, extensions: [{name: client.authentication.k8s.io/exec, extension: &a [*a]}]",
                  "exec: {provideClusterInfo: true, " + exec + "}"),
       "an alias refers to the value that holds it"},
  };
  for (const auto& [text, message] : rows) {
    CAPTURE(text.substr(0, 200));
    CHECK_THROWS_WITH(load(text), Contains(message) && Contains("/config") && !Contains("secret"));
  }
}

TEST_CASE("a secret in the wrong place is not repeated in the error") {
  const std::string key = "MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQg/not+a/real+key0";
  const std::string secret =
      GENERATE_COPY(as<std::string>(), "abcdef.0123456789abcdef", "sha256~aB3-x_9Qr-Lm2_Zk8-Tw4_Hn6-Yc1_Vb7-Pd5_Js0",
                    "123e4567-e89b-12d3-a456-426614174000", encode_base64(key), key);
  const auto quoted = Contains(secret.substr(secret.size() - 12));
  const auto hidden = !quoted;
  const std::string plugin = "exec: {apiVersion: client.authentication.k8s.io/v1, command: ./gone " + secret + "}";
  CHECK_THROWS_WITH(load(kubeconfig("server: a", "client-key: " + secret)),
                    Contains("client-key: cannot read") && hidden);
  CHECK_THROWS_WITH(load("current-context: x\n  " + secret), Contains("no context named \"x") && hidden);
  CHECK_THROWS_WITH(load("%YAML " + secret + "\n---"), Contains("is not valid YAML") && hidden);
  CHECK_THROWS_WITH(find_access("", {.kubeconfig = kubeconfig("", "token: " + secret)}), hidden);
  CHECK_THROWS_WITH(find_access(secret, {}), hidden);
  CHECK_THROWS_WITH(run_exec_plugin(load(kubeconfig("server: a", plugin)).user.exec.value(), 1min, {}), hidden);
  test::FakeLoop loop;
  CHECK_THROWS_WITH(Credentials(loop, load(kubeconfig("server: a", "tokenFile: " + secret)).user), hidden);
}

TEST_CASE("the earliest file gives a whole entry, with paths from its own folder") {
  const Folder folder;
  const std::string first = folder.write("one/config", "users: [{name: u, user: {tokenFile: token}}]");
  const std::string second = folder.write("two/config", kubeconfig("server: two", "token: two"));
  const std::string third = folder.write("three/config", "current-context: other");
  const Access access =
      find_access("", {.kubeconfig = fmt::format(":{}/gone:{}:{}:{}", folder.path(), first, second, third)});
  CHECK(access.cluster.url.host == "two");
  CHECK(access.user.token_file == folder.path() + "/one/token");
  CHECK(access.user.token.empty());
}

TEST_CASE("the flag comes before the service account, that before KUBECONFIG, and that before the home folder") {
  const Folder folder;
  folder.write("ca.crt", new_pair().certificate);
  folder.write(".kube/config", kubeconfig("server: home", ""));
  Environment environment{.service_host = "::1",
                          .service_port = "6443",
                          .service_account_folder = folder.path(),
                          .kubeconfig = folder.write("variable", kubeconfig("server: variable", "")),
                          .home = folder.path()};
  CHECK(find_access(folder.write("flag", kubeconfig("server: flag", "")), environment).cluster.url.host == "flag");
  CHECK_THROWS_WITH(find_access(folder.path() + "/gone", environment), Contains("/gone: No such file"));
  CHECK(find_access("", environment).cluster.url.string() == "https://[::1]:6443");
  CHECK(find_access("", environment).user.token_file == folder.path() + "/token");
  environment.service_port.clear();
  CHECK(find_access("", environment).cluster.url.host == "variable");
  environment.kubeconfig.clear();
  CHECK(find_access("", environment).cluster.url.host == "home");
  environment.home += "/gone";
  CHECK_THROWS_WITH(find_access("", environment), Contains("pass --kubeconfig"));
}

TEST_CASE("a person's kubeconfig comes before the service account, and its context gives the namespace") {
  const Folder folder;
  folder.write("ca.crt", new_pair().certificate);
  folder.write("namespace", "pods");
  Environment environment{
      .service_host = "::1", .service_port = "6443", .service_account_folder = folder.path(), .home = folder.path()};
  CHECK(find_user_context("", "", environment).ns == "pods");
  CHECK_THROWS_WITH(find_user_context("", "lab", environment), Contains("no kubeconfig"));
  environment.kubeconfig = folder.write("one", kubeconfig("server: current", "")) + ":" +
                           folder.write("two",
                                        "{contexts: [{name: lab, context: {cluster: lab, namespace: vision}}], "
                                        "clusters: [{name: lab, cluster: {server: lab}}]}");
  CHECK(find_user_context("", "", environment).access.cluster.url.host == "current");
  CHECK(find_user_context("", "", environment).ns == "default");
  CHECK(find_user_context("", "lab", environment).access.cluster.url.host == "lab");
  CHECK(find_user_context("", "lab", environment).ns == "vision");
  CHECK_THROWS_WITH(find_user_context("", "gone", environment), Contains("no context named"));
}

TEST_CASE("impersonation becomes headers") {
  const Access access = load(kubeconfig("server: a", "as: me, as-uid: 7, as-groups: [g], as-user-extra: {a/b: [c]}"));
  CHECK(access.user.impersonation == NamedValues{{"Impersonate-User", "me"},
                                                 {"Impersonate-Uid", "7"},
                                                 {"Impersonate-Group", "g"},
                                                 {"Impersonate-Extra-a%2Fb", "c"}});
}

TEST_CASE("a plugin is told of the cluster, and gives way to a token") {
  const std::string exec = "exec: {apiVersion: client.authentication.k8s.io/v1, command: c, provideClusterInfo: true}";
  const std::string cluster =
      "server: a, extensions: [{name: client.authentication.k8s.io/exec, extension: {n: 1, s: '1'}}]";
  JsonParser parser;
  const Json info = parser.parse(load(kubeconfig(cluster, exec)).user.exec.value().exec_info);
  CHECK(info["spec"]["cluster"].dump() == R"({"config":{"n":1,"s":"1"},"server":"a"})");
  CHECK_FALSE(load(kubeconfig(cluster, "token: t, " + exec)).user.exec);
}

TEST_CASE("a token file is read again each minute and when refused, and a bad read keeps the last token") {
  const Folder folder;
  test::FakeLoop loop;
  Credentials credentials(loop, {.token_file = folder.write("token", "\xEF\xBB\xBF one\r\n")});
  folder.write("token", "two");
  loop.advance(59s);
  CHECK(token_of(credentials) == "one");
  loop.advance(1s);
  CHECK(token_of(credentials, true) == "two");
  folder.write("token", "three");
  CHECK(token_of(credentials, true) == "three");
  folder.write("token", GENERATE("", "in\njected"));
  CHECK(token_of(credentials) == "three");
}

TEST_CASE("a missing token file is an error, unless there is a token beside it") {
  const Folder folder;
  test::FakeLoop loop;
  CHECK_THROWS_WITH(Credentials(loop, {.token_file = folder.path() + "/gone"}), Contains("/gone"));
  Credentials credentials(loop, {.token = "spare", .token_file = folder.path() + "/gone"});
  CHECK(token_of(credentials) == "spare");
}

TEST_CASE("a plugin gets its environment, and its answer is read") {
  const std::string status =
      R"("token": "'$NAME-$KUBERNETES_EXEC_INFO'", "expirationTimestamp": "2030-01-01T00:00:00Z")";
  const Credential credential = run_exec_plugin(shell(printing(status)), 1min, {});
  CHECK(credential.token == "env-info");
  CHECK(credential.expires == test::FakeLoop::start_time);
}

TEST_CASE("a plugin's failure is named, without its output") {
  const auto [script, message] = GENERATE(table<std::string, std::string>({
      {"echo secret; exit 3", "exited with status 3"},
      {"echo secret", "printed no valid credential"},
      {"yes secret", "more than 1 MiB"},
      {R"(echo '{"kind": "ExecCredential", "apiVersion": "other"}')", "apiVersion: must be v"},
      {printing(""), "neither a token nor"},
      {printing(R"("clientKeyData": "secret")"), "certificate is missing"},
  }));
  CHECK_THROWS_WITH(run_exec_plugin(shell(script), 1min, {}), Contains(message) && !Contains("secret"));
}

TEST_CASE("a plugin that is absent or hangs is given up") {
  CHECK_THROWS_WITH(run_exec_plugin({.command = "berth-no-such-plugin", .install_hint = "Get it."}, 1min, {}),
                    Contains("cannot be started") && Contains("Get it."));
  CHECK_THROWS_WITH(run_exec_plugin(shell("sleep 600"), 20ms, {}), Contains("no answer within 20ms"));
}

// A fake clock on a real loop, since the plugin's thread posts to it.
struct PluginLoop final : EventLoop {
  Instant now() const override { return clock.now(); }
  Time wall_time() const override { return clock.wall_time(); }
  void post(Task task) override { real.post(std::move(task)); }
  std::unique_ptr<Operation> after(Duration delay, Task task) override { return clock.after(delay, std::move(task)); }

  test::FakeLoop clock;
  AsioLoop real;
};

TEST_CASE("callers share one run of the plugin, and it runs again once its token is refused or has expired") {
  const Folder folder;
  PluginLoop loop;
  const std::string runs = folder.write("runs", "");
  const std::string status = R"("expirationTimestamp": "2030-01-01T01:00:00Z", "token": "'$(cat ')" + runs + R"(')'")";
  Credentials credentials(loop, {.exec = shell(fmt::format("printf x >> '{}'; ", runs) + printing(status))});
  const auto two_ask = [&] {
    std::string tokens;
    for (int caller = 0; caller < 2; ++caller) {
      credentials.get([&](const Credentials::Result& result) {
        tokens += result.value()->token + ";";
        loop.real.stop();
      });
    }
    loop.real.run();
    return tokens;
  };
  CHECK(two_ask() == "x;x;");
  CHECK(token_of(credentials, true) == "x");
  CHECK(two_ask() == "x;x;");
  loop.clock.advance(1s);
  CHECK(two_ask() == "xx;xx;");
  loop.clock.advance(59min);
  CHECK(two_ask() == "xx;xx;");
  loop.clock.advance(1min);
  CHECK(two_ask() == "xxx;xxx;");
}

}  // namespace
}  // namespace berth::client::credentials_test
