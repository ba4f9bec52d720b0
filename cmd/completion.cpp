#include "cmd/command.h"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>

#include "api/kinds/job_kind.h"
#include "api/kueue/queues.h"
#include "cmd/cluster_flags.h"
#include "inspect/kinds.h"

namespace berth::cmd {
namespace {

constexpr std::string_view bash = R"sh(_berth() {
  local lines line
  mapfile -t lines < <("${COMP_WORDS[0]}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  COMPREPLY=()
  for line in "${lines[@]}"; do
    case $line in
      :0) compopt -o default 2>/dev/null ;;
      :6) compopt -o nospace 2>/dev/null ;;
      :*) ;;
      *) COMPREPLY+=("${line%%$'\t'*}") ;;
    esac
  done
}
complete -F _berth berth
)sh";

constexpr std::string_view zsh = R"sh(#compdef berth
_berth() {
  local -a lines choices
  lines=("${(@f)$("${words[1]}" __complete "${(@)words[2,CURRENT]}" 2>/dev/null)}")
  choices=("${(@)${(@)lines[1,-2]}/$'\t'/:}")
  compset -P '--[^=]#='
  case ${lines[-1]} in
    :0) _files ;;
    :6) _describe berth choices -S '' ;;
    *) _describe berth choices ;;
  esac
}
if [[ ${funcstack[1]} == _berth ]]; then _berth "$@"; else compdef _berth berth; fi
)sh";

constexpr std::string_view fish = R"sh(function __berth_complete
    set -l words (commandline -opc)
    set -l last (commandline -ct)
    set -l lines ($words[1] __complete $words[2..] "$last" 2>/dev/null)
    set -l flag (string match -r -- '^--[^=]*=' "$last")
    if test "$lines[-1]" = :0
        set lines (__fish_complete_path (string replace -r -- '^--[^=]*=' '' "$last"))
    end
    for line in (string match -v -- ':*' $lines)
        printf '%s%s\n' "$flag" $line
    end
end
complete -c berth -f -a '(__berth_complete)'
)sh";

const std::map<std::string, std::string_view> scripts{{"bash", bash}, {"fish", fish}, {"zsh", zsh}};

enum class Then : std::uint8_t { Files = 0, Space = 4, NoSpace = 6 };

struct Offer {
  // With their descriptions.
  std::map<std::string, std::string> choices;
  Then then = Then::Space;
};

// The words before the one that is being completed, read as far as they are valid.
struct Typed {
  Typed(CLI::App& app, std::span<const std::string> words) : command(&app) {
    for (const std::string& word : with_command_first(app, words)) {
      if (open != nullptr) {
        values[open->get_name()] = word;
        listing = open->get_allow_extra_args() ? open : nullptr;
        open = nullptr;
      } else if (word.starts_with('-')) {
        listing = nullptr;
        take_flag(word);
      } else if (CLI::App* named = find_command(app, word); command == &app && named != nullptr) {
        command = named;
      } else {
        arguments.push_back(word);
      }
    }
  }

  void take_flag(const std::string& word) {
    const CLI::Option* option = command->get_option_no_throw(word);
    if (option != nullptr && option->get_items_expected_max() > 0) open = option;
  }

  std::string value(const std::string& flag) const { return values.contains(flag) ? values.at(flag) : ""; }

  CLI::App* command;
  // The option that awaits its value.
  const CLI::Option* open = nullptr;
  // The option that has a value, and takes more.
  const CLI::Option* listing = nullptr;
  std::map<std::string, std::string> values;
  std::vector<std::string> arguments;
};

// A name goes into the user's command line, so only one that needs no quoting is offered.
Offer names_of(const api::Kind& kind, bool namespaced, const Typed& typed, const std::string& prefix = {}) {
  Offer offer;
  try {
    const ClusterFlags flags{.kubeconfig = typed.value("--kubeconfig"),
                             .context = typed.value("--context"),
                             .ns = typed.value("--namespace"),
                             .request_timeout = "2s"};
    const ClusterFlags::Session session = flags.connect();
    api::Listing listing{.kind = kind, .ns = namespaced ? session.ns : Name(), .take = [&](Json object) {
                           const std::string name = object["metadata"]["name"].string();
                           if (api::is_dns_subdomain(name)) offer.choices[prefix + name];
                         }};
    session.reader.list({&listing, 1});
  } catch (const std::exception&) {
    return {};
  }
  return offer;
}

Offer objects_for(const Typed& typed, const std::string& word) {
  const std::size_t slash = word.find('/');
  const bool has_kind = slash != std::string::npos || !typed.arguments.empty();
  const std::string spelling = typed.arguments.empty() ? word.substr(0, slash) : typed.arguments.front();
  Offer kinds{.then = Then::NoSpace};
  for (const api::ApiResource& resource : inspect::known_resources({})) {
    if (has_kind && inspect::answers_to(resource, spelling))
      return names_of(resource.kind(), true, typed, typed.arguments.empty() ? spelling + "/" : "");
    kinds.choices[api::lower_case(resource.name) + "/"];
  }
  return has_kind ? Offer{} : kinds;
}

// CLI11 shows the members of a set as `TYPE:{one,two}`.
Offer values_for(const CLI::Option& option, const Typed& typed) {
  const std::string type = option.get_type_name();
  if (type.starts_with("FILE") || type.starts_with("PATH")) return {.then = Then::Files};
  if (option.get_name() == "--namespace") return names_of(api::Namespace::kind, false, typed);
  if (option.get_name() == "queue") return names_of(api::ClusterQueue::kind, false, typed);
  Offer offer;
  for (std::size_t at = type.find('{'); at != std::string::npos && type[at] != '}';) {
    const std::size_t end = type.find_first_of(",}", at + 1);
    offer.choices[type.substr(at + 1, end - at - 1)];
    at = end;
  }
  return offer;
}

Offer offer_for(const Typed& typed, const std::string& word) {
  if (typed.open != nullptr) return values_for(*typed.open, typed);
  if (typed.listing != nullptr && !word.starts_with('-')) return values_for(*typed.listing, typed);
  Offer offer;
  for (const CLI::Option* option : typed.command->get_options()) {
    if (word.starts_with('-')) {
      for (const std::string& name : option->get_lnames()) offer.choices["--" + name] = option->get_description();
    } else if (option->get_positional()) {
      return option->get_name() == "object" ? objects_for(typed, word) : values_for(*option, typed);
    }
  }
  for (const CLI::App* command : typed.command->get_subcommands({}))
    offer.choices[command->get_name()] = command->get_description();
  return offer;
}

// `--flag=value` becomes two words. Bash has made it three, or two while the value is empty.
std::vector<std::string> without_signs(std::span<const std::string> words) {
  std::vector<std::string> split;
  for (const std::string& word : words) {
    if (const std::size_t sign = word.find('='); word.starts_with("--") && sign != std::string::npos) {
      split.insert(split.end(), {word.substr(0, sign), word.substr(sign + 1)});
    } else if (word != "=") {
      split.push_back(word);
    }
  }
  if (words.empty() || words.back() == "=") split.emplace_back();
  return split;
}

}  // namespace

Command add_completion(CLI::App& app) {
  const auto shell = std::make_shared<std::string>();
  CLI::App* flags = app.add_subcommand("completion", "Print the script that completes these commands in a shell");
  flags->add_option("shell", *shell, "Load it with: source <(berth completion bash)")
      ->type_name("SHELL")
      ->check(CLI::IsMember({"bash", "fish", "zsh"}))
      ->required();
  return {flags, [shell] {
            print_report(std::string(scripts.at(*shell)));
            return EXIT_SUCCESS;
          }};
}

bool complete(CLI::App& app, std::span<const std::string> words) {
  const bool for_kubectl = !words.empty() && words[0].ends_with("kubectl_complete-berth");
  if (!for_kubectl && (words.size() < 2 || words[1] != "__complete")) return false;
  const std::vector<std::string> split = without_signs(words.subspan(for_kubectl ? 1 : 2));
  const std::string& word = split.back();
  const Offer offer = offer_for(Typed(app, std::span(split).first(split.size() - 1)), word);
  for (const auto& [choice, description] : offer.choices) {
    if (choice.starts_with(word)) fmt::print("{}{}{}\n", choice, description.empty() ? "" : "\t", description);
  }
  fmt::print(":{}\n", std::to_underlying(offer.then));
  return true;
}

}  // namespace berth::cmd
