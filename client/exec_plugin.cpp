#include "client/exec_plugin.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>

#include "base/json.h"
#include "client/secrets.h"

namespace berth::client {
namespace {

constexpr std::size_t max_output_bytes = 1U << 20U;
constexpr std::chrono::milliseconds check_interval{10};

std::vector<std::string> environment_for(const ExecPlugin& plugin) {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  const auto set = [&](const std::string& name, const std::string& value) {
    std::erase_if(variables, [&](const std::string& variable) { return variable.starts_with(name + "="); });
    variables.push_back(name + "=" + value);
  };
  for (const auto& [name, value] : plugin.env) set(name, value);
  set("KUBERNETES_EXEC_INFO", plugin.exec_info);
  return variables;
}

std::vector<char*> null_terminated(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Starts the plugin in a process group of its own, with default signals and none of Berth's sockets. Returns an errno.
int spawn(const ExecPlugin& plugin, int output, int errors, pid_t& pid) {
  std::vector<std::string> words = plugin.args;
  words.insert(words.begin(), plugin.command);
  std::vector<std::string> variables = environment_for(plugin);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  // A person at a terminal may have to read where to log in. Anything else is a log, and keeps what it is given.
  if (isatty(STDERR_FILENO) == 0) posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

  const int error = posix_spawnp(&pid, plugin.command.c_str(), &files, &attributes, null_terminated(words).data(),
                                 null_terminated(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return error;
}

// One of a plugin's outputs.
class Pipe {
 public:
  Pipe() {
    if (pipe2(ends_.data(), O_CLOEXEC) != 0) throw AccessError(std::generic_category().message(errno));
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    for (const int end : ends_) close(end);
  }

  int inlet() const { return ends_[1]; }
  const std::string& text() const { return text_; }

  // Takes what can be read without waiting.
  void drain() {
    pollfd readable{.fd = ends_[0], .events = POLLIN};
    std::array<char, 4096> block{};
    while (poll(&readable, 1, 0) > 0) {
      const ssize_t size = read(ends_[0], block.data(), block.size());
      if (size <= 0) return;
      text_.append(block.data(), static_cast<std::size_t>(size));
      if (text_.size() > max_output_bytes) throw AccessError("printed more than 1 MiB");
    }
  }

 private:
  std::array<int, 2> ends_{};
  std::string text_;
};

// A running plugin. Destroying it kills it.
class Child {
 public:
  Child(const ExecPlugin& plugin, const Pipe& output, const Pipe& errors) {
    const int error = spawn(plugin, output.inlet(), errors.inlet(), pid_);
    if (error == 0) return;
    const std::string hint = plugin.install_hint.empty() ? "" : ". " + plugin.install_hint;
    throw AccessError(fmt::format("cannot be started: {}{}", std::generic_category().message(error), hint));
  }
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  ~Child() {
    if (status_) return;
    kill(-pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  // As waitpid gives it. Empty while the plugin runs.
  std::optional<int> status() {
    if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) status_ = status;
    return status_;
  }

 private:
  pid_t pid_ = 0;

  std::optional<int> status_;
};

AccessError failure(const std::string& what, const Pipe& errors) {
  const std::string said = errors.text().substr(0, errors.text().find_last_not_of(" \r\n") + 1);
  return AccessError(said.empty() ? what : fmt::format("{}: {}", what, without_secrets(said)));
}

// The plugin's exit ends the wait, not the end of its output: it may leave an agent behind that holds the pipe.
std::string collect_output(const ExecPlugin& plugin, Duration limit, const std::stop_token& stop) {
  const Instant deadline = std::chrono::steady_clock::now() + limit;
  Pipe output;
  Pipe errors;
  Child child(plugin, output, errors);
  while (!stop.stop_requested() && std::chrono::steady_clock::now() < deadline) {
    const std::optional<int> status = child.status();
    output.drain();
    errors.drain();
    if (status == 0) return output.text();
    if (status && WIFEXITED(*status)) throw failure(fmt::format("exited with status {}", WEXITSTATUS(*status)), errors);
    if (status) throw failure(fmt::format("was ended by signal {}", WTERMSIG(*status)), errors);
    std::this_thread::sleep_for(check_interval);
  }
  throw failure(fmt::format("gave no answer within {}", format_duration(limit)), errors);
}

Credential decode_credential(Json json, std::string_view api_version) {
  if (json["kind"].text() != "ExecCredential") json["kind"].reject("must be ExecCredential");
  if (json["apiVersion"].text() != api_version) json["apiVersion"].reject(fmt::format("must be {}", api_version));
  const Json status = json["status"];
  Credential credential{.token = status["token"].string(),
                        .client_pair = {status["clientCertificateData"].string(), status["clientKeyData"].string()},
                        .expires = status["expirationTimestamp"].time()};
  if (!fits_header(credential.token)) status["token"].reject("holds a control character");
  if (!credential.client_pair.empty()) {
    if (const auto flaw = find_flaw(credential.client_pair)) status.reject(*flaw);
  } else if (credential.token.empty()) {
    status.reject("has neither a token nor a client certificate");
  }
  return credential;
}

}  // namespace

Credential run_exec_plugin(const ExecPlugin& plugin, Duration limit, const std::stop_token& stop) {
  const std::string name = without_secrets(plugin.command);
  try {
    JsonParser parser;
    return decode_credential(parser.parse(collect_output(plugin, limit, stop)), plugin.api_version);
  } catch (const DecodeError& error) {
    throw AccessError(fmt::format("exec plugin {} printed no valid credential: {}", name, error.what()));
  } catch (const AccessError& error) {
    throw AccessError(fmt::format("exec plugin {} {}", name, error.what()));
  }
}

}  // namespace berth::client
